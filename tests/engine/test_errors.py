"""Hints about unknown names."""

import pytest

from sparkdq_engine.checks.registry import FUNCTIONS
from sparkdq_engine.errors import nearest, no_such_column
from sparkdq_engine.suite import rules  # noqa: F401  (registers the checks)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("is_not_nul", "is_not_null"),
        ("isNotNull", "is_not_null"),
        ("isnotnull", "is_not_null"),
        ("is_nto_null", "is_not_null"),
        ("not_null", "is_not_null"),
        ("is_in_lst", "is_in_list"),
        ("is_greater_than", None),
        ("is_less_than", None),
        ("is_in_future", None),
        ("is_not_unique", None),
        ("is_valid_iban", None),
    ],
)
def test_a_hint_never_means_something_else(written, meant):
    assert nearest(written, FUNCTIONS) == meant


def test_a_hint_never_swaps_the_ends():
    assert nearest("min_length", ["max_length"]) is None
    assert nearest("invalid_regex", ["valid_regex"]) is None
    assert nearest("enabled", ["name", "table_name"]) is None


@pytest.mark.parametrize(
    ("name", "hint"),
    [("qyt", "did you mean 'qty'?"), ("unit_cost", "did you mean 'Unit Cost'?")]
    + [(name, "check the input's header or schema") for name in ("name", "email", "customer_id")],
)
def test_only_a_near_spelling_of_a_column_is_shown(name, hint):
    columns = ["qty", "Unit Cost", "Jane", "Amen", "e@mail.io", "customer_17"]
    assert no_such_column(name, columns) == f"there is no column {name!r}; {hint}"

"""Binding rules to checks."""

import pytest

from tests.engine.frames import check
from tests.engine.suite.loading import COUNT, codes, problems


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"type": "range", "column": "a"}, "min, max"),
        ({"type": "range", "column": "a", "min": 2, "max": 1}, "min is above max"),
        ({"type": "range", "column": "a", "min": "low"}, "expected a number"),
        ({"type": "range", "min": 1, "targets": [{"column": "a", "type": "regex"}]}, "cannot carry type"),
        ({"type": "not_null", "targets": [{"targets": []}]}, "cannot carry targets"),
        ({"type": "not_null", "code": "x", "targets": [{"column": "a"}]}, "inside each target"),
        ({"type": "not_null", "columns": []}, "must not be empty"),
        ({"type": "not_null", "column": "a", "tolerance": 0.5}, "percentage"),
        ({"type": "avg", "column": "a"}, "needs a threshold"),
        ({"type": "avg", "columns": ["a", "b"], "must_be": 1}, "use targets"),
        ({"type": "avg", "column": "a", "must_be": "between 20 and 10"}, "lower end"),
        ({"type": "avg", "column": "a", "must_be": "< 1d"}, "only for freshness"),
        ({"type": "avg", "column": "a", "must_be": "about 3"}, "expected a threshold"),
        ({"type": "avg", "column": "a", "must_be": 1, "tolerance": 1}, "one bad row"),
        ({"type": "row_count", "min": 1, "must_be": "> 2"}, "not both"),
        ({"type": "row_count", "compare_to": {"last_runs": 2, "min_runs": 3}, "must_be": 0}, "must not exceed"),
        ({"type": "row_count", "compare_to": {}, "must_be": 0}, "needs a report"),
        ({"type": "invalid_count", "column": "a", "must_be": 0}, "validity key"),
        ({"type": "invalid_count", "column": "a", "valid_format": "emial", "must_be": 0}, "'email'?"),
        ({"type": "check", "metric": "row_count"}, "type: row_count"),
        ({"type": "custom_sql"}, "`sql`"),
        ({"type": "sql", "query": "SELECT 1; SELECT 2"}, "SELECT"),
        ({"type": "sql", "query": "SELECT true", "output": "/x"}, "failed_rows"),
        ({"type": "malformed_rows", "criticality": "warn"}, "never valid"),
        ({"type": "not_null", "column": "a", "filter": "a) OR (b"}, "one SQL expression"),
        ({"type": "not_null", "column": "a", "criticality": "high"}, "error, warn"),
        ({"column": "a"}, "needs `type` or `check`"),
        (check("is_not_nul", "a"), "'is_not_null'?"),
        (check("is_in_list", "a", allowed="x"), "expected a list"),
        (check("sql_query", query="DELETE FROM orders"), "SELECT"),
        (check("sql_query", query="SELECT * FROM {{ nowhere }}"), "'nowhere' is not set"),
        (check("foreign_key", columns=["a"], ref_columns=["b"], ref_df_name="gone"), "no reference 'gone'"),
        (check("foreign_key", columns=["a", "b"], ref_columns=["b"], ref_table="t"), "same length"),
        (check("is_aggr_equal", "a", limit=1, aggr_type="first"), "unknown value"),
        (check("is_aggr_equal", "a", limit=1, aggr_type="percentile"), "aggr_params"),
        (check("is_ipv4_address_in_cidr", "a", cidr_block="10/99"), "cidr_block"),
        (check("nowhere_at_all:f", "a"), "cannot import"),
        ({"check": {"function": "is_null", "arguments": {"column": "a"}, "filtre": "b"}}, "'filter'?"),
    ],
)
def test_wrong_rules_are_refused(rule, words):
    (problem,) = problems([rule])
    assert words in problem


def test_default_codes_and_targets():
    rules = [
        {"type": "range", "min": 1, "columns": ["x"], "targets": [{"column": "age"}, {"column": "id", "max": 0.5 + 1}]},
        {"type": "regex", "column": "a", "pattern": "x{{2}}"},
        *[{"type": "not_null", "columns": ["a", "b"]}] * 2,
        {"type": "unique", "column": "id", "code": "not_null(a,b)#2"},
        check("is_not_null", "box.w"),
    ]
    assert codes(rules) == [
        "range(age,1,*)",
        "range(id,1,1.5)",
        "regex(a,x{{2}})",
        "not_null(a,b)",
        "not_null(a,b)#3",
        "not_null(a,b)#2",
        "box_w_is_not_null",
    ]
    assert "another rule has the code" in problems([COUNT | {"code": "c"}] * 2)[0]


@pytest.mark.parametrize(
    ("rule", "hint"),
    [
        (check("is_greater_than", "a", limit=1), "needs its module in `plugins`"),
        (check("is_iban", "a"), "needs its module in `plugins`"),
        (COUNT | {"enabled": False}, "to switch a rule off, comment it out"),
        (COUNT | {"severity": "warn"}, "use `criticality`: error or warn"),
        (check("is_null", "a", rule={"enabled": False}), "to switch a rule off, comment it out"),
        (check("is_null", "a", rule={"severity": "warn"}), "use `criticality`: error or warn"),
    ],
)
def test_a_hint_points_to_the_remedy(rule, hint):
    (problem,) = problems([rule])
    assert problem.endswith(hint)

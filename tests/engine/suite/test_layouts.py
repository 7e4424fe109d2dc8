"""The ways in which a file can hold rules."""

import pytest

from sparkdq_engine.suite import Overrides, load_suite
from tests.engine.frames import check
from tests.engine.suite.loading import COUNT, codes, problems, text

A, B = check("is_null", "a"), check("is_null", "b")


@pytest.mark.parametrize("layout", [[A], {"rules": [A]}, {"checks": [A]}, {"validations": {"rules": [A]}}, {"t": [A]}])
def test_layouts_of_one_table(layout):
    assert codes(layout) == ["a_is_null"]


@pytest.mark.parametrize(
    "layout",
    [
        {"one": [A], "two": [B]},
        [{"table": "one", "checks": [A]}, {"table": "two", "checks": [B]}],
        [A | {"table_name": "one"}, B | {"table_name": "two"}],
        {"checks": [A | {"run_config_name": "one"}, B | {"run_config_name": "two"}]},
    ],
)
def test_layouts_of_several_tables_need_select(layout):
    assert codes(layout, select="two") == ["b_is_null"]
    assert problems(layout)[0].endswith("`select`: one, two")
    assert "did you mean 'two'" in problems(layout, Overrides(select="twoo"))[0]


def test_each_selection_is_a_pipeline_of_its_own():
    assert load_suite(text("{one: [{type: row_count}], two: []}"), Overrides(select="one")).name == "suite.one"


@pytest.mark.parametrize(
    "layout",
    [
        lambda first, second: {"one": [first], "two": [second]},
        lambda first, second: [{"table": "one", "checks": [first]}, {"table": "two", "checks": [second]}],
        lambda first, second: [first | {"run_config_name": "one"}, second | {"run_config_name": "two"}],
    ],
)
def test_lint_checks_every_table(layout):
    named = COUNT | {"code": "size"}
    assert len(load_suite(layout(named, named), lint=True).rules) == 2
    assert len(problems(layout({"type": "uniq"}, {"type": "rnage"}), lint=True)) == 2


def test_lint_reads_shared_rules_with_each_table():
    tables = [A | {"table_name": "one"}, B | {"table_name": "two", "code": "size"}]
    assert len(load_suite([COUNT, *tables], lint=True).rules) == 3
    assert "another rule has the code" in problems([COUNT | {"code": "size"}, *tables], lint=True)[0]


def test_each_yaml_document_may_be_a_rule_or_a_block():
    rules = "---\ntype: row_count\n---\n- {type: unique, column: id}\n---\n{table: t, checks: [{type: not_null, column: a}]}\n---\n"
    assert codes(text(rules)) == ["row_count", "unique(id)", "not_null(a)"]
    assert codes(text("type: row_count")) == codes(text("{table: t, checks: [{type: row_count}]}")) == ["row_count"]
    assert problems(text("type: row_count\n---\ntype: uniq"))[0].startswith("suite.yml:3: [1].type")


def test_a_blocks_metadata_goes_to_its_rules_below_their_own():
    block = {"table": "t", "user_metadata": {"team": "pay", "tier": 1}, "checks": [A | {"user_metadata": {"tier": 2}}]}
    assert load_suite([block]).rules[0].user_metadata == {"team": "pay", "tier": "2"}

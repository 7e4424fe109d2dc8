"""Class rules, DQEngine, users' own rules, and rules kept in storage."""

import json
from datetime import date

import pytest
from pyspark.sql import functions as F

from sparkdq_engine import (
    DQDatasetRule,
    DQEngine,
    DQForEachColRule,
    DQRowRule,
    SuiteError,
    check_funcs,
    deserialize_checks,
    load_checks,
    save_checks,
    serialize_checks,
    validate,
)
from sparkdq_engine.results import XCOM_BYTES, RunResult, ValidationResult
from sparkdq_engine.suite.instants import parse_instant
from tests.engine import own_rules
from tests.engine.frames import ERROR, answers, check, column, frame

CHECKS = [
    DQRowRule(
        name="has_iban",
        criticality="warn",
        check_func=check_funcs.is_not_null_and_not_empty,
        column="iban",
        user_metadata={"team": "payments", "level": 2},
    ),
    *DQForEachColRule(columns=["id", "kind"], check_func=check_funcs.is_not_null).get_rules(),
    DQRowRule(check_func=check_funcs.is_in_list, column="kind", check_func_args=[[1, 2]], filter="id < 9"),
    DQDatasetRule(check_func=check_funcs.is_unique, columns=["id", "kind"]),
    DQRowRule(check_func=check_funcs.is_in_range, column="day", check_func_kwargs={"min_limit": date(2026, 1, 1)}),
    DQRowRule(check_func=own_rules.starts_with, column="iban", check_func_args=["NO"]),
]


@pytest.fixture
def accounts(spark):
    rows = [[1, 1, "NO11", "2026-01-01"], [2, 3, "NO22", None], [3, 2, None, None], [9, 3, "DE99999", None]]
    return frame(spark, "id int, kind int, iban string, day date", rows)


def test_classes_and_metadata_give_the_same_rows(accounts):
    engine, metadata = DQEngine(), json.loads(json.dumps(serialize_checks(CHECKS)))
    annotated = engine.apply_checks(accounts, CHECKS)
    from_metadata = engine.apply_checks_by_metadata(accounts, metadata)
    for valid, invalid in [
        engine.apply_checks_and_split(accounts, CHECKS),
        engine.apply_checks_by_metadata_and_split(accounts, metadata),
        (engine.get_valid(annotated), engine.get_invalid(from_metadata)),
    ]:
        assert (column(valid, "id"), column(invalid, "id")) == ([1, 3], [2, 9])
        assert valid.columns == accounts.columns


@pytest.mark.compat
def test_reasons(accounts):
    run = validate(accounts, CHECKS)
    rows = {row.id: row for row in run.annotated.collect()}
    assert (rows[1]._errors, rows[1]._warnings, rows[3]._errors) == (None, None, None)
    assert rows[3]._warnings[0].user_metadata == {"team": "payments", "level": "2"}
    reason = rows[2]._errors[0].asDict()
    assert reason.pop("run_time")
    assert reason == {
        "name": "kind_is_in_list",
        "code": "kind_is_in_list",
        "message": "kind must be one of 1, 2",
        "columns": ["kind"],
        "filter": "id < 9",
        "function": "is_in_list",
        "run_id": run.run_id,
        "user_metadata": {},
    }


def test_serialisation_round_trips_or_says_why_not(spark):
    metadata = serialize_checks(CHECKS)
    assert deserialize_checks(metadata) == CHECKS
    assert serialize_checks(deserialize_checks(metadata)) == metadata
    assert [type(rule) for rule in deserialize_checks(metadata)] == [type(rule) for rule in CHECKS]
    assert serialize_checks([DQRowRule(check_func=check_funcs.is_null, column=F.col("a.b"))]) == [
        check("is_null", "a.b", rule={"criticality": "error"})
    ]
    with pytest.raises(SuiteError, match="Column expression"):
        serialize_checks([DQRowRule(check_func=check_funcs.is_null, column=F.col("a") + 1)])
    with pytest.raises(SuiteError, match="cannot be imported by name"):
        serialize_checks([DQRowRule(check_func=lambda column: F.col(column) > 0, column="a")])


def test_columns_as_arguments(spark):
    rows = frame(spark, "tags map<string,int>, low int", [[{"a": 1}, 2], [{"b": 1}, 0]])
    element = F.try_element_at("tags", F.lit("a"))
    rules = [
        DQRowRule(check_func=check_funcs.is_not_null, column=element),
        DQRowRule(check_func=check_funcs.is_not_less_than, column=element, check_func_args=[F.col("low")]),
        DQRowRule(check_func=check_funcs.is_null, column="low", filter=F.col("low") > 1),
        DQForEachColRule(columns=[element, ["low", element]], check_func=check_funcs.is_unique),
    ]
    assert answers(validate(rows, rules).validation_results) == [("fail", 1)] * 3 + [("pass", 0)] * 2


def test_validate_checks_needs_no_spark():
    assert not DQEngine.validate_checks(CHECKS).has_errors
    status = DQEngine.validate_checks([check("is_nul", "a"), check("is_null")])
    assert status.has_errors
    assert len(status.errors) == 2


def test_users_own_rules(accounts):
    module = own_rules.__name__
    rules = [
        check(f"{module}:starts_with", "iban", prefix="NO"),
        check("is_short", "iban", most=4),
        {"type": "few_blanks", "column": "day", "most": 2},
        {"type": "few_blanks", "column": "day", "most": 2, "filter": "id < 9"},
        {"type": "few_blanks"},
        DQRowRule(check_func=lambda column: F.col(column) + 1, column="id", criticality="warn"),
    ]
    run = validate(accounts, {"plugins": [module], "rules": rules})
    assert answers(run.validation_results) == [("fail", 1), ("fail", 1), ("fail", 3), ("pass", 0), ERROR, ERROR]
    assert run.validation_results[2].message == "3 blanks"
    assert run.invalid.head()._errors[1].message == "too long by 3"
    with pytest.raises(SuiteError, match="did you mean 'prefix'"):
        validate(accounts, [check(f"{module}:starts_with", "iban", prefx="NO")])


@pytest.mark.parametrize("name", ["checks.yml", "checks.json"])
def test_checks_in_a_file(tmp_path, name):
    save_checks(CHECKS, tmp_path / name)
    assert deserialize_checks(load_checks(tmp_path / name)) == CHECKS


@pytest.mark.compat
def test_checks_in_a_table(spark, accounts):
    each = {"check": {"function": "is_unique", "for_each_column": ["id", ["kind", "day"]]}}
    save_checks([each], "stored_checks", run_config_name="keys")
    save_checks(CHECKS[:1], "stored_checks")
    save_checks(CHECKS, "stored_checks")
    assert spark.table("stored_checks").columns == [
        "name",
        "criticality",
        "check",
        "filter",
        "run_config_name",
        "user_metadata",
    ]
    assert load_checks("stored_checks", select="keys")[0]["check"]["for_each_column"] == ["id", ["kind", "day"]]
    run = validate(accounts, {"rules": {"table": "stored_checks"}}, select="default")
    assert (len(run.validation_results), column(run.invalid, "id")) == (len(CHECKS), [2, 9])
    with pytest.raises(SuiteError, match="no column for tolerance"):
        save_checks([check("is_null", "a", rule={"tolerance": 1})], "stored_checks")


def test_the_xcom_copy_keeps_the_totals_and_the_worst_results():
    results = [ValidationResult("regex", index != 900, "é\0" * 500, code=str(index)) for index in range(1000)]
    moment = parse_instant("2026-01-01")
    summary = RunResult("orders", "run", moment, moment, 5, results).to_xcom()
    assert len(json.dumps(summary)) < XCOM_BYTES
    assert "\\u0000" not in json.dumps(summary)
    assert (summary["truncated"], summary["severity"], summary["counts"]["pass"]) == (True, "fail", 999)
    assert RunResult.from_dict(summary).validation_results[0].code == "900"

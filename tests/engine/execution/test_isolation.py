"""A rule that throws breaks only itself, and a crash is no rule's error."""

import pytest

from sparkdq_engine import SparkDQError, UntrustedSplitError, run_suite, validate
from tests.engine.frames import ERROR, answers, check, column, configured, frame


@pytest.mark.compat
@pytest.mark.parametrize("block", [{}, {"tolerance": 1}], ids=["counted", "marked"])
def test_an_error_names_its_cause_without_the_value_and_spoils_the_split(spark, block):
    rules = [check("sql_expression", expression="CAST(card AS INT) > 0"), {"type": "not_null", "column": "card"}]
    with configured(spark, spark_sql_ansi_enabled="true"):
        run = validate(
            frame(spark, "card string", ["FATAL: secret java.io.IOException: secret", "1"]).repartition(2),
            {"rules": rules, **block},
        )
        assert answers(run.validation_results) == [ERROR, ("pass", 0)]
        assert "CAST_INVALID_INPUT" in run.validation_results[0].error
        assert "secret" not in repr(run.validation_results)
        with pytest.raises(UntrustedSplitError, match="sql_expression"):
            _ = run.valid
        assert run.annotated.where("_errors IS NULL").count() == 0


def test_a_warning_that_cannot_be_evaluated_leaves_the_split_standing(spark):
    run = validate(frame(spark, "n int", [1]), [{"type": "not_null", "column": "gone", "criticality": "warn"}])
    assert (run.severity, run.valid.count()) == ("warn", 1)


@pytest.mark.compat
def test_unreadable_data_is_a_crash_and_no_rules_error(spark, tmp_path):
    spark.range(10).write.parquet(str(tmp_path / "in"))
    stored = spark.read.parquet(str(tmp_path / "in"))
    next((tmp_path / "in").glob("*.parquet")).write_bytes(b"cut short")
    throwing = spark.range(3).selectExpr("IF(id = 2, raise_error('bad transformation'), id) AS id")
    for rows in (stored, throwing):
        with pytest.raises(SparkDQError, match="the run crashed") as crash:
            validate(rows, [{"type": "range", "column": "id", "min": 0}])
        assert "bad transformation" not in str(crash.value)


@pytest.mark.compat
def test_a_regex_in_a_users_expression_cannot_overflow_the_stack(spark):
    matches = "note RLIKE '^(ab?|c)*$'"
    rules = [check("sql_expression", expression=matches), {"type": "not_null", "column": "note", "filter": matches}]
    run = validate(frame(spark, "note string", ["a" * 50_000]), [*rules, {"type": "not_null", "column": "note"}])
    assert answers(run.validation_results) == [ERROR, ERROR, ("pass", 0)]


def test_a_strict_schema_names_no_column_of_a_header_that_may_be_data(spark):
    rules = [check("has_valid_schema", expected_schema=schema, strict=True) for schema in ("id INT", "carol INT")]
    results = validate(frame(spark, "carol int, secret int", [[1, 2]]), rules).validation_results
    assert [each.message for each in results] == ["id is missing", "secret is not expected"]


def test_a_rule_that_throws_while_valid_rows_are_written_early_breaks_only_itself(spark, tmp_path):
    frame(spark, "id int, card string", [[1, "x"], [None, "2"]]).write.parquet(str(tmp_path / "in"))
    rules = [check("sql_expression", expression="assert_true(card = '2') IS NULL", rule={"criticality": "warn"})]
    rules += [{"type": "not_null", "column": "id"}]
    result = run_suite(rules, spark, input=str(tmp_path / "in"), valid=str(tmp_path / "valid"), on_failure="warn")
    assert answers(result.validation_results) == [ERROR, ("fail", 1)]
    assert column(spark.read.parquet(str(tmp_path / "valid")), "id") == [1]


@pytest.mark.compat
@pytest.mark.parametrize("rule", [{"type": "not_null"}, {"type": "range", "min": 0}, {"type": "max", "must_be": "> 0"}])
def test_a_parquet_file_with_a_zeroed_body_crashes_the_run(spark, tmp_path, rule):
    spark.range(0, 600_000, 1, 1).selectExpr("abs(xxhash64(id)) AS id").write.parquet(str(tmp_path / "whole"))
    content = next((tmp_path / "whole").glob("*.parquet")).read_bytes()
    (tmp_path / "in.parquet").write_bytes(content[:1_000_000] + bytes(3_000_000) + content[4_000_000:])
    with pytest.raises(SparkDQError, match="crashed"):
        run_suite([rule | {"column": "id"}], spark, input=str(tmp_path / "in.parquet"))


@pytest.mark.compat
def test_a_few_damaged_bytes_in_a_parquet_page_crash_the_run(spark, tmp_path):
    rows = spark.range(0, 10_000, 1, 1).selectExpr("abs(xxhash64(id)) AS id")
    rows.write.parquet(str(tmp_path / "whole"), compression="none")
    content = next((tmp_path / "whole").glob("*.parquet")).read_bytes()
    (tmp_path / "in.parquet").write_bytes(content[:40_000] + bytes(64) + content[40_064:])
    with pytest.raises(SparkDQError, match="crashed"):
        run_suite([{"type": "range", "column": "id", "min": 0}], spark, input=str(tmp_path / "in.parquet"))

"""Spark quotes cells in its errors. Every cell here holds "zq", which must come out nowhere."""

import json

import pytest

from sparkdq_engine import SparkDQError, run_suite, validate
from tests.engine.frames import check, frame

pytestmark = pytest.mark.compat


def whole_chain(error):
    return "" if error is None else f"{error!r} {error} {whole_chain(error.__cause__)} {whole_chain(error.__context__)}"


@pytest.mark.parametrize("local", [True, False], ids=["evaluated on the driver", "in a task"])
def test_a_rules_error_quotes_no_cell(spark, local):
    cells = ["zq\\zq", "zq\\", "\\p{zq}", "sparkdq: zq", "x\nCaused by: java.io.IOException: zq FATAL: zq"]
    rows = frame(spark, "a string, b string, c string, d string, e string", [cells])
    expressions = {
        "'x' LIKE a": "LIKE pattern",
        "'x' LIKE b": "LIKE pattern",
        "'x' RLIKE c": "attern",
        "to_binary(d, 'hex') IS NULL": "conversion",
        "raise_error(e) IS NULL": "",
    }
    rules = [check("sql_expression", expression=expression) for expression in expressions]
    with validate(rows if local else rows.repartition(1), rules) as run:
        for result, words in zip(run.validation_results, expressions.values(), strict=True):
            assert words in result.error
            assert "zq" not in repr(result)


def test_sparks_suggestions_quote_no_line_that_was_taken_for_a_header(spark, tmp_path):
    (tmp_path / "in.csv").write_text("zq1,Zqane,qty\n2,Bob,3\n")
    rules = [
        check("sql_expression", expression="name = 'x'"),
        {"type": "sql", "query": "SELECT max(qyt) > 0 FROM _validation_df"},
        {"type": "sql", "query": "SELECT struct(*).name FROM _validation_df"},
        {"type": "sql", "query": "SELECT struct(*) + 1 FROM _validation_df"},
        {"type": "not_null", "column": "name"},
        check("is_not_null", "first name"),
    ]
    result = run_suite({"on_failure": "warn", "rules": rules}, spark, input=str(tmp_path / "in.csv"))
    errors = [each.error for each in result.validation_results]
    assert "there is no column 'name'" in errors[0]
    assert "did you mean 'qty'" in errors[1]
    assert all(errors)
    assert "zq" not in json.dumps(result.to_dict()).lower()
    with pytest.raises(SparkDQError, match="there is no column 'name'") as refusal:
        steps = [{"type": "drop", "columns": ["name"]}]
        run_suite({"transformations": steps, "rules": rules}, spark, input=str(tmp_path / "in.csv"))
    assert "zq" not in whole_chain(refusal.value).lower()


def test_a_crash_keeps_sparks_exception_only_for_debugging(spark, tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("note\nzq\n")
    step = {"type": "with_column", "column": "n", "expression": "CAST(raise_error(note) AS INT)"}
    suite = {"input": str(tmp_path / "in.csv"), "transformations": [step], "rules": [check("is_null", "n")]}
    with pytest.raises(SparkDQError, match="SPARKDQ_DEBUG") as crash:
        run_suite(suite, spark)
    assert "zq" not in whole_chain(crash.value)
    monkeypatch.setenv("SPARKDQ_DEBUG", "1")
    with pytest.raises(SparkDQError) as crash:
        run_suite(suite, spark)
    assert "zq" in whole_chain(crash.value.__context__)


@pytest.mark.slow
def test_a_broken_constraint_is_named_without_its_row(spark, postgres, tmp_path):
    postgres.sql("CREATE TABLE notes (note text PRIMARY KEY)")
    (tmp_path / "in.csv").write_text("note\n" + "zq FATAL: zq permission denied zq: java.io.IOException: zq\n" * 2)
    options = {"url": postgres.url, "user": postgres.user, "password": postgres.password}
    sink = {"table": "notes", "mode": "append", "options": options}
    with pytest.raises(SparkDQError, match='violates unique constraint "notes_pkey"') as crash:
        run_suite([{"type": "row_count"}], spark, input=str(tmp_path / "in.csv"), valid=sink)
    assert "zq" not in whole_chain(crash.value)

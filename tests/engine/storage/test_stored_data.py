"""What version 0.1.0 stored opens whole. The fixtures are its output for two days of their suite; never rewrite them."""

import json
import shutil

import pytest

from sparkdq_engine import run_suite
from sparkdq_engine.reporting.pages import history_page, run_page
from sparkdq_engine.results import RunResult
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.history.report import read_report
from sparkdq_engine.suite import Source
from tests.engine.frames import column
from tests.engine.reporting.runs import Page
from tests.support import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1"
each_format = pytest.mark.parametrize("format", [pytest.param("parquet", marks=pytest.mark.compat), "csv", "json"])


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "stored")


@each_format
def test_reports_and_quarantines_are_read_retried_and_added_to(spark, stored, format):
    report, quarantine = stored / f"report.{format}", stored / f"quarantine.{format}"

    def report_rows():
        return read_report(Session(spark), Source(format, str(report)))

    def run(day):
        sinks = {"report": str(report), "invalid": {"path": str(quarantine), "mode": "append"}}
        marks = {"run_id": f"day{day}", "as_of": f"2026-05-0{day}"}
        return run_suite(stored / "suite.yml", spark, input=str(stored / "orders.csv"), **sinks, **marks)

    rows = report_rows()
    (first,) = (row for row in rows if (row.run_id, row.code) == ("day1", "qty"))
    assert (first.check_name, first.columns, first.user_metadata) == ("=positive", ["qty"], {"owner": "sales"})
    assert (len(rows), first.failed_count, first.row_count, first.as_of.day) == (8, 1, 4, 1)
    assert "0 of 2 runs, 2 warned" in Page(history_page(rows)).text

    assert "20% above the median of the last 2 runs (5)" in run(3).validation_results[2].message
    run(2)
    assert sorted(row.run_id for row in report_rows() if row.code == "size") == ["day1", "day2", "day3"]
    released = {path.name for folder in (report, quarantine) for path in (FIXTURES / folder.name).glob("part-*")}
    assert len([path for path in stored.rglob("part-*") if path.name in released]) == 1
    kept = spark.read.options(header=True, escape='"').format(format).load(str(quarantine))
    assert list(map(int, column(kept, "id"))) == [2, 2, 3, 3]


@each_format
def test_a_quarantine_is_validated_again(spark, stored, format):
    repair = [{"type": "with_column", "column": "qty", "expression": "1"}]
    suite = {"transformations": repair, "rules": [{"type": "range", "column": "qty", "min": 1}], "on_failure": "warn"}
    sinks = {name: str(stored / name) for name in ("valid", "invalid")}
    run_suite(suite, spark, input=str(stored / f"quarantine.{format}"), **sinks)
    valid, invalid = (spark.read.parquet(path) for path in sinks.values())
    assert [row.asDict() for row in valid.collect()] == [{"id": 2, "qty": 1, "note": "b, c"}]
    assert column(invalid, "_raw_text") == ["3,x,d"]


def test_a_result_file():
    summary = json.loads((FIXTURES / "result.json").read_text())
    result = RunResult.from_dict(summary)
    again = result.to_dict()
    for old, new in zip(summary.pop("validation_results"), again["validation_results"], strict=True):
        assert old.items() <= new.items()
    assert summary.items() <= again.items()
    assert "6 read 4 valid 2 invalid" in Page(run_page(result)).text

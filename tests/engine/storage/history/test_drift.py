"""``compare_to``, over each kind of report."""

import pytest

from sparkdq_engine import run_suite
from sparkdq_engine.storage.history import report as reports
from sparkdq_engine.storage.sinks.base import digest
from sparkdq_engine.suite.instants import parse_instant


@pytest.fixture
def day(spark, tmp_path):
    def run(number, rows, report=None, name="orders", run_id=None, html=None, **drift):
        spark.range(rows).createOrReplaceTempView("daily")
        compare_to = {"last_runs": 3, "min_runs": 2, **drift}
        rule = {"type": "row_count", "code": "=size", "compare_to": compare_to, "must_be": "between -30% and 30%"}
        suite = {"name": name, "input": {"table": "daily"}, "on_failure": "warn", "rules": [rule]}
        marks = {"as_of": f"2026-05-{number:02}", "run_id": run_id or f"day{number}", "html": html}
        return run_suite(suite, spark, report=report or str(tmp_path / "report"), **marks).validation_results[0]

    yield run
    spark.catalog.dropTempView("daily")


@pytest.mark.parametrize("kind", [pytest.param("parquet", marks=pytest.mark.compat), "csv", "json", "table"])
def test_a_drop_is_caught_and_each_run_counts_once(day, tmp_path, kind):
    report = (
        {"table": "drift_report"}
        if kind == "table"
        else {"path": str(tmp_path / f"r.{kind}"), "partition_by": "pipeline"}
    )
    first = day(1, 5000, report)
    assert (first.severity, first.message) == (
        "warn",
        "5,000 rows; too little history to compare: 0 earlier runs, 2 needed",
    )
    day(1, 1900, report)
    day(2, 2100, report)
    dropped = day(3, 600, report)
    assert (dropped.severity, dropped.metric_value) == ("fail", 600)
    assert dropped.message.startswith("600 rows, 70% below the median of the last 2 runs (2,000); must be between -30%")


@pytest.mark.slow
def test_backfills_failed_runs_other_pipelines_and_a_new_level(day, tmp_path):
    for number, rows in [(1, 100), (2, 100), (10, 120)]:
        day(number, rows)
    day(3, 9, name="other")
    assert [day(number, 500).severity for number in (11, 12)] == ["fail", "fail"]
    assert "the last 2 runs (100)" in day(5, 110).message
    accepted = [day(number, 500, since="2026-05-11").severity for number in (12, 13, 14)]
    assert accepted == ["warn", "warn", "pass"]
    day(15, 500, since="2026-05-11", html=tmp_path / "run.html")
    assert "<svg" in (tmp_path / "run.html").read_text()


def test_of_thousands_of_runs_only_the_newest_files_are_read():
    def name(number, severity="pass", pipeline="orders"):
        ticks = reports._ticks(parse_instant("2026-01-01")) + number
        return f"part-{digest(pipeline, str(number), 'report')}-0a-{digest(pipeline)}_{ticks}_{severity}-00000.parquet"

    files = [*map(name, range(5000)), name(5000, "fail"), name(5001, pipeline="other"), "compacted.parquet"]
    chosen = reports._worth_reading(files, "orders", "4999", parse_instant("2026-01-02"), passing=2, recent=0)
    assert chosen == ["compacted.parquet", name(4997), name(4998)]

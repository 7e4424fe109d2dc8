"""``compare_to``, over each kind of report."""

import json
from dataclasses import asdict
from datetime import timedelta

import pytest

from sparkdq_engine import run_suite
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.history import names
from sparkdq_engine.storage.history import report as reports
from sparkdq_engine.storage.publishing import owner_of
from sparkdq_engine.suite import load_suite
from tests.engine.reporting.runs import START, rows_of, rule, run


@pytest.fixture
def day(spark, tmp_path):
    def run(number, rows, report=None, name="orders", run_id=None, html=None, code="=size", **drift):
        spark.range(rows).createOrReplaceTempView("daily")
        compare_to = {"last_runs": 3, "min_runs": 2, **drift}
        rule = {"type": "row_count", "code": code, "compare_to": compare_to, "must_be": "between -30% and 30%"}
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


def history(spark, folder, runs, *, tagged):
    """The metrics of the rules a, b and new, after the runs were written to a JSON report."""
    folder.mkdir()
    for number, each in enumerate(runs):
        tag = names.tag(each, has_every_rule=True) if tagged else "compacted"
        lines = (json.dumps(asdict(row), default=lambda moment: moment.isoformat()) for row in rows_of(each))
        owner = owner_of(each.pipeline_name, each.run_id, "report")
        (folder / f"part-{owner}-0a-{tag}-{number}.json").write_text("\n".join(lines))
    drift = {"type": "row_count", "compare_to": {"last_runs": 3}, "must_be": "< 30%"}
    rules = [drift | {"code": code} for code in ("a", "b", "new")]
    suite = load_suite({"name": "orders", "rules": rules, "report": {"path": str(folder), "format": "json"}})
    today = START + timedelta(days=10_000)
    return reports.read_history(Session(spark), suite.sinks["report"], suite, "today", today, for_page=False).metrics


@pytest.mark.parametrize("tagged", [True, pytest.param(False, marks=pytest.mark.compat)], ids=["by name", "compacted"])
def test_each_rule_has_its_own_last_runs_and_ties_go_to_the_latest(spark, tmp_path, tagged):
    runs = [
        run(0, rule(code, metric_text=str(hour)), run_id=f"r{hour}", validated_at=START + timedelta(hours=hour))
        for hour, code in enumerate("aabbbbbbbb")
    ]
    runs += [run(1, rule("a", metric_text="-1"), rule("c", "fail")), run(2, rule("a", metric_text="-1"), name="other")]
    assert history(spark, tmp_path / "report", runs, tagged=tagged) == {"a": [0, 1], "b": [7, 8, 9], "new": []}


def test_of_thousands_of_runs_only_a_few_files_are_read(spark, tmp_path, monkeypatch):
    read, opened = reports._read, []
    monkeypatch.setattr(reports, "_read", lambda *given: opened.extend(given[2]) or read(*given))
    runs = [run(day, rule("a" if day < 1000 else "b", metric_text=str(day))) for day in range(2000)]
    metrics = history(spark, tmp_path / "report", runs, tagged=True)
    assert (metrics, len(opened)) == ({"a": [997, 998, 999], "b": [1997, 1998, 1999], "new": []}, 6)


def test_a_report_partitioned_by_names_that_look_like_numbers(day, tmp_path):
    report = {"path": str(tmp_path / "report"), "partition_by": "code"}
    assert (
        "the same as the last run" in [day(number, 10, report, code="007", min_runs=1) for number in (1, 2)][1].message
    )

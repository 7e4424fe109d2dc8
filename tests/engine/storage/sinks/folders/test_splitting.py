"""Valid rows are staged while they are judged only where the staged copy equals the input."""

from contextlib import closing

import pytest

from sparkdq_engine import run_suite
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.publishing import Sinks
from sparkdq_engine.suite import Sink

MILLISECONDS = "spark.sql.parquet.outputTimestampType", "TIMESTAMP_MILLIS"
OLD_CALENDAR = "spark.sql.parquet.datetimeRebaseModeInWrite", "legacy"
DEFAULTS = "spark.sql.parquet.writeLegacyFormat", "false"


@pytest.mark.compat
@pytest.mark.parametrize(
    ("columns", "setting", "options", "splits"),
    [
        ("1.5 AS a, map('k', array(now())) AS b, current_date() AS c", DEFAULTS, {"Compression": "gzip"}, True),
        ("current_date() AS a", MILLISECONDS, {}, True),
        ("map('k', array(now())) AS a", MILLISECONDS, {}, False),
        ("struct(current_date()) AS a", OLD_CALENDAR, {}, False),
        ("1 AS a", DEFAULTS, {"datetimeRebaseMode": "LEGACY"}, False),
        ("struct(1 AS b, 2 AS B) AS a", DEFAULTS, {}, False),
        ("NULL AS a", DEFAULTS, {}, False),
    ],
)
def test_which_rows_can_be_split(spark, tmp_path, columns, setting, options, splits):
    session, valid = Session(spark), Sink("parquet", str(tmp_path / "valid"), options=options, role="valid")
    with session.setting(*setting), closing(Sinks(session, {"valid": valid}, "orders", "run", None)) as sinks:
        assert sinks.can_write_early(spark.sql(f"SELECT {columns}").schema) == splits


def test_counts_come_from_the_input_when_times_are_written_in_milliseconds(spark, lake):
    spark.sql("SELECT timestamp_micros(explode) AS at FROM explode(array(1, 1, 2, 3)) t(explode)").write.parquet(
        lake / "in"
    )
    rules = [{"type": "unique", "column": "at", "criticality": "warn"}, {"type": "not_null", "column": "at"}]
    expected = run_suite(rules, spark, input=lake / "in").validation_results
    with Session(spark).setting(*MILLISECONDS):
        assert run_suite(rules, spark, input=lake / "in", valid=lake / "valid").validation_results == expected
    assert (expected[0].severity, lake.read("valid").count()) == ("warn", 4)

"""A rejected row never deletes anything."""

from contextlib import closing

import pytest

from sparkdq_engine import run_suite
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.publishing import Delivery, Sinks
from sparkdq_engine.suite import Sink
from tests.engine.frames import column, frame
from tests.engine.storage.sinks.orders import RULES

BY_DAY = {"mode": "overwrite", "partition_by": "day"}
TUESDAY = "tue's ${x}\\"


@pytest.mark.compat
def test_each_days_malformed_line_stays(spark, lake, tmp_path):
    def run(run_id, *lines):
        (tmp_path / "in.csv").write_text("\n".join(["id,qty,day", *lines]))
        source = {"path": lake / "in.csv", "schema": "id INT, qty INT, day DATE"}
        suite = {"input": source, "on_failure": "warn", "rules": RULES[:1], "output": {"path": lake / "all", **BY_DAY}}
        run_suite(suite, spark, invalid={"path": lake / "invalid", **BY_DAY}, run_id=run_id)
        return lake.ids("invalid"), lake.ids("all")

    run("first", "1,1,2026-03-01", "2,0,2026-03-01", "3,1,yesterday")
    for _ in range(2):
        assert run("second", "4,1,2026-03-02", "5,1,today", "6,0,2026-03-01") == ([2, 3, 5, 6], [1, 2, 3, 4, 5, 6])
    assert run("mended", "2,1,2026-03-01") == ([3, 5], [2, 3, 4, 5])
    assert run("no day", "7,1,")[0] == [3, 5]


@pytest.mark.compat
def test_a_table(spark, lake):
    def run(run_id, *rows):
        lake.run(rows, invalid={"table": "daily_rejects", **BY_DAY}, run_id=run_id)
        return column(spark.table("daily_rejects"), "id")

    run("mon", [1, 1, "", "mon"], [2, 0, "", "mon"], [3, 0, "", None])
    for _ in range(2):
        assert run("tue", [4, 1, "", TUESDAY], [5, 0, "", TUESDAY], [3, 0, "", None], [6, 0, "", "mon"]) == [
            2,
            3,
            3,
            5,
            6,
        ]
    assert run("mended", [5, 1, "", TUESDAY]) == [2, 3, 3, 6]


@pytest.mark.parametrize(("value", "kept"), [("_errors[0].code", [1, 3]), ("'2026-03-01'", [3])])
def test_partitions_that_a_transformation_makes(lake, value, kept):
    steps = [{"type": "with_column", "column": "part", "expression": value}]
    sink = {"path": lake / "invalid", "mode": "overwrite", "partition_by": "part", "transformations": steps}
    for number in (1, 3):
        lake.run([[number, 0, "", ""], [2, 1, "", ""]], invalid=sink)
    assert lake.ids("invalid") == kept


def test_failed_rows_are_replaced_where_the_input_has_valid_rows(spark, lake):
    sink = Sink("parquet", lake / "failed", role="failed_rows", mode="overwrite", partition_by=("day",))
    valid = frame(spark, "qty int, DAY string", [[1, "mon"]])
    for number in (1, 2):
        failed = frame(spark, "id int, day string", [[number, "mon"], [number + 6, "tue"]])
        with closing(Sinks(Session(spark), {"failed": sink}, "orders", str(number), None)) as sinks:
            sinks.stage({"failed": Delivery(failed, 2, valid)})
            sinks.publish()
    assert lake.ids("failed") == [2, 7, 8]


def test_failed_rows_with_columns_of_their_own_are_added(lake):
    query = "SELECT id, 'low' AS why FROM _validation_df WHERE qty < 1"
    output = {"path": lake / "failed", "mode": "overwrite", "partition_by": "why"}
    suite = {"rules": [{"type": "sql", "failed_rows": query, "output": output}]}
    for number in (1, 2, 2):
        lake.run([[number, 0, "", ""]], suite=suite, run_id=str(number))
    assert lake.ids("failed") == [1, 2]

"""Nothing is lost, repeated or published by mistake."""

import csv
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparkdq_engine import BlockedError, SparkDQError, SuiteError, run_suite
from sparkdq_engine.options import RunOptions
from sparkdq_engine.pipeline.run import prepare
from sparkdq_engine.storage.sinks.folders.splitting import SplittingWriter
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.suite import Overrides, load_suite
from tests.engine.frames import check, column, frame
from tests.engine.storage.sinks.orders import ORDERS, RULES


@pytest.mark.compat
def test_every_sink_gets_its_rows(lake):
    failed = {
        "type": "sql",
        "code": "big",
        "failed_rows": "SELECT id FROM _validation_df WHERE qty > 6",
        "output": lake / "big",
    }
    outputs = [lake / "all", {"path": lake / "flagged", "annotate": True}]
    suite = {"name": "orders", "rules": [*RULES, failed], "outputs": outputs}
    result = lake.run(suite=suite, valid=lake / "valid", invalid=lake / "invalid", report=lake / "report", run_id="r")
    assert (result.row_count, result.invalid_rows, result.discarded_rows) == (3, 1, 0)
    assert list(result.written) == ["failed_rows:big", "invalid", "valid", "outputs[0]", "outputs[1]", "report"]
    assert [lake.ids(name) for name in ("valid", "invalid", "big", "all")] == [[1, 3], [2], [3], [1, 2, 3]]
    own = ["id", "qty", "note", "day"]
    assert lake.read("valid").columns == lake.read("all").columns == own
    assert lake.read("invalid").columns == lake.read("flagged").columns == [*own, "_errors", "_warnings"]
    report = lake.read("report")
    assert " ".join(report.columns) == (
        "pipeline rule_type check_name severity passed failed_count metric_value message validated_at "
        "code columns metric_text row_count run_id as_of error user_metadata"
    )
    assert report.where("rule_type = 'range'").head()[:6] == ("orders", "range", "", "fail", False, 1)
    assert lake.names() == ["all", "big", "flagged", "invalid", "report", "valid"]


def test_a_narrowed_quarantine_lets_no_bad_row_into_valid(lake):
    rules = [*RULES, {"type": "range", "column": "id", "max": 2, "code": "late"}]
    invalid = {"path": lake / "invalid", "rules": ["late"], "annotate": "codes", "columns": ["ID", "codes"]}
    result = lake.run(suite={"rules": rules}, valid=lake / "valid", invalid=invalid)
    assert (lake.ids("valid"), result.invalid_rows, result.discarded_rows) == ([1], 2, 1)
    assert list(map(tuple, lake.read("invalid").collect())) == [(3, ["not_null(note)", "late"])]
    assert lake.run(valid=lake / "only").discarded_rows == 1


def test_a_blocked_run_writes_only_what_asks_for_it(lake):
    with pytest.raises(BlockedError, match="Nothing was written") as blocked:
        lake.run(on_failure="fail", valid=lake / "valid", invalid=lake / "invalid", report=lake / "report")
    assert (blocked.value.result.status, lake.names()) == ("blocked", [])
    kept = {name: {"path": lake / name, "write_on_failure": True} for name in ("invalid", "report")}
    with pytest.raises(BlockedError):
        lake.run(on_failure="fail", valid=lake / "valid", **kept)
    assert lake.names() == ["invalid", "report"]


def test_a_split_that_cannot_be_trusted_is_blocked_whatever_on_failure_says(lake):
    with pytest.raises(BlockedError, match=r"cannot be split, as not_null\(gone\)"):
        lake.run(suite={"rules": [{"type": "not_null", "column": "gone"}]}, on_failure="skip", valid=lake / "valid")
    assert lake.names() == []


def test_the_suites_tolerance_counts_invalid_rows_all_told(lake):
    rules = [RULES[0], {"type": "not_null", "column": "note"}, {"type": "row_count", "min": 1}]
    severities = [
        [each.severity for each in lake.run(suite={"rules": rules, "tolerance": tolerance}).validation_results]
        for tolerance in ("67%", 1)
    ]
    assert severities == [["warn", "warn", "pass"], ["fail", "fail", "pass"]]
    beyond = lake.run(suite={"rules": rules, "tolerance": 1}).validation_results[0]
    assert beyond.message.startswith("1 row (33.3%), beyond the tolerance of 1 row with 2 invalid rows in all")


@pytest.mark.compat
def test_without_a_mode_only_the_same_run_may_write_again(lake):
    lake.run(valid=lake / "valid", run_id="monday")
    lake.run([[8, 1, "", ""]], valid=lake / "valid", run_id="monday")
    for other in ({"run_id": "tuesday"}, {"run_id": "monday", "suite": {"name": "other"}}):
        with pytest.raises(SuiteError, match="append or overwrite"):
            lake.run(valid=lake / "valid", input="/does/not/matter", **other)
    assert lake.ids("valid") == [8]


def test_an_appending_run_replaces_only_its_own_files(lake):
    sink = {"path": lake / "valid", "mode": "append", "partition_by": ["day"]}
    lake.run([[1, 1, "", "mon"]], valid=sink, run_id="a")
    lake.run([[2, 1, "", "mon"], [3, 1, "", "a/b:c"]], valid=sink, run_id="b")
    lake.run([[4, 1, "", "mon"]], valid=sink, run_id="b")
    assert (lake.ids("valid"), lake.names("valid")) == ([1, 4], ["_SUCCESS", "day=mon"])


@pytest.mark.compat
def test_a_day_run_again_with_no_bad_rows_leaves_none_and_spares_other_days(lake):
    sinks = {name: {"path": lake / name, "mode": "overwrite", "partition_by": "day"} for name in ("valid", "invalid")}
    lake.run([[1, 0, "", "mon"], [2, 1, "", "mon"]], **sinks, run_id="mon")
    lake.run([[3, 0, "", "tue"], [4, 1, "", "tue"]], **sinks, run_id="tue")
    lake.run([[3, 1, "", "tue"], [4, 1, "", "tue"]], **sinks, run_id="tue")
    assert (lake.ids("valid"), lake.ids("invalid")) == ([2, 3, 4], [1])
    lake.run([[5, 1, "", "mon"]], **sinks, run_id="repair")
    assert (lake.ids("valid"), lake.ids("invalid")) == ([3, 4, 5], [])
    with pytest.raises(SuiteError, match="not partitioned by"):
        lake.run(valid=sinks["valid"] | {"partition_by": "qty"})


def test_an_empty_side_leaves_no_stale_rows(lake):
    failed = {"type": "sql", "failed_rows": "SELECT * FROM _validation_df WHERE qty < 1"}
    suite = {"rules": [*RULES, failed | {"output": {"path": lake / "failed", "mode": "overwrite"}}]}
    for rows in (ORDERS, ORDERS[:1]):
        lake.run(rows, suite=suite, invalid={"path": lake / "invalid", "mode": "overwrite"})
    assert lake.read("invalid").count() == lake.read("failed").count() == 0


def test_a_failing_sink_publishes_none_and_keeps_the_old_data(lake):
    sinks = {name: {"path": lake / name, "mode": "overwrite"} for name in ("valid", "invalid")}
    lake.run(**sinks)
    sinks["valid"]["transformations"] = [{"type": "cast", "columns": {"note": "int"}}]
    with pytest.raises(Exception, match="a value of note cannot be cast to int"):
        lake.run([[8, 1, "x", ""], [9, 0, "x", ""]], **sinks)
    assert (lake.ids("valid"), lake.ids("invalid"), lake.names()) == ([1, 3], [2], ["invalid", "valid"])


def test_two_runs_append_to_one_report_at_once(spark, lake, monkeypatch):
    spark.range(3).write.parquet(lake / "in")
    both_staged, publish = threading.Barrier(2, timeout=120), FolderWriter.publish
    monkeypatch.setattr(FolderWriter, "publish", lambda self: (both_staged.wait(), publish(self)))
    suite = {"input": lake / "in", "rules": [{"type": "row_count"}], "report": lake / "report"}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda run_id: run_suite(suite, spark, run_id=run_id), "ab"))
    assert column(lake.read("report"), "run_id") == ["a", "b"]


@pytest.mark.parametrize(
    ("places", "other"),
    [
        ({"input": "in/day=1", "valid": "in"}, "the input"),
        ({"input": "in", "valid": "link/./clean"}, "the input"),
        ({"input": "i*/*.csv", "valid": "in"}, "the input"),
        ({"input": "in", "valid": "out", "invalid": "out/bad"}, "invalid"),
        ({"input": "in", "report": "shops"}, "the reference shops"),
    ],
)
def test_overlaps_are_refused_before_any_work(spark, lake, tmp_path, places, other):
    (tmp_path / "link").symlink_to(tmp_path / "in")
    with pytest.raises(SuiteError, match=f"overlaps {other}"):
        run_suite(
            RULES, spark, references={"shops": lake / "shops"}, **{key: lake / name for key, name in places.items()}
        )


def test_a_view_does_not_hide_an_overlap(spark, lake):
    lake.run(valid=lake / "valid")
    lake.read("valid").createOrReplaceTempView("incoming")
    with pytest.raises(SuiteError, match="holds files of the input"):
        run_suite(RULES, spark, input={"table": "incoming"}, valid={"path": lake / "valid", "mode": "overwrite"})


def test_transformations(lake):
    steps = [
        {"type": "filter", "condition": "id < 9"},
        {"type": "drop_duplicates", "columns": ["id"]},
        {"type": "rename", "mappings": {"QTY": "amount", "day": "on.day"}},
        {"type": "cast", "columns": {"amount": "decimal(4,1)"}},
        {"type": "with_column", "column": "qty", "expression": "amount * 2"},
        {"type": "checkpoint"},
        {"type": "sql", "query": "SELECT *, 1 AS one FROM _df"},
        {"type": "drop", "columns": ["one"]},
    ]
    valid = {"path": lake / "valid", "transformations": [{"type": "select", "columns": ["on.day", "qty + 1 AS more"]}]}
    lake.run([*ORDERS[:2], ORDERS[0], [9, 1, "", ""]], suite={"transformations": steps}, valid=valid)
    assert [row.asDict() for row in lake.read("valid").collect()] == [{"on.day": "mon", "more": 11}]
    with pytest.raises(SuiteError, match="transformation drop: there is no column 'nte'; did you mean 'note'"):
        lake.run(suite={"transformations": [{"type": "drop", "columns": ["nte"]}]})


def test_a_csv_report_runs_no_formula_and_csv_data_is_unchanged(lake, tmp_path):
    note = ' =HYPERLINK("x")\\\n, '
    rule = {"type": "min", "column": "qty", "must_be": "< 0", "name": "=1+1", "code": "@a"}
    lake.run([[1, -5, note, "+1"]], suite={"rules": [rule]}, report=lake / "report.csv", valid=lake / "valid.csv")

    def rows(name):
        return [row for path in (tmp_path / name).glob("*.csv") for row in csv.DictReader(path.open(newline=""))]

    assert [(row["check_name"], row["code"], row["metric_text"]) for row in rows("report.csv")] == [
        ("'=1+1", "'@a", "-5")
    ]
    assert [(row["note"], row["day"]) for row in rows("valid.csv")] == [(note, "+1")]


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_malformed_lines_are_quarantined_and_can_be_validated_again(spark, lake, tmp_path, format):
    (tmp_path / "in.csv").write_text("id,qty,note\n1,1,a\n2,0,a\n3,1\n4,x,a\n")
    source = {"path": lake / "in.csv", "schema": "id int, qty int, note string"}
    suite = {"input": source, "tolerance": "75%", "rules": RULES[:1]}
    result = run_suite(suite, spark, valid=lake / "valid", invalid=lake / f"bad.{format}")
    assert [(each.code, each.severity, each.failed_count) for each in result.validation_results] == [
        ("range(qty,1,*)", "warn", 1),
        ("malformed_rows", "warn", 2),
    ]
    assert lake.read("valid").columns == ["id", "qty", "note"]
    repair = [{"type": "with_column", "column": "qty", "expression": "1"}]
    again = {"input": lake / f"bad.{format}", "transformations": repair, "rules": RULES[:1], "on_failure": "warn"}
    run_suite(again, spark, valid=lake / "mended", invalid=lake / "still")
    assert (lake.ids("valid"), column(lake.read("mended"), "id")) == ([1], [2])
    assert sorted(lake.read("mended").columns) == ["id", "note", "qty"]
    assert column(lake.read("still"), "_raw_text") == ["3,1", "4,x,a"]


def test_a_malformed_reference_stops_the_run(lake, tmp_path):
    (tmp_path / "shops.csv").write_text("id,name\n1,a\n2\n3,c\n")
    rules = [check("foreign_key", columns=["id"], ref_columns=["id"], ref_df_name="shops")]
    with pytest.raises(SparkDQError, match="a line of this reference is malformed"):
        lake.run(suite={"rules": rules}, references={"shops": lake / "shops.csv"})


@pytest.mark.compat
def test_catalog_tables(spark, lake):
    def write(rows, **keys):
        lake.run(rows, valid={"table": "clean_orders", **keys})
        return column(spark.table("clean_orders"), "id")

    assert write(ORDERS, partition_by="day") == [1, 3]
    with pytest.raises(SuiteError, match="append or overwrite"):
        write(ORDERS)
    assert write([[4, 1, "", "mon"]], mode="overwrite", partition_by="day") == [3, 4]
    assert write([[5, 1, "", "mon"]], mode="append", columns=["day", "note", "qty", "id"]) == [3, 4, 5]
    with pytest.raises(Exception, match="cannot be cast"):
        write(ORDERS, mode="overwrite", transformations=[{"type": "cast", "columns": {"note": "int"}}])
    assert column(spark.table("clean_orders"), "id") == [3, 4, 5]
    assert write([[6, 1, "", "wed"]], mode="overwrite") == [6]
    with pytest.raises(SuiteError, match="overlaps the input"):
        lake.run(input={"table": "default.clean_orders"}, valid={"table": "CLEAN_ORDERS", "mode": "overwrite"})
    assert not [table for table in spark.catalog.listTables() if "staged" in table.name]


@pytest.mark.parametrize("kind", [pytest.param("folder", marks=pytest.mark.compat), "table"])
def test_appended_values_take_the_stored_type_or_stop_the_run(spark, lake, kind):
    place = {"path": lake / "prices"} if kind == "folder" else {"table": "appended_prices"}

    def append(price):
        step = {"type": "sql", "query": f"SELECT {price} AS price"}
        lake.run(valid={**place, "mode": "append", "transformations": [step]})

    append("12.25")
    append("2.5")
    append("3")
    with pytest.raises(Exception, match="cannot hold a new value unchanged"):
        append("0.004")
    stored = lake.read("prices") if kind == "folder" else spark.table("appended_prices")
    assert sorted(map(float, column(stored, "price"))) == [2.5, 3, 12.25]


def test_appended_csv_keeps_one_order_of_columns_and_every_row(lake, tmp_path):
    for columns in (["id", "qty"], ["qty", "id"]):
        lake.run(ORDERS[:1], valid={"path": lake / "both.csv", "mode": "append", "columns": columns})
    assert [path.read_text() for path in (tmp_path / "both.csv").glob("*.csv")] == ["id,qty\n1,5\n"] * 2
    lake.run(ORDERS[2:], valid={"path": lake / "one.csv", "columns": ["note"]})
    assert [path.read_text() for path in (tmp_path / "one.csv").glob("*.csv")] == ['"note"\n""\n']


def test_a_sink_spares_the_suite_and_a_malformed_line_needs_a_quarantine(spark, lake, tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    (tmp_path / "dq").mkdir()
    (tmp_path / "dq/suite.yml").write_text("{rules: [{type: row_count}], tolerance: 1, output: '{{ out }}'}")
    with pytest.raises(SuiteError, match=r"overlaps the suite's suite\.yml"):
        run_suite(lake / "dq/suite.yml", spark, input=lake / "in.csv", variables={"out": lake / "dq"})
    result = run_suite(lake / "dq/suite.yml", spark, input=lake / "in.csv", variables={"out": lake / "all"})
    assert result.discarded_rows == 1


@pytest.mark.compat
@pytest.mark.parametrize("least", [1, 99], ids=["some valid", "none valid"])
def test_one_pass_gives_what_two_passes_give(spark, lake, monkeypatch, least):
    spark.range(300).selectExpr("id % 280 AS id", "id % 7 AS qty", "nullif(id % 5, 0) AS note").write.parquet(
        lake / "in"
    )
    rules = [RULES[0] | {"min": least}, RULES[1], {"type": "unique", "column": "id", "filter": "qty != 3"}]
    split, splits = SplittingWriter.write_early, []
    monkeypatch.setattr(SplittingWriter, "write_early", lambda *given: splits.append(1) or split(*given))

    def outcome(name, **valid):
        sinks = {
            "valid": {"path": lake / f"{name}/valid", **valid},
            "invalid": {"path": lake / f"{name}/bad", "annotate": "codes"},
        }
        result = run_suite(rules, spark, input=lake / "in", on_failure="warn", **sinks)
        frames = [lake.read(f"{name}/{side}") for side in lake.names(name)]
        return result.validation_results, [(rows.dtypes, sorted(map(str, rows.collect()))) for rows in frames]

    twice = outcome("twice", columns=["id", "qty", "note"])
    assert outcome("once") == outcome("appended", mode="append", options={"compression": "gzip"}) == twice
    assert splits == [1, 1]


def test_one_pass_publishes_nothing_of_a_blocked_run_and_fits_appended_rows(spark, lake):
    spark.sql("SELECT 1L AS id, 5 AS qty, 'a' AS note").write.parquet(lake / "valid")
    frame(spark, "id int, qty int, note string, day string", ORDERS).drop("day").write.parquet(lake / "in")
    places = {"input": lake / "in", "valid": {"path": lake / "valid", "mode": "append"}}
    before = lake.names("valid")
    with pytest.raises(BlockedError, match="Nothing was written"):
        run_suite(RULES, spark, invalid=lake / "bad", **places)
    assert (lake.names(), lake.names("valid")) == (["in", "valid"], before)
    run_suite(RULES, spark, on_failure="warn", **places)
    merged = spark.read.parquet(lake / "valid", mergeSchema=True)
    assert (merged.dtypes[0], sorted(column(merged, "id"))) == (("id", "bigint"), [1, 1, 3])


@pytest.mark.parametrize("partition_by", [[], ["day"]])
def test_the_indexes_of_a_mapped_task_do_not_overwrite_each_other(spark, lake, partition_by):
    valid = {"path": lake / "valid", "mode": "overwrite", "partition_by": partition_by}

    def run(number, index, dag_run, day="mon"):
        spark.sql(f"SELECT {number} AS id, '{day}' AS day").createOrReplaceTempView("incoming")
        suite = load_suite({"input": {"table": "incoming"}, "rules": [{"type": "row_count"}]}, Overrides(valid=valid))
        prepare(spark, suite).run(RunOptions(run_id=f"{index}/{dag_run}", siblings=dag_run))
        return sorted(lake.ids("valid"))

    assert (run(1, 0, "first"), run(2, 0, "first")) == ([1], [2])
    with pytest.raises(SuiteError, match="another index of this task"):
        run(3, 1, "first")
    assert lake.ids("valid") == [2]
    assert run(4, 1, "second") == [4]
    if partition_by:
        assert run(5, 0, "second", day="tue") == [4, 5]


def test_settings_for_speed_give_way_and_are_put_back(spark, lake):
    writers, compressed = "spark.sql.maxConcurrentOutputFileWriters", "spark.sql.inMemoryColumnarStorage.compressed"
    frame(spark, "id int, qty int, note string, day string", ORDERS).write.parquet(lake / "in")
    spark.conf.set(writers, "0")
    try:
        run_suite(RULES, spark, input=lake / "in", valid=lake / "valid", on_failure="warn")
        assert [spark.conf.get(name, None) for name in (writers, compressed)] == ["0", None]
    finally:
        spark.conf.unset(writers)
    assert sorted(lake.ids("valid")) == [1, 3]

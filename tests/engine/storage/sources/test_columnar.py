"""Parquet and ORC come back as they were stored, whatever their footers say and however their files differ."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from sparkdq_engine import SparkDQError, run_suite, validate
from tests.engine.frames import configured
from tests.engine.storage.reading import read, write

BOTH = pytest.mark.parametrize("format", ["parquet", "orc"])
NANOS = 1_700_000_000_123_456_000


def store(spark, folder, format, *queries):
    for query in queries:
        spark.sql(query).write.format(format).mode("append").save(str(folder))
    return {"path": str(folder), "format": format}


@BOTH
def test_files_with_other_columns_are_merged_by_name(spark, tmp_path, format):
    source = store(spark, tmp_path, format, "SELECT 1 AS a, 2 AS b", "SELECT 3 AS c, 4 AS a")
    rules = [{"type": "sum", "column": name, "must_be": "> 0"} for name in "abc"]
    assert [each.metric_value for each in run_suite(rules, spark, input=source).validation_results] == [5, 2, 3]


@BOTH
@pytest.mark.compat
def test_files_of_other_widths_are_read_in_the_widest(spark, tmp_path, format):
    narrow = "SELECT 1S AS id, int(NULL) AS day, array(named_struct('a', 1.5)) AS items"
    wide = f"SELECT {2**40} AS id, DATE'2026-01-31' AS day, array(named_struct('b', true, 'a', 100.25)) AS items"
    source = store(spark, tmp_path, format, narrow, wide)
    types, rows = read(spark, **source)
    assert (types["id"], types["day"]) == ("bigint", "date")
    assert [(*row[:2], row[2][0].asDict()) for row in rows] == [
        (1, None, {"a": Decimal("1.5"), "b": None}),
        (2**40, date(2026, 1, 31), {"a": Decimal("100.25"), "b": True}),
    ]
    assert read(spark, **source, schema="id DECIMAL(20,0)")[0]["id"] == "decimal(20,0)"


@pytest.mark.compat
def test_decimals_of_other_widths(spark, tmp_path):
    source = store(spark, tmp_path, "parquet", "SELECT 1.5 AS n", f"SELECT {10**20}.5 AS n")
    assert read(spark, **source)[1] == [(Decimal("1.5"),), (Decimal(f"{10**20}.5"),)]


def test_types_that_nothing_holds_both_of_are_named(spark, tmp_path):
    source = store(spark, tmp_path / "a", "parquet", "SELECT 7 AS id", "SELECT '007' AS id")
    with pytest.raises(SparkDQError, match=r"parquet holds id as .*give it a type in the schema"):
        read(spark, **source)
    assert read(spark, **source, schema="id STRING")[1] == [("007",), ("7",)]
    source = store(spark, tmp_path / "b", "parquet", f"SELECT {2**53 + 1} AS id", "SELECT 1.5D AS id")
    with pytest.raises(SparkDQError, match="id has a bigint value that does not fit double"):
        read(spark, **source)


def test_a_column_of_arrows_null_type(spark, tmp_path):
    write(tmp_path / "a.parquet", note=[None], flags=[[None]])
    write(tmp_path / "b.parquet", note=["x"], flags=[[True]])
    assert read(spark, path=tmp_path) == (
        {"note": "string", "flags": "array<boolean>"},
        [("x", [True]), (None, [None])],
    )


@pytest.mark.compat
@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("quantity INT", "lacks quantity"),
        ("item STRUCT<sku: STRING, size: INT>", "lacks item.size"),
        ("big INT", "big has a decimal"),
        ("id INT, qty INT", "qty has a double value that does not fit int"),
        ("n INT NOT NULL", "n is null"),
        ("s VARCHAR(3)", "s is longer than varchar"),
        ("list BIGINT", "list is array, which does not fit bigint"),
        ("list ARRAY<TINYINT>", r"list\[\*\]"),
    ],
)
def test_a_misfit_stops_the_run_whichever_columns_the_rules_read(spark, tmp_path, schema, words):
    plain = "1.5D AS qty, 2D AS id, 9999999999BD AS big, int(NULL) AS n, 'abcdef' AS s"
    source = store(spark, tmp_path, "parquet", f"SELECT {plain}, array(200) AS list, named_struct('sku', 'a') AS item")
    with pytest.raises(SparkDQError, match=words):
        run_suite([{"type": "row_count"}], spark, input=source | {"schema": schema})


def test_declared_columns_come_first_and_the_others_are_kept(spark, tmp_path):
    source = store(spark, tmp_path, "orc", "SELECT 1 AS other, -5 AS qty, 'abc' AS s")
    types = {"QTY": "bigint", "s": "string", "other": "int"}
    assert read(spark, **source, schema="QTY BIGINT NOT NULL, s VARCHAR(3)") == (types, [(-5, "abc", 1)])


@BOTH
@pytest.mark.compat
def test_nanoseconds_are_never_cut(spark, tmp_path, format):
    zoned = pa.timestamp("ns", "UTC" if format == "parquet" else None)

    def times(name, nanos):
        at, nested = pa.array([nanos], pa.timestamp("ns")), pa.array([[NANOS]], pa.list_(zoned))
        write(tmp_path / f"{name}.{format}", id=[1], at=at, nested=nested)

    times("whole", NANOS)
    source = {"path": tmp_path, "format": format}
    as_text = [{"type": "cast", "columns": {"at": "string", "nested": "string"}}]
    rows = read(spark, **source, transformations=as_text)[1]
    assert rows == [(1, "2023-11-14 22:13:20.123456", "[2023-11-14 22:13:20.123456]")]
    times("finer", NANOS + 789)
    remedy, kept = ("BIGINT", NANOS + 789) if format == "parquet" else ("STRING", "2023-11-14 22:13:20.123456789")
    with pytest.raises(SparkDQError, match=f"at has nanoseconds.*declare it as {remedy}"):
        read(spark, **source)
    assert kept in [row[0] for row in read(spark, **source, schema=f"at {remedy}")[1]]


def test_a_summary_file_is_not_counted(spark, tmp_path):
    import pyarrow.parquet as pq

    footers = []
    table = pa.table({"id": range(6_000), "padding": [f"{n:0800d}" for n in range(6_000)]})
    pq.write_table(table, tmp_path / "a.parquet", compression="none", metadata_collector=footers)
    footers[0].set_file_path("a.parquet")
    pq.write_metadata(table.schema, tmp_path / "_metadata", metadata_collector=footers)
    rules = [{"type": "row_count", "must_be": ">= 10000"}]
    result = run_suite(rules, spark, input=str(tmp_path), on_failure="warn")
    assert (result.row_count, result.severity) == (6_000, "fail")


def test_a_footer_that_denies_its_nulls_hides_none(spark, tmp_path):
    import pyarrow.parquet as pq

    file = tmp_path / "in.parquet"
    write(file, n=[None] * 6_000 + [1])
    # Thrift's field 3, the count of nulls, as 6,000 and as a 0 of the same length.
    file.write_bytes(file.read_bytes().replace(b"\x16\xe0\x5d", b"\x16\x80\x00"))
    assert pq.read_metadata(file).row_group(0).column(0).statistics.null_count == 0
    assert spark.read.parquet(str(file)).where("n IS NULL").count() == 0

    query = "SELECT * FROM _validation_df WHERE n IS NULL"
    rules = [{"type": "not_null", "column": "n"}, {"type": "sql", "failed_rows": query}]
    result = run_suite(rules, spark, input=str(file), on_failure="warn")
    assert [each.failed_count for each in result.validation_results] == [6_000, 6_000]
    own_frame = validate(spark.read.parquet(str(file)), rules)
    assert [each.failed_count for each in own_frame.validation_results] == [6_000, 6_000]
    assert spark.conf.get("spark.sql.parquet.filterPushdown", None) is None
    run_suite(rules[:1], spark, input=str(file), on_failure="warn", invalid=str(tmp_path / "bad"))
    assert spark.read.parquet(str(tmp_path / "bad")).count() == 6_000


def test_a_session_that_ignores_corrupt_files_does_not_hide_one(spark, tmp_path):
    source = store(spark, tmp_path, "parquet", "SELECT 1 AS n")
    write(tmp_path / "broken.parquet", "not a Parquet file")
    with configured(spark, spark_sql_files_ignoreCorruptFiles="true"), pytest.raises(SparkDQError, match="broken"):
        run_suite([{"type": "row_count"}], spark, input=source)

"""What is written comes back as it was, or stops the run by name."""

import base64
import csv
import json

import pytest

from sparkdq_engine import run_suite

NAMES = ["a.b", "c`d", "${env:HOME}", 'e "f",\ng']
TEXTS = ["", " ", "#x", '"', "a\rb", "a\r\nb", "a\nb", "\\", '\\"', "\ufeffя", "null", ",", " x\t"]


@pytest.fixture
def write(spark, tmp_path):
    def run(rows, name, **sink):
        (spark.sql(rows) if isinstance(rows, str) else rows).createOrReplaceTempView("awkward")
        place = {} if "table" in sink else {"path": str(tmp_path / name)}
        run_suite([{"type": "row_count"}], spark, input={"table": "awkward"}, valid=place | sink)
        return tmp_path / name

    yield run
    spark.catalog.dropTempView("awkward")


def texts(spark, rows, names):
    cells = (", ".join("NULL" if cell is None else f"string(X'{cell.encode().hex()}')" for cell in row) for row in rows)
    return spark.sql(" UNION ALL ".join(f"SELECT {each}" for each in cells)).coalesce(1).toDF(*names)


def csv_rows(folder, **options):
    return [row for path in folder.rglob("*.csv") for row in csv.DictReader(path.open(newline="", **options))]


@pytest.mark.compat
def test_csv_keeps_awkward_names_and_text_also_when_appended(spark, write):
    rows = [[text] * len(NAMES) for text in TEXTS]
    write(texts(spark, rows, NAMES), "out.csv", mode="append")
    folder = write(texts(spark, rows, NAMES), "out.csv", mode="append", columns=NAMES[::-1])
    assert {tuple(row) for row in csv_rows(folder)} == {tuple(NAMES)}
    assert sorted(list(row.values()) for row in csv_rows(folder)) == sorted(rows * 2)


@pytest.mark.compat
def test_a_csv_row_of_nulls_is_not_a_line_of_bare_separators(write):
    rows = "SELECT * FROM VALUES (1, '', 'x'), (NULL, NULL, 'x'), (NULL, '', 'x'), (NULL, NULL, 'y') AS t(n, s, day)"
    folder = write(rows, "out.csv", partition_by="day")
    lines = [line for path in folder.rglob("*.csv") for line in path.read_text().splitlines()[1:]]
    assert sorted(lines) == ['"",""', '"",""', ',""', '1,""']


@pytest.mark.parametrize("names", [["a", "b"], ["a", " b"]])
def test_blank_rows_of_our_own_csv_are_read_again(spark, write, tmp_path, names):
    rows = [[None, None], [" ", "  "], ["x", " y"]]
    folder = write(texts(spark, rows, names), "out.tsv")
    result = run_suite([{"type": "row_count"}], spark, input=str(folder), valid=str(tmp_path / "again"))
    again = spark.read.parquet(str(tmp_path / "again"))
    assert (result.row_count, result.skipped_rows) == (3, 0)
    assert sorted(map(list, again.collect()), key=str) == sorted(rows, key=str)


@pytest.mark.compat
def test_special_values_in_csv_and_json(spark, write):
    rows = """SELECT double('NaN') AS nan, float('-Infinity') AS low, unhex(repeat('00ff', 40)) AS bytes,
        CAST('1e-18' AS DECIMAL(38, 18)) AS tiny, TIMESTAMP'1800-01-01 00:00:00.000001Z' AS old, NULL AS nothing"""
    zone = {"timeZone": "Asia/Kolkata"}
    (from_csv,) = csv_rows(write(rows, "out.csv", options=zone))
    (from_json,) = (json.loads(path.read_text()) for path in write(rows, "out.json", options=zone).glob("*.json"))
    for row in (from_csv, from_json):
        assert (row["nan"], row["low"], float(row["tiny"])) == ("NaN", "-Infinity", 1e-18)
        assert base64.b64decode(row["bytes"], validate=True) == b"\0\xff" * 40
        assert (row["old"], row["nothing"] or None) == ("1800-01-01T05:53:28.000001+05:53:28", None)


@pytest.mark.parametrize("format", ["csv", "json"])
def test_text_that_the_encoding_cannot_hold_stops_the_run(write, format):
    latin = {"options": {"encoding": "ISO-8859-1"}}
    folder = write("SELECT 'é?' AS a, 1 AS b", f"fits.{format}", **latin)
    assert b"\xe9?" in next(folder.glob("part-*")).read_bytes()
    with pytest.raises(Exception, match="a has text that the encoding ISO-8859-1 cannot hold"):
        write("SELECT 'я' AS a, 1 AS b", f"out.{format}", **latin)


@pytest.mark.compat
@pytest.mark.parametrize(("format", "value"), [("csv", "string(X'41E9')"), ("json", "array(string(X'41E9'))")])
def test_bytes_that_are_no_text_stop_the_run(write, format, value):
    with pytest.raises(Exception, match="a has bytes that are not UTF-8"):
        write(f"SELECT {value} AS a, 1 AS b", f"out.{format}")


@pytest.mark.compat
def test_awkward_partitions_are_overwritten_and_read_back(spark, write):
    values = ["я" * 48, "Mon", "mon", "a/b=c%20 ", "..", None]
    names = ["id", *NAMES[:3]]
    for number in "12":
        rows = texts(spark, [[number, value, "x", "y"] for value in values], names)
        folder = write(rows, "out", mode="overwrite", partition_by=names[1:], columns=names[::-1])
    found = spark.read.parquet(str(folder))
    assert found.columns == names
    assert sorted(map(tuple, found.collect()), key=str) == sorted((("2", each, "x", "y") for each in values), key=str)


@pytest.mark.parametrize(
    ("value", "sink", "words"),
    [
        ("''", {}, "partitioned by day, which holds text that no folder's name can keep"),
        ("'__HIVE_DEFAULT_PARTITION__'", {"table": "never_made"}, "no folder's name can keep"),
        ("X'ff'", {}, "cannot be partitioned by day, as it is binary"),
    ],
)
def test_partition_values_that_would_change_stop_the_run(spark, write, tmp_path, value, sink, words):
    with pytest.raises(Exception, match=words):
        write(f"SELECT 1 AS id, {value} AS day", "out", partition_by="day", **sink)
    assert (list(tmp_path.iterdir()), spark.catalog.tableExists("never_made")) == ([], False)


def test_a_line_of_text_holds_no_line_break(write):
    assert [path.read_text() for path in write("SELECT 'a b'", "fits", format="text").glob("*.txt")] == ["a b\n"]
    with pytest.raises(Exception, match="cannot hold a null or a line break"):
        write("SELECT 'a\\nb' AS line", "out", format="text")

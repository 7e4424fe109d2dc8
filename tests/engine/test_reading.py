"""Files as people save them give the clean file's rows, or a message that names the cause."""

import csv
import gzip
import io
import json
import random
from contextlib import closing
from datetime import date
from decimal import Decimal

import pytest

from sparkdq_engine import InputMissingError, SparkDQError, run_suite
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.reading import read_input
from sparkdq_engine.suite import load_suite

CLEAN = "id,name,price,day\n1,Zoë,2.50,2026-01-31\n2,Al,1200.00,2026-02-01\n"
SCHEMA = "id BIGINT, name STRING, price DECIMAL(8,2), day DATE"
ROWS = [(1, "Zoë", Decimal("2.50"), date(2026, 1, 31), None), (2, "Al", Decimal("1200.00"), date(2026, 2, 1), None)]
GERMAN = "id;name;price;day\n1;Zoë;2,50;31.01.2026\n2;Al;1.200,00;01.02.2026\n"


@pytest.fixture
def read(spark, tmp_path):
    def read(*contents, suffix="csv", schema=None, steps=(), **options):
        folder = tmp_path / f"in{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for index, content in enumerate(contents):
            (folder / f"{index}.{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)
        place = {"path": f"{folder}/*.{suffix}", "schema": schema, "options": options, "transformations": list(steps)}
        with closing(Session(spark)) as session:
            frame = read_input(load_suite({"input": place, "rules": [{"type": "row_count"}]}).input, session).frame
            frame = frame.drop("_malformed_reason")
            read.types = dict(frame.dtypes)
            return sorted(map(tuple, frame.collect()), key=str)

    return read


SAVED = {
    "clean": ([CLEAN], {}),
    "windows": (["\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,\r\n\r\n"], {}),
    "semicolons": ([CLEAN.replace(",", ";")], {}),
    "excel's hint": (["sep=|\n" + CLEAN.replace(",", "|")], {}),
    "typed with spaces": (["\n" + CLEAN.replace(",", ", ")], {}),
    "trailing separators": ([CLEAN.replace("\n", ",\n")], {}),
    "a title": (["Orders, January\n\n" + CLEAN], {"skip_rows": 2}),
    "german": ([GERMAN], {"decimal": ",", "thousands": ".", "dateFormat": "dd.MM.yyyy"}),
    "windows-1252": ([CLEAN.encode("cp1252")], {"encoding": "cp1252"}),
    "utf-16": ([CLEAN.replace(",", "\t").encode("utf-16")], {"encoding": "UTF-16"}),
    "two orders": ([CLEAN.rsplit("2,", 1)[0], '"DAY",Price,name,id\n2026-02-01,1200.00,Al,2', ""], {}),
}


@pytest.mark.parametrize("schema", [SCHEMA, pytest.param(None, marks=pytest.mark.slow)], ids=["declared", "inferred"])
@pytest.mark.parametrize("name", SAVED)
def test_csv_as_people_save_it(read, name, schema):
    contents, options = SAVED[name]
    assert read(*contents, schema=schema, **options) == ROWS


@pytest.mark.parametrize(
    ("contents", "schema", "words"),
    [
        (["Orders\n" + CLEAN], None, "skip_rows"),
        (["Orders,January,,\n" + CLEAN], None, "skip_rows"),
        (["Orders\n" + CLEAN], SCHEMA, "skip_rows"),
        ([CLEAN.split("\n", 1)[1]], None, "header"),
        ([GERMAN], None, "decimal"),
        (["a;b\n1.200;x\n"], None, "thousands"),
        ([CLEAN.encode("cp1252")], SCHEMA, "encoding"),
        ([(CLEAN.replace("ë", "e") + "3,x,1,2026-01-01\n" * 300 + "4,é,1,\n").encode("cp1252")], SCHEMA, "encoding"),
        ([CLEAN.encode("utf-16")], None, "encoding"),
        (["a,b\n\ufffd,".encode() + b"\x80\n"], None, "encoding"),
        ([CLEAN.replace("Zoë", '"Zoë')], SCHEMA, "line 2 is never closed"),
        ([CLEAN.replace("price", "ID")], None, "columns 1 and 3 have the same name"),
        ([CLEAN.replace("price", "cost")], SCHEMA, "lacks price"),
        ([CLEAN, "id,name\n3,Bo\n"], None, "different columns"),
        ([""], None, "is empty"),
    ],
    ids=range(15),
)
def test_what_is_ambiguous_is_refused(read, contents, schema, words):
    with pytest.raises(SparkDQError, match=words):
        read(*contents, schema=schema)


@pytest.mark.compat
def test_csv_without_a_schema_loses_nothing(read):
    header = "zip,big,exact,clock,power,flag,at,mixed,none"
    rows = read(f"{header}\n00123,{10**20},0.1,12:30,1E3,TRUE,2026-01-01 10:00:00,1,\n7,1,2,1:00,1,false,,x,\n")
    assert rows[0][:6] == ("00123", 10**20, Decimal("0.1"), "12:30", "1E3", True)
    assert [read.types[name] for name in ("exact", "at", "mixed", "none")] == [
        "decimal(18,1)",
        "timestamp",
        "string",
        "string",
    ]


def test_a_late_value_decides_the_type(read):
    assert len(read("a,b\n" + "1,1\n" * 30_000 + "01,1.5\n")) == 30_001
    assert (read.types["a"], read.types["b"]) == ("string", "decimal(18,1)")


@pytest.mark.compat
@pytest.mark.parametrize("seed", range(2))
def test_quotes_and_newlines_are_read_as_written(read, seed):
    chance, text = random.Random(seed), io.StringIO()
    pieces = ["a", " ", '"', '"', ",", "\n", "\n", "\\", "key", "#"]
    rows = [
        (f"r{index}", *("x" * (index % 2) + "".join(chance.choices(pieces, k=4)) + "y" * (index % 3) for _ in "ab"))
        for index in range(200)
    ]
    csv.writer(text).writerows([("key", "a", "b"), *rows])
    found = read(gzip.compress((text.getvalue() + 'last,5" disk,z\n').encode()), suffix="csv.gz")
    assert sorted(found) == sorted((*row, None) for row in [*rows, ("last", '5" disk', "z")])


def test_a_value_equal_to_the_header_is_kept(read):
    assert read("name\nname\nother\n") == [("name", None), ("other", None)]


def test_no_header_and_no_rows(read):
    assert read(CLEAN.split("\n", 1)[1], schema=SCHEMA, header=False) == ROWS
    assert read("", schema=SCHEMA) == read("id,name\n") == []


@pytest.mark.compat
def test_malformed_lines_keep_their_text(read):
    bad = [
        "3,Bo",
        "4,Bo,1,2026-01-01,more",
        "x,Bo,1,",
        "5,Bo,1.005,",
        '6,Bo,"2,5",',
        "7,Bo,1,2026",
        '8,"B"o,1,',
        "9.5,Bo,,",
    ]
    rows = read(CLEAN + "\n".join(bad), schema=SCHEMA)
    assert sorted(row[-1] for row in rows if row[-1]) == sorted(bad)
    assert [row for row in rows if not row[-1]] == ROWS


def test_transformations_cannot_hide_a_malformed_line(read):
    steps = [{"type": "filter", "condition": "price > 100"}, {"type": "sql", "query": "SELECT id FROM _df"}]
    assert read(CLEAN + "3,Bo\n", schema=SCHEMA, steps=steps) == [(2, None), (3, "3,Bo")]


RECORDS = [{"id": 1, "tag": "é"}, {"id": 2, "tag": None}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.compat
@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (LINES + "\n", {"multiLine": True}),
        ("\ufeff" + json.dumps(RECORDS, indent=2), {}),
        (json.dumps(RECORDS), {"schema": "ID bigint, tag string"}),
    ],
    ids=["lines", "pretty", "case"],
)
def test_json_layouts(read, content, keys):
    assert read(content, suffix="json", **keys) == [(1, "é", None), (2, None, None)]


def test_json_keeps_malformed_lines_and_long_numbers(read):
    rows = read('{"n": 1234567890123456.789}\n{"n": \n', suffix="jsonl")
    assert rows == [(Decimal("1234567890123456.789"), None), (None, '{"n": ')]
    rows = read('{"id": 1, "undeclared": 0.1234567890123456789}\n', suffix="jsonl", schema="id INT")
    assert rows == [(1, Decimal("0.1234567890123456789"), None)]


def test_an_xml_record_that_does_not_fit_stops_the_run(spark, tmp_path):
    (tmp_path / "in.xml").write_text("<all><row><qty>1</qty></row><row><qty>many</qty></row></all>")
    source = {"path": str(tmp_path / "in.xml"), "format": "xml", "schema": "qty INT", "options": {"rowTag": "row"}}
    with pytest.raises(Exception, match=r"MALFORMED_RECORD|FAILED_READ_FILE"):
        run_suite([{"type": "range", "column": "qty", "min": 0}], spark, input=source)


@pytest.mark.compat
@pytest.mark.parametrize(
    "line",
    [
        '{"id":2} x {"id":3}',
        '{"id":2},"n":0}',
        '{"id":2} x',
        '{"id":2},{"id":3}]',
        '[] {"id":3}',
        '{"id":2,"n":NaN};{}',
    ],
)
def test_a_json_line_that_goes_on_after_its_value_is_refused(read, line):
    with pytest.raises(SparkDQError, match="line 3 goes on"):
        read(f'{{"id":0}}\n{{"id":1}}\n{line}\n{{"id":4}}\n', suffix="json")


@pytest.mark.compat
def test_json_lines_that_only_look_partial_are_read(read):
    lines = [
        '{"id":1,"n":{"a":NaN}}',
        ' {"id":2,"s":"} {"} ',
        "{'id':3,'n':{}},",
        "",
        '{"id":4,"n":{}} // why',
        '{"n":{}',
    ]
    rows = read("\r\n".join(lines), suffix="json", allowComments=True)
    assert [(row[0], row[-1]) for row in rows] == [(1, None), (2, None), (3, None), (4, None), (None, '{"n":{}')]


@pytest.mark.compat
def test_a_json_key_that_stands_twice_is_named(read):
    with pytest.raises(SparkDQError, match="the key `qty` twice"):
        read('{"qty": 0, "qty": 1}\n', suffix="json")


def test_a_quoted_empty_line_is_a_null_in_a_file_of_one_column(read):
    assert read('id\n1\n""\n\n2\n') == [(1, None), (2, None), (None, None)]


@pytest.mark.compat
@pytest.mark.parametrize(
    "content",
    [
        "".join(json.dumps(each, indent=1) for each in RECORDS),
        LINES.replace("\n", ""),
        json.dumps(RECORDS)[:-1],
        json.dumps(RECORDS) + "]" + json.dumps(RECORDS),
    ],
)
def test_json_that_spark_would_read_in_part_is_refused(read, content):
    with pytest.raises(SparkDQError, match="neither one valid JSON document"):
        read(content, suffix="json")


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_files_with_other_columns_are_merged_by_name(spark, tmp_path, format):
    for query in ("SELECT 1 AS a, 2 AS b", "SELECT 3 AS c, 4 AS a"):
        spark.sql(query).write.format(format).mode("append").save(str(tmp_path))
    rules = [{"type": "sum", "column": name, "must_be": "> 0"} for name in "abc"]
    result = run_suite({"input": {"path": str(tmp_path), "format": format}, "rules": rules}, spark)
    assert [each.metric_value for each in result.validation_results] == [5, 2, 3]


@pytest.mark.compat
@pytest.mark.parametrize("place", ["gone", "gone.csv", "*.json", "", {"table": "gone"}])
def test_a_missing_input(spark, tmp_path, place):
    with pytest.raises(InputMissingError):
        run_suite([{"type": "row_count"}], spark, input=place if isinstance(place, dict) else f"{tmp_path}/{place}")


def test_a_missing_connector_is_named(spark, tmp_path):
    spark.range(1).write.parquet(str(tmp_path / "in"))
    delta = {"format": "delta", "path": str(tmp_path / "lake")}
    for places in ({"input": delta}, {"input": str(tmp_path / "in"), "valid": delta}):
        with pytest.raises(SparkDQError, match=r"no connector for the format 'delta'.*--packages"):
            run_suite([{"type": "row_count"}], spark, **places)


@pytest.mark.compat
def test_json_values_are_not_bent_to_fit_the_schema(read):
    bad = [{"price": "2,5"}, {"price": 1.239}, {"small": 200}, {"day": "2026-01-31 or so"}]
    good = {"price": 1.5, "small": -3, "day": "2026-01-31", "ratio": 0.1 + 0.2, "large": 1e10}
    schema = "price DECIMAL(8,2), small TINYINT, day DATE, ratio DOUBLE, large DOUBLE, name VARCHAR(3)"
    rows = read(json.dumps([*bad, good]), suffix="json", schema=schema)
    assert [row for row in rows if not row[-1]] == [
        (Decimal("1.5"), -3, date(2026, 1, 31), 0.1 + 0.2, 1e10, None, None)
    ]
    assert len(rows) == 5
    assert read(json.dumps(good), suffix="json") == [("2026-01-31", 1e10, 1.5, 0.1 + 0.2, -3, None)]


def test_json_keys_in_two_spellings_are_refused(read):
    with pytest.raises(SparkDQError, match="differ only in case"):
        read('{"id": 1}\n{"ID": 2}\n', suffix="json")


def test_a_repeated_header_is_malformed(read):
    assert read("a,b\n1,2\na,b\n3,4\n") == [(1, 2, None), (3, 4, None), (None, None, "a,b")]


@pytest.mark.compat
def test_folders_are_read_whole_and_without_loss(spark, tmp_path):
    def distinct_stores(**options):
        source = {"path": str(tmp_path), "format": "csv", "options": options}
        rules = [{"type": "distinct_count", "column": "store", "must_be": "> 0"}]
        result = run_suite(rules, spark, input=source, on_failure="warn")
        return result.row_count, result.validation_results[0].metric_value

    for folder in ("store=007", "store=7", "late"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part.csv").write_text("n\n1\n")
        if folder == "store=7":
            assert distinct_stores() == (2, 2)
    with pytest.raises(SparkDQError, match="recursiveFileLookup"):
        distinct_stores()
    assert distinct_stores(recursiveFileLookup=True)[0] == 3


def test_a_declared_column_that_parquet_lacks_is_refused(spark, tmp_path):
    spark.sql("SELECT -5 AS qty, 1 AS other").write.parquet(str(tmp_path / "in"))
    rules = [{"type": "schema", "column_types": {"qty": "bigint", "other": "int"}}]
    assert run_suite(rules, spark, input={"path": str(tmp_path / "in"), "schema": "qty BIGINT"}).passed
    with pytest.raises(SparkDQError, match="lacks quantity"):
        run_suite(rules, spark, input={"path": str(tmp_path / "in"), "schema": "quantity INT"})


def test_a_parquet_misfit_is_refused_whichever_columns_the_rules_read(spark, tmp_path):
    spark.sql("SELECT 1.5D AS qty, 2D AS id, 9999999999BD AS big").write.parquet(str(tmp_path / "in"))
    with pytest.raises(SparkDQError, match="values of big do not fit"):
        run_suite([{"type": "row_count"}], spark, input={"path": str(tmp_path / "in"), "schema": "big INT"})
    with pytest.raises(SparkDQError, match="values of qty do not fit"):
        run_suite([{"type": "row_count"}], spark, input={"path": str(tmp_path / "in"), "schema": "id INT, qty INT"})

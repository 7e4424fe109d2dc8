"""Files as people save them give the clean file's rows, or a message that names the cause."""

import csv
import gzip
import io
import random
from datetime import date
from decimal import Decimal

import pytest

from sparkdq_engine import SparkDQError
from tests.engine.storage.sources.text.conftest import read_source

CLEAN = "id,name,price,day\n1,Zoë,2.50,2026-01-31\n2,Al,1200.00,2026-02-01\n"
SCHEMA = "id BIGINT, name STRING, price DECIMAL(8,2), day DATE"
ROWS = [(1, "Zoë", Decimal("2.50"), date(2026, 1, 31), None), (2, "Al", Decimal("1200.00"), date(2026, 2, 1), None)]
GERMAN = "id;name;price;day\n1;Zoë;2,50;31.01.2026\n2;Al;1.200,00;01.02.2026\n"
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)

SAVED = {
    "clean": ([CLEAN], {}),
    "windows": (["\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,\r\n\r\n"], {}),
    "old mac": ([CLEAN.replace("\n", "\r")], {}),
    "semicolons": ([CLEAN.replace(",", ";")], {}),
    "a long separator": ([CLEAN.replace(",", "||").replace("Al", '"Al"')], {"sep": "||"}),
    "excel's hint in one file": (
        ["sep=|\n" + (HEADER + FIRST).replace(",", "|"), (HEADER + SECOND).replace(",", "|")],
        {},
    ),
    "typed with spaces": (["\n" + CLEAN.replace(",", ", ").replace("Al", '"Al"')], {}),
    "trailing separators": ([CLEAN.replace("\n", ",\n")], {}),
    "a title": (["Orders, January\n\n" + CLEAN], {"skip_rows": 2}),
    "comments": (['# a "note\n' + CLEAN + "# the end\n"], {"comment": "#"}),
    "far down": (["\n" * 300 + CLEAN], {}),
    "german": ([GERMAN], {"decimal": ",", "thousands": ".", "dateFormat": "dd.MM.yyyy"}),
    "windows-1252": ([CLEAN.encode("cp1252")], {"encoding": "cp1252"}),
    "utf-16": ([CLEAN.replace(",", "\t").encode("utf-16")], {"encoding": "UTF-16"}),
    "two orders": ([HEADER + FIRST, '"DAY",Price,name,id\n2026-02-01,1200.00,Al,2', ""], {}),
}


@pytest.mark.parametrize("schema", [SCHEMA, pytest.param(None, marks=pytest.mark.slow)], ids=["declared", "inferred"])
@pytest.mark.parametrize("name", SAVED)
def test_csv_as_people_save_it(read, name, schema):
    contents, options = SAVED[name]
    assert read(*contents, schema=schema, **options).rows == ROWS


REFUSED = {
    "a title": (["Orders\n" + CLEAN], None, "skip_rows"),
    "a spreadsheet's title": (["Orders,January,,\n" + CLEAN], None, "skip_rows"),
    "a title and a schema": (["Orders\n" + CLEAN], SCHEMA, "skip_rows"),
    "no header": ([FIRST + SECOND], None, "header"),
    "no names": (['"",""\n'], None, "no names"),
    "windows-1252": ([CLEAN.encode("cp1252")], SCHEMA, "encoding"),
    "a late byte": ([(HEADER + SECOND * 300 + "4,é,1,\n").encode("cp1252")], SCHEMA, "encoding"),
    "utf-16": ([CLEAN.encode("utf-16")], None, "encoding"),
    "a byte beside U+FFFD": (["a,b\n\ufffd,".encode() + b"\x80\n"], None, "encoding"),
    "a surrogate": ([b"a,b\n\xed\xa0\x80,1\n"], None, "encoding"),
    "nul": (["a,b\nx\0y,1\n"], None, "NUL"),
    "an open quote": ([CLEAN.replace("Zoë", '"Zoë')], SCHEMA, "line 2 is never closed"),
    "an open quote in the header": (['"' + CLEAN], None, "line 1 is never closed"),
    "one name twice": ([CLEAN.replace("price", "ID")], None, "columns 1 and 3 have the same name"),
    "a missing column": ([CLEAN.replace("price", "cost")], SCHEMA, "lacks price"),
    "other columns": ([CLEAN, "id,name\n3,Bo\n"], None, "different columns"),
    "empty": ([""], None, "is empty"),
    "its own raw text": (["id,_raw_text\n1,hello\n"], None, "column _raw_text"),
    "its own reason": (["id,_Malformed_Reason\n1,hello\n"], None, "column _Malformed_Reason"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_ambiguous_is_refused(read, name):
    contents, schema, words = REFUSED[name]
    with pytest.raises(SparkDQError, match=words):
        read(*contents, schema=schema)


@pytest.mark.compat
def test_a_byte_that_the_named_encoding_lacks_is_refused(read):
    with pytest.raises(SparkDQError, match="is not CP1252 text"):
        read(b"a,b\n\x81,1\n", encoding="cp1252")


@pytest.mark.parametrize(
    ("content", "schema"),
    [
        ("canary,canary@example.org\nb,b@example.org\n", None),
        ("canary,7\nb,8\n", None),
        ("canary,canary\nb,c\n", None),
        ("canary,x\nb,c\n", "name STRING, town STRING"),
    ],
)
def test_a_first_line_of_data_is_not_quoted(read, content, schema):
    with pytest.raises(SparkDQError) as refused:
        read(content, schema=schema)
    assert "canary" not in str(refused.value)


NAMES = ["${env:HOME}", "price ${usd}", "a`b", 'it\'s "x"', "two\nlines", "box.w", "_cell0", "_line", "value"]
NAMES += ["_cells", "_reason", "_value0", "_file", "_metadata", "_sparkdq_text0", "_corrupt_record", "*", "\\"]


@pytest.mark.compat
@pytest.mark.parametrize("schema", [None, "`price ${usd}` INT, `a``b` INT, _reason INT"])
def test_names_stay_text(read, schema):
    text = io.StringIO()
    csv.writer(text).writerows([NAMES, range(len(NAMES))])
    found = read(text.getvalue(), schema=schema)
    assert dict(zip(found.dataset.columns, map(int, *found.whole), strict=True)) == {
        name: index for index, name in enumerate(NAMES)
    }


@pytest.mark.compat
@pytest.mark.parametrize("seed", range(2))
def test_quotes_and_line_endings_are_read_as_written(read, seed):
    chance, text = random.Random(seed), io.StringIO()
    pieces = ["a", " ", '"', '"', ",", "\n", "\r\n", "\r", "\\", "key", "#"]
    rows = [
        (f"r{index}", *("x" * (index % 2) + "".join(chance.choices(pieces, k=4)) + "y" * (index % 3) for _ in "ab"))
        for index in range(200)
    ]
    csv.writer(text).writerows([("key", "a", "b"), *rows])
    found = read(gzip.compress((text.getvalue() + 'last,5" disk,z\n').encode()), suffix="csv.gz")
    assert sorted(found.whole) == sorted([*rows, ("last", '5" disk', "z")])


def test_what_sparks_own_writer_escapes_is_read(spark, tmp_path):
    values = ['a "b", c', "C:\\dir\\", "C:\\dir\\, x\\", '\\"', "two\nlines"]
    frame = spark.createDataFrame([(value,) for value in values], "text STRING").selectExpr("'x' AS key", "text")
    frame.coalesce(1).write.csv(str(tmp_path / "in"), header=True)
    found = read_source(spark, {"path": str(tmp_path / "in"), "format": "csv", "options": {"escape": "\\"}})
    assert sorted(text for _, text in found.whole) == sorted(values)


@pytest.mark.parametrize(("separator", "header"), [(",", "a,b,c"), ("|", "a| b| c"), ("::", "a::b::c")])
def test_splitting_gives_what_the_full_grammar_gives(read, separator, header):
    chance, pieces = random.Random(0), [separator, separator, separator[0], " ", "x", "\\", "\t", "é", "\u2028", "NA"]
    content = "\n".join([header, *("".join(chance.choices(pieces, k=7)) for _ in range(500))])
    fast, plain = (read(content, sep=separator, nullValue="NA", plain=each) for each in (False, True))
    assert fast.rows == plain.rows
    assert len(fast.whole) > 50


def test_a_long_quoted_cell_is_read(read):
    assert read('a,b\n1,"' + 'x"",' * 50_000 + '"\n').whole == [(1, 'x",' * 50_000)]


def test_the_schema_is_believed_over_a_guessed_separator(read):
    assert read("tags\na;b\nc;d\n", schema="tags STRING").whole == [("a;b",), ("c;d",)]


def test_only_the_space_that_the_header_shows_is_dropped(read):
    content = 'id, name\na,  Bob\n b, Al \nc,Cy\n d,  "Di, Jr"\n e, 5"\n'
    expected = [("a", " Bob"), (" b", "Al "), ("c", "Cy"), (" d", "Di, Jr"), (" e", '5"')]
    assert sorted(read(content).whole) == sorted(expected)
    assert read('"id, or key",name\na, Bob\n').whole == [("a", " Bob")]
    assert read("id, name\na, Al\n", "id,name\nb, Bo\n").whole == [("a", "Al"), ("b", " Bo")]


def test_options_for_spaces_and_nulls(read):
    content = 'a,b,c,d\n x ," y ","",NA\n'
    assert read(content).whole == [(" x ", " y ", None, "NA")]
    assert read(content, nullValue="NA", ignoreLeadingWhiteSpace=True).whole == [("x ", " y ", None, None)]
    assert read(content, emptyValue="", ignoreTrailingWhiteSpace=True).whole == [(" x", " y ", "", "NA")]


@pytest.mark.compat
@pytest.mark.parametrize("last", ["x,y", 'x,"y\n,\n"'], ids=["lines", "joined lines"])
def test_only_lines_of_bare_separators_are_skipped_and_they_are_counted(read, last):
    found = read(f'a,b\n"",""\n,\n\n"",\n , \n,,,\n{last}\n')
    assert (found.whole[0], found.whole[2:]) == ((" ", " "), [(None, None), (None, None)])
    assert found.dataset.skipped_rows == 2


def test_a_file_of_one_column_spells_a_null_with_quotes(read):
    found = read('id\n1\n""\n\n2\n')
    assert (found.whole, found.dataset.skipped_rows) == ([(1,), (2,), (None,)], 1)


def test_a_value_equal_to_the_header_is_kept(read):
    assert read("name\nname\nother\n").whole == [("name",), ("other",)]


def test_a_repeated_header_is_malformed(read):
    found = read("a,b\n1,2\na,b\n3,4\n\ufeffa,b\n")
    assert (found.whole, set(found.reasons.values())) == ([(1, 2), (3, 4)], {"repeats the header"})


def test_no_header_and_no_rows(read):
    assert read(FIRST + SECOND, schema=SCHEMA, header=False).rows == ROWS
    assert read("", schema=SCHEMA).rows == read("id,name\n").rows == []


@pytest.mark.compat
def test_malformed_lines_keep_their_text_and_say_why(read):
    bad = {
        "3,Bo": "does not have 4 fields",
        "4,Bo,1,2026-01-01,more": "does not have 4 fields",
        "x,Bo,1,": "id does not fit",
        "5,Bo,1.005,": "price does not fit",
        '6,Bo,"2,5",': "price does not fit",
        "7,Bo,1,2026": "day does not fit",
        '8,"B"o,1,': "has text after a closing quote",
        "9.5,Bo,,": "id does not fit",
    }
    found = read(CLEAN + "\n".join(bad), schema=SCHEMA)
    assert [row for row in found.rows if not row[-1]] == ROWS
    assert {line: reason[: len(bad[line])] for line, reason in found.reasons.items()} == bad


@pytest.mark.compat
def test_constraints_times_and_nested_values_are_strict(read):
    schema = "n INT NOT NULL, s VARCHAR(3), at TIMESTAMP, local TIMESTAMP_NTZ, box STRUCT<w: DECIMAL(8,2)>, list ARRAY<TINYINT>"
    bad = {
        ",abc,,,,": "n is null",
        "1,abcdef,,,,": "s is longer",
        "1,,2026-01-01 10:00:00.123456789,,,": "at does not fit",
        "1,,,2026-01-01 10:00:00+05:00,,": "local does not fit",
        '1,,,,"{""w"":1.005}",': "box.w does not fit",
        '1,,,,"{""w"":1,""h"":2}",': "box.h is not in the type",
        "1,,,,,[200]": "list[*] does not fit",
    }
    found = read("\n".join(["n,s,at,local,box,list", '7,abc,,,"{""w"":1.5}",[100]', *bad]), schema=schema)
    assert found.whole == [(7, "abc", None, None, (Decimal("1.5"),), [100])]
    assert {line: reason[: len(bad[line])] for line, reason in found.reasons.items()} == bad


def test_transformations_cannot_hide_a_malformed_line(read):
    steps = [{"type": "filter", "condition": "price > 100"}, {"type": "sql", "query": "SELECT id FROM _df"}]
    assert read(CLEAN + "3,Bo\n", schema=SCHEMA, steps=steps).rows == [(2, None), (3, "3,Bo")]


@pytest.mark.compat
@pytest.mark.parametrize(("suffix", "content"), [("csv", "n\n1\n"), ("json", '{"n":1}\n')])
def test_folders_are_typed_like_cells(read, suffix, content):
    files = {f"store={store}/value=2026-01-31/part.{suffix}": content for store in ("007", "7")}
    expected = [(1, "007", date(2026, 1, 31)), (1, "7", date(2026, 1, 31))]
    assert read(files, suffix=suffix).whole == expected
    assert read(files, suffix=suffix, schema="n INT, store STRING, value DATE").whole == expected


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_5000_columns_take_as_few_jobs_as_five(read, spark, suffix):
    def jobs(width):
        names = [f"c{index:04}" for index in range(width)]
        rows = [[f"{row}.5" if index % 2 else str(row) for index in range(width)] for row in range(3)]
        objects = (
            "{" + ",".join(f'"{name}":{cell}' for name, cell in zip(names, row, strict=True)) + "}" for row in rows
        )
        spark.sparkContext.setJobGroup(f"{suffix}{width}", "")
        try:
            found = read("\n".join(map(",".join, [names, *rows]) if suffix == "csv" else objects), suffix=suffix)
        finally:
            spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
        assert found.whole == [tuple(map(Decimal, row)) for row in rows]
        return len(spark.sparkContext.statusTracker().getJobIdsForGroup(f"{suffix}{width}"))

    assert jobs(5_000) <= jobs(5)

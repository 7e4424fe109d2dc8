"""JSON comes back with every key and digit, or a message names the cause."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from sparkdq_engine import SparkDQError
from tests.engine.storage.sources.text.test_csv_reader import NAMES

RECORDS = [{"id": 1, "tag": "é"}, {"id": 2, "tag": None}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def read(read):
    return lambda *contents, **options: read(*contents, suffix="json", **options)


LAYOUTS = {
    "lines": ([LINES + "\n"], {"multiLine": True}),
    "pretty": (["\ufeff" + json.dumps(RECORDS, indent=2), "[]", ""], {}),
    "an object a file": ([json.dumps(record, indent=2) for record in RECORDS], {}),
    "an array among lines": ([f"{json.dumps(RECORDS[0])}\n{json.dumps(RECORDS[1:])}\n"], {}),
    "another case": ([json.dumps(RECORDS)], {"schema": "ID bigint, tag string"}),
    "utf-16": ([LINES.encode("utf-16")], {"encoding": "UTF-16"}),
}


@pytest.mark.compat
@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(read, name):
    contents, options = LAYOUTS[name]
    assert read(*contents, **options).rows == [(1, "é", None), (2, None, None)]


GO_ON = ['{"id":2} x {"id":3}', '{"id":2},"n":0}', '{"id":2} x', '{"id":2},{"id":3}]', '[] {"id":3}', '{"n":NaN};{}']
NO_DOCUMENTS = [
    "".join(json.dumps(each, indent=1) for each in RECORDS),
    LINES.replace("\n", ""),
    json.dumps(RECORDS)[:-1],
    json.dumps(RECORDS) + "]" + json.dumps(RECORDS),
]
REFUSED = [
    *((f'{{"id":0}}\n{{"id":1}}\n{line}\n{{"id":4}}\n', "line 3 goes on") for line in GO_ON),
    *((content, "neither one valid JSON document") for content in NO_DOCUMENTS),
    ('[{"id": 1}, null]', "a record is no object"),
    ('{"qty": 1}\n{"qty": 0, "qty": 1}\n', "the key `qty` twice"),
    ('{"a": [{"qty": 1}]}\n{"a": [{"qty": 0, "qty": 1}]}\n', "the key `qty` twice"),
    ('{"id": 1}\n{"ID": 2}\n', "differ only in case"),
    ('{"a": {"id": 1, "ID": 2}}\n', "differ only in case"),
    ('{"id": 1, "": 2}\n', 'the key ""'),
    ('{"id": 1, "_raw_text": "mine"}\n', "column _raw_text"),
    (b'{"id": 1}\n' * 300 + b'{"tag": "\xe9"}\n', "encoding"),
    ("[]", "no JSON objects"),
]


@pytest.mark.compat
@pytest.mark.parametrize(("content", "words"), REFUSED, ids=range(len(REFUSED)))
def test_what_spark_would_read_in_part_is_refused(read, content, words):
    with pytest.raises(SparkDQError, match=words):
        read(content)


@pytest.mark.compat
def test_lines_that_only_look_partial_are_read(read):
    lines = [
        '{"id":1,"n":{"a":NaN}}',
        ' {"id":2,"s":"} {"} ',
        "{'id':3,'n':{}},",
        "",
        '{"id":4,"n":{}} // why',
        '{"n":{}',
    ]
    rows = read("\r\n".join(lines), allowComments=True).rows
    assert [(row[0], row[-1]) for row in rows] == [(1, None), (2, None), (3, None), (4, None), (None, '{"n":{}')]


@pytest.mark.compat
def test_a_malformed_line_keeps_its_own_text(read):
    bad = [
        '{"n": ',
        "[]",
        "[1]",
        "null",
        "7",
        '{ "n" : 1.50,  "s":"\\u00e9" }',
        '{"s": "\\ud800"}',
        '{"s": "\\udc00x"}',
    ]
    found = read("\n".join(['{"n": 1, "s": "\\ud83d\\ude00\\\\ud800\\u0000"}', *bad]), schema="n INT")
    assert (found.whole, sorted(found.reasons)) == ([(1, "😀\\ud800\0")], sorted(bad))


#: The values of one key; then its type, and what is read.
NUMBERS = {
    "doubles": (["0.30000000000000004", "1e10", "2e23", "3"], "double", [0.1 + 0.2, 1e10, 2e23, 3.0]),
    "beside_a_fraction": (["9007199254740993", "1.5"], "decimal(18,1)", [9007199254740993, Decimal("1.5")]),
    "long": (["1234567890123456.789", "1e-5"], "decimal(38,5)", [Decimal("1234567890123456.789"), Decimal("1e-5")]),
    "seventeen": (["0.12345678901234567"], "decimal(18,17)", [Decimal("0.12345678901234567")]),
    "ids": (["9007199254740993"], "bigint", [9007199254740993]),
    "vast": (["1e400", "1.5"], "string", ["1e400", "1.5"]),
    "tiny": (["1e-400"], "string", ["1e-400"]),
    "endless": (["1" * 50], "string", ["1" * 50]),
    "mixed": (["1.10", '"x"', '{"a":[1.10,1e400]}', "-0"], "string", ["1.10", "x", '{"a":[1.10,1e400]}', "-0"]),
    "or_empty": (["1", '""'], "string", ["1", ""]),
    "nested": (
        ['{"id":9007199254740993,"x":0.5,"y":[9007199254740993,0.5],"z":1.10}', '{"z":"a"}'],
        "struct<id:bigint,x:double,y:array<decimal(18,1)>,z:string>",
        [(9007199254740993, 0.5, [9007199254740993, Decimal("0.5")], "1.10"), (None, None, None, "a")],
    ),
    "only_empty": (["{}"], "string", ["{}"]),
    "holds_empty": (['{"a":1,"b":{}}'], "struct<a:bigint,b:string>", [(1, "{}")]),
    "nameless": (['{"a":1,"":2}'], "string", ['{"a":1,"":2}']),
    "list_or_empty": (["[1]", '""'], "string", ["[1]", ""]),
}


@pytest.mark.compat
@pytest.mark.parametrize("layout", ["{}", "[{}]"], ids=["lines", "document"])
def test_without_a_schema_every_digit_and_key_is_kept(read, layout):
    records = [
        f'{{"_row":{row}' + "".join(f',"{key}":{each[0][row]}' for key, each in NUMBERS.items() if each[0][row:]) + "}"
        for row in range(4)
    ]
    found = read(layout.format(("\n" if layout == "{}" else ",").join(records)))
    values = dict(zip(found.dataset.columns, zip(*found.whole, strict=True), strict=True))
    assert {key: (found.types[key], list(values[key][: len(each[0])])) for key, each in NUMBERS.items()} == {
        key: each[1:] for key, each in NUMBERS.items()
    }


@pytest.mark.compat
def test_values_are_not_bent_to_fit_the_schema(read):
    schema = (
        "n INT NOT NULL, price DECIMAL(20,2), small TINYINT, day DATE, ratio DOUBLE, name VARCHAR(4), "
        "box STRUCT<w: DECIMAL(8,2), n: INT>, list ARRAY<TINYINT>, pairs MAP<STRING, INT>"
    )
    bad = {
        '"price":"2,5"': "price does not fit",
        '"price":1.239': "price does not fit",
        '"price":1.000000000000000000001': "price does not fit",
        '"small":200': "small does not fit",
        '"day":"2026-01-31 or so"': "day does not fit",
        '"ratio":1e400': "ratio does not fit",
        '"name":"abcdef"': "name is longer",
        '"box":{"w":1.005}': "box.w does not fit",
        '"box":{"n":"minus five"}': "box.n does not fit",
        '"box":{"n":1,"h":2}': "box.h is not in the type",
        '"box":[1]': "box is not a JSON object",
        '"list":[200]': "list[*] does not fit",
        '"pairs":{"a":1.5}': "pairs[*] does not fit",
    }
    bad = {f'{{"n":0,{pair}}}': reason for pair, reason in bad.items()} | {"{}": "n is null"}
    good = (
        '{"n":1,"price":123456789012345678.25,"small":-3,"day":"2026-01-31","ratio":0.30000000000000004,"name":1.10,'
        '"box":{"W":1.5},"list":[1,null],"pairs":{"a":1,"A":2},"other":0.1234567890123456789}'
    )
    plain = (1, Decimal("123456789012345678.25"), -3, date(2026, 1, 31), 0.1 + 0.2, "1.10")
    nested = ((Decimal("1.5"), None), [1, None], {"a": 1, "A": 2}, Decimal("0.1234567890123456789"))
    for content in ("\n".join([good, *bad]), f"[{','.join([good, *bad])}]"):
        found = read(content, schema=schema)
        assert found.whole == [(*plain, *nested)]
        assert {line: reason[: len(bad[line])] for line, reason in found.reasons.items()} == bad


def test_text_that_looks_like_syntax_is_left_alone(read):
    values = ['": 1.10', "it's 1.10", "\\", "// 1.10", "/* NaN", '{"a":1.10}']
    found = read("\n".join(f'{{"a": {json.dumps(value)}, "b": 1.10}}' for value in values), schema="a STRING, b STRING")
    assert sorted(found.whole) == sorted((value, "1.10") for value in values)


def test_a_notation_is_for_strings_and_not_for_numbers(read):
    found = read('{"n":1.500}\n{"n":"1.500,5"}\n', schema="n DECIMAL(8,1)", decimal=",", thousands=".")
    assert found.whole == [(Decimal("1.5"),), (Decimal("1500.5"),)]


def test_sparks_options_for_guessing_apply(read):
    content = '{"at":"2026-01-01T10:00:00","fine":"2026-01-01T10:00:00.123456789","n":1.5}\n'
    found = read(content, inferTimestamp=True, prefersDecimal=True)
    assert found.types == {"at": "timestamp", "fine": "string", "n": "decimal(18,1)"}
    assert isinstance(found.whole[0][0], datetime)


def test_bytes_and_variants(read):
    found = read('{"b":"aGk=","v":"1"}\n{"v":{"a":1}}\n', schema="b BINARY, v VARIANT")
    assert {(each and bytes(each), variant.toJson()) for each, variant in found.whole} == {
        (b"hi", '"1"'),
        (None, '{"a":1}'),
    }


def test_a_declared_key_that_no_record_has_is_noted(read):
    found = read('{"id": 1, "tag": null}\n', schema="ID INT, tag STRING, qty INT")
    assert found.whole == [(1, None, None)]
    assert [name for name, note in found.dataset.notes.items() if note.is_absent] == ["qty"]
    assert read("[]", schema="id INT").dataset.notes == {}


@pytest.mark.compat
def test_names_stay_text(read):
    record = {name: index for index, name in enumerate([*NAMES, "_parsed", "_record", "element"])}
    found = read(json.dumps(record | {"inner": [record]}))
    row = dict(zip(found.dataset.columns, *found.whole, strict=True))
    assert row | {"inner": row["inner"][0].asDict()} == record | {"inner": record}

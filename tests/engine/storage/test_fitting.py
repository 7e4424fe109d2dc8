"""A value fits a type only if it stays the same in it."""

import json
from collections import defaultdict

import pytest

from sparkdq_engine.checks import sql
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import fit, in_types_of
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.suite import Source
from tests.engine.frames import configured

pytestmark = pytest.mark.compat
PLAIN = Notation()


class Misfit(str):
    """Words of the reason."""


NO = Misfit("x ")


def schema(spark, ddl):
    return declared_schema(Source(path="in", schema=ddl), Session(spark))


def check(spark, cases, notation):
    """Each case is SQL for a value, a type, and the result as Spark prints it or a ``Misfit``."""
    groups = defaultdict(list)
    for value, kind, expected in cases:
        groups[kind, "" if notation else value].append((value, expected))
    wrong = []
    for (kind, _), group in groups.items():
        values = spark.range(1).selectExpr(f"explode(array({', '.join(value for value, _ in group)})) AS v")
        wanted = schema(spark, f"x {kind}")[0]
        fitted = fit("v", values.schema[0].dataType, wanted, notation)
        found = values.selectExpr(f"{fitted.value} AS value", f"{fitted.misfit} AS misfit")
        if "CHAR" not in kind:
            assert found.schema[0].dataType.simpleString() == wanted.dataType.simpleString()
        rows = found.selectExpr("try_cast(value AS STRING)", "misfit").collect()
        for (value, expected), (text, misfit) in zip(group, rows, strict=True):
            refused = text is None and isinstance(expected, Misfit) and expected in (misfit or "")
            if not refused and (text, misfit) != (expected, None):
                wrong.append((value, kind, text, misfit))
    assert not wrong


def check_text(spark, cases, notation=PLAIN):
    literal = {None: "string(NULL)"}
    flat = [(literal.get(text) or sql.text(text), kind, to) for kind in cases for text, to in cases[kind].items()]
    check(spark, flat, notation)


def test_text_as_plain_types(spark):
    cases = {
        "TINYINT": {"007": "7", " -5.0 ": "-5", "200": NO, "1.5": NO, "minus five": NO, " ": None, None: None},
        "DECIMAL(8,2)": {"1.500": "1.50", "1.005": NO, "1500E-3": "1.50", "1e-3": NO, "0E-10": "0.00", "1e7": NO}
        | {"1.00000000000000000001e0": NO, "-.5e1": "-5.00", "2,5": NO, ".": NO, "1e99999999999": NO},
        "DOUBLE": {"0.1": "0.1", "1e400": NO, "1e-400": NO, "0e5": "0.0", "NaN": "NaN", "-Inf": "-Infinity", "1d": NO}
        | {"9007199254740993": NO, "9007199254740992": "9.007199254740992E15", "1e22": "1.0E22"},
        "FLOAT": {"16777217": NO, "1e39": NO, "0.1": "0.1", "20000000000": "2.0E10"},
        "BOOLEAN": {"TRUE": "true", "0": "false", "2": NO},
        "DATE": {"2026-01-31T00:00:00": "2026-01-31", "2026-01-31 10:00": NO, "2026": NO, "2026-02-30": NO},
        "INT NOT NULL": {"1": "1", "": Misfit("NOT NULL"), None: Misfit("NOT NULL")},
        "VARCHAR(3)": {"äöü": "äöü", "abc ": Misfit("longer than varchar(3)"), "": "", None: None},
        "CHAR(2) NOT NULL": {"a": "a", "abc": NO, "": "", None: NO},
    }
    check_text(spark, cases)


def test_times_are_neither_cut_nor_moved(spark):
    skipped = "2026-03-29 02:30:00"
    iso = {
        "TIMESTAMP": {"2026-01-01T10:00:00.123456000Z": "2026-01-01 11:00:00.123456", skipped: NO}
        | {"2026-01-01 10:00:00.1234567": NO, "2026-01-01": "2026-01-01 00:00:00", "12:30": NO},
        "TIMESTAMP_NTZ": {"2026-01-01T10:00:00+05:00": NO, skipped: skipped},
    }
    formatted = {
        "TIMESTAMP": {"01.01.2026 10:00:00.123456000Z": "2026-01-01 11:00:00.123456", "29.03.2026 02:30:00.0": NO}
        | {"01.01.2026 10:00:00.123456789": NO, "01.01.2026 10:00:00.5": "2026-01-01 10:00:00.5"},
        "TIMESTAMP_NTZ": {"01.01.2026 10:00:00.0+05:00": NO, "29.03.2026 02:30:00.0": skipped},
        "DATE": {"31.01.2026": "2026-01-31", "31.01.2026 10:00": NO},
        "ARRAY<DECIMAL(8,2)>": {'[1.5, "1.200,5"]': "[1.50, 1200.50]", '["1.5"]': Misfit("x[*]")},
    }
    with configured(spark, spark_sql_session_timeZone="Europe/Berlin"):
        check_text(spark, iso)
        check_text(spark, formatted, Notation(",", ".", "dd.MM.yyyy[ HH:mm]", "dd.MM.yyyy HH:mm:ss.SSSSSSSSS[XXX]"))


def test_json_text_is_as_strict_as_plain_text(spark):
    not_an_array, long = Misfit("x is not a JSON array"), "0.1234567890123456789"
    cases = {
        "ARRAY<TINYINT>": {'[1, null, "2"]': "[1, null, 2]", "[200]": Misfit("x[*] does not fit tinyint"), "[]": "[]"}
        | dict.fromkeys(["[1] [2]", "[1],[2]", "[1]]", "[1", "1", "{}", "[01]"], not_an_array)
        | {"null": None, "": None, None: None, "[[1]]": Misfit("x[*]")},
        "STRUCT<a: DECIMAL(8,2), `${b}`: STRUCT<`c.``d`: INT NOT NULL>>": {
            '{"A": 1.5, "${b}": {"c.`d": -5}}': "{1.50, {-5}}",
            '{"other": null}': "{null, null}",
            '{"a": 1.005}': Misfit("x.a does not fit"),
            '{"${b}": {"c.`d": "minus five"}}': Misfit("x.${b}.c.`d does not fit int"),
            '{"${b}": {}}': Misfit("NOT NULL"),
            '{"${b}": 1}': Misfit("x.${b} is not a JSON object"),
            '{"a": 1, "other": 2}': Misfit("x.other is not in the type"),
            '{"a": 1, "A": 2}': Misfit("twice"),
            '[{"a": 1}]': NO,
            '{"${b}": {"c.`d": tru}, "a": 1}': NO,
        },
        "MAP<STRING, STRING>": {
            '{"k1": 1.10, "\\"2": "a\\\\", "o": {"n": [1e400]}}': '{k1 -> 1.10, "2 -> a\\, o -> {"n":[1e400]}}',
            "{'a': 'b 1'}": "{a -> b 1}",
            '{"a": 1, "a": 2}': Misfit("twice"),
        },
        "MAP<INT, ARRAY<DECIMAL(38,19)>>": {f'{{"1": [{long}]}}': f"{{1 -> [{long}]}}", '{"a": []}': Misfit("a key")}
        | {'{"1": [], "01": []}': Misfit("twice"), '{"": []}': Misfit("blank")},
        "ARRAY<VARCHAR(20000)>": {json.dumps(['"' * 20_000, 1]): "[" + '"' * 20_000 + ", 1]"},
    }
    check_text(spark, cases)


def test_stored_values_must_come_back_the_same(spark):
    cases = [
        ("2D", "INT", "2"),
        ("1.5D", "INT", NO),
        ("'007'", "INT", NO),
        ("9223372036854775807", "DOUBLE", NO),
        ("1234", "VARCHAR(3)", NO),
        ("1", "TIMESTAMP", Misfit("x is int")),
        ("TIMESTAMP'2026-01-01 10:00:00'", "DATE", NO),
        ("array(1)", "BIGINT", Misfit("x is array, which does not fit bigint")),
        ("NULL", "MAP<INT, ARRAY<STRUCT<`${a}`: INT>>>", None),
        ("array(named_struct('B', 1, 'a', 2.50))", "ARRAY<STRUCT<a: DOUBLE, b: BIGINT, c: DATE>>", "[{2.5, 1, null}]"),
        ("named_struct('a', 1, 'b', 2)", "STRUCT<a: INT>", Misfit("x.b")),
        ("map(1, array(200))", "MAP<BIGINT, ARRAY<TINYINT>>", Misfit("x[*][*]")),
        ("map(1, 2)", "MAP<STRING, DOUBLE>", "{1 -> 2.0}"),
    ]
    check(spark, cases, None)


def test_a_write_stops_at_a_value_that_would_change(spark):
    rows = spark.sql("SELECT 1.50 AS a, array(1.005) AS b")
    assert in_types_of(rows, schema(spark, "A DOUBLE"), "the table").first()[0] == 1.5
    with pytest.raises(Exception, match=r"the table cannot hold a new value unchanged: b\[\*\]"):
        in_types_of(rows, schema(spark, "b ARRAY<DECIMAL(8,2)>"), "the table").collect()

"""Without a schema, a column gets a type only if no value is lost, and keeps its text beside it."""

from decimal import Decimal
from itertools import zip_longest

import pytest

#: The values of a column; then its type, whether it needs its text, and whether it is canonical.
TYPED = {
    "counts": (["1", "-20", ""], "bigint", False, True),
    "spaced": (["1", " 2"], "bigint", False, False),
    "vast": (["1", str(10**20)], "decimal(38,0)", False, True),
    "prices": (["2.50", "1200.00"], "decimal(18,2)", False, True),
    "floats": (["1.5", "2.25", "3.0"], "decimal(18,2)", False, False),
    "shortest": (["0.1", "2"], "decimal(18,1)", False, False),
    "versions": (["1.1", "1.10", "1.2"], "decimal(18,2)", True, False),
    "twice": (["3", "3.0"], "decimal(18,1)", True, False),
    "zeros": (["0.0", "-0.0"], "decimal(18,1)", False, False),
    "flags": (["true", "false"], "boolean", False, True),
    "shouted": (["TRUE", "FALSE"], "boolean", False, False),
    "days": (["2026-03-01", "2026-03-02"], "date", False, True),
    "times": (["2026-01-01 10:00:00", "2026-01-01 10:00:00.5"], "timestamp", False, True),
    "iso": (["2026-01-01T10:00:00Z"], "timestamp", False, False),
}
TEXT = {
    "zip": ["00123", "7"],
    "clock": ["12:30"],
    "power": ["1E3", "1"],
    "signed": ["+1"],
    "mixed": ["1", "x"],
    "nanos": ["2026-01-01 10:00:00.123456789"],
    "no day": ["2026-02-30"],
    "endless": ["1" * 30, "0." + "1" * 10],
    "none": [""],
}


def table(columns):
    return "\n".join(map(",".join, [columns, *zip_longest(*columns.values(), fillvalue="")]))


@pytest.mark.compat
def test_types_and_what_the_text_says_beyond_them(read):
    found = read(table({name: each[0] for name, each in TYPED.items()}))
    notes = found.dataset.notes
    assert {name: (found.types[name], note.needs_text, note.is_canonical) for name, note in notes.items()} == {
        name: each[1:] for name, each in TYPED.items()
    }
    assert {name: list(filter(None, texts)) for name, texts in found.texts.items()} == {
        name: list(filter(None, each[0])) for name, each in TYPED.items()
    }


@pytest.mark.compat
def test_what_a_type_would_change_stays_text(read):
    found = read(table(TEXT))
    assert (found.types, found.dataset.notes) == (dict.fromkeys(TEXT, "string"), {})


@pytest.mark.parametrize(
    "content", ['country,units\nA,2\nB,"2,2"', 'country,units\nA,"1,204,555"', "country;units\nA;1.200"]
)
def test_numbers_that_can_be_read_in_two_ways_stay_text(read, content):
    found = read(content)
    assert found.types == {"country": "string", "units": "string"}
    assert "decimal and thousands" in found.dataset.notes["units"].ambiguity


def test_a_notation_settles_them(read):
    found = read("a;b\n1.200;2,5\n", decimal=",", thousands=".")
    assert (found.whole, found.texts) == ([(1200, Decimal("2.5"))], {"a": ["1.200"], "b": ["2,5"]})
    assert not any(note.is_canonical for note in found.dataset.notes.values())


def test_a_late_value_decides_the_type(read):
    found = read("a,b,c\n" + "1,1,x\n" * 30_000 + "01,1.5,1\n")
    assert (len(found.whole), found.types) == (30_001, {"a": "string", "b": "decimal(18,1)", "c": "string"})


def test_a_malformed_line_has_no_say(read):
    assert read("a,b\n1,2\nx\n").types == {"a": "bigint", "b": "bigint"}


def test_inference_can_be_turned_off(read):
    assert read("a,b\n1,true\n", inferSchema=False).whole == [("1", "true")]

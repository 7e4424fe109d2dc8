"""Patterns against Java's own, and cells long enough to overflow its stack."""

import random

import pytest

from sparkdq_engine import validate
from sparkdq_engine.checks import patterns
from sparkdq_engine.checks.formats import FORMATS
from tests.engine.frames import ERROR, answers, check

MEMBERS = [
    *"[]^--az09AZ_.&/+ é",
    "a-f",
    "a-z",
    "0-4",
    "X-Z",
    "z-a",
    "&&",
    r"\d",
    r"\-",
    r"\]",
    r"\t",
    r"\p{L}",
    r"\x41",
]
ATOMS = [*"ab-&]} .^$😀", r"\w", r"\s", r"\.", r"\n", r"\b", r"\R", r"\1", r"\Qa|\E", r"\x41", "[^a]", "[a-c]", "(?i)"]
OPENINGS = ["(", "(", "(?:", "(?:", "(?=", "(?!", "(?<=", "(?>", "(?<n>", "(?i:"]
QUANTIFIERS = ["", "", "", "*", "+", "?", "*?", "*+", "{2}", "{1,3}", "{2,}"]
TEXTS = ["".join(map(chr, range(9, 127))) + "é😀\x85\u2028", "aab ab\nA-b.&] a|a|😀😀\r\nbb", "abab", "a", ""]


def random_class(chance):
    return "[" + "".join(chance.choices(MEMBERS, k=chance.randint(1, 5))) + "]"


def random_pattern(chance, depth=2):
    def piece():
        if depth and chance.random() < 0.5:
            return f"{chance.choice(OPENINGS)}{random_pattern(chance, depth - 1)}){chance.choice(QUANTIFIERS[2:])}"
        return chance.choice(ATOMS) + (chance.choice(QUANTIFIERS) if chance.random() < 0.4 else "")

    return "|".join("".join(piece() for _ in range(chance.choice([1, 1, 2]))) for _ in range(chance.randint(1, 2)))


@pytest.fixture
def java(spark):
    compile_pattern = spark._jvm.java.util.regex.Pattern.compile

    def compiled(pattern):
        try:
            return compile_pattern(pattern)
        except Exception:
            return None

    return compiled


def test_a_respelt_pattern_matches_what_the_original_matches(java):
    def behaviour(pattern):
        return (compiled := java(pattern)) and [compiled.matcher(text).replaceAll("<$0>") for text in TEXTS[:2]]

    chance = random.Random(5)
    candidates = [make(chance) for make in (random_class, random_pattern) for _ in range(2000)]
    changed = {pattern: faster for pattern in candidates if (faster := patterns.faster(pattern)) != pattern}
    assert len(changed) > 300
    assert [pattern for pattern, faster in changed.items() if behaviour(pattern) != behaviour(faster)] == []


def test_a_possessive_pattern_finds_nothing_that_the_original_misses(java):
    chance = random.Random(6)
    candidates = [f"^(?:{random_pattern(chance)})$" for _ in range(600)]
    changed = {each: strict for each in candidates if patterns.loops(each) and (strict := patterns.possessive(each))}
    assert len(changed) > 100
    for pattern, stricter in changed.items():
        assert not patterns.loops(stricter)
        if (original := java(pattern)) and (strict := java(stricter)):
            assert all(original.matcher(text).find() for text in TEXTS[2:] if strict.matcher(text).find()), pattern


@pytest.mark.parametrize(
    "pattern", ["[a-z--/]", "[--/a-z]", "[a-c-e]", r"[\d-z]", "[a-z&&[^b]]", "(?iu)[a-z]", "[z-a]"]
)
def test_a_class_that_listing_would_change_is_left(pattern):
    assert patterns.faster(pattern) == pattern


@pytest.mark.parametrize(
    "pattern", [r"^\w+$", "(ab)*", "(a|bc){1,9}", "(?:a|bc)*+", r"\(a|b\)*", "[(a|b)*]", ".{1,99}"]
)
def test_most_patterns_need_no_guard(pattern):
    assert patterns.loops(pattern) == ()


def cells(spark, *expressions):
    return spark.range(1, numPartitions=1).selectExpr(f"explode(array({', '.join(expressions)})) AS v")


@pytest.mark.compat
def test_a_long_cell_gets_a_verdict_or_its_rules_error(spark):
    rows = cells(spark, "repeat('ab ', 1700)", "repeat('ab ', 1700000)", "repeat('ab ', 1700) || '!'", "NULL")
    expected = {
        r"^(\w|\s)*$": ("fail", 1),
        r"^(.|\n)*$": ("pass", 0),
        r"^(\w+\s|!)*$": ("pass", 0),
        r"^[a-z ]+(\.[a-z]+)*$": ("fail", 1),
        "^[a-z--/ ]+$": ("fail", 1),
        r"^(\w+\s)*$": ERROR,
        r"(?x) ^ (\w | \s) * $": ERROR,
    }
    with validate(rows, [check("regex_match", "v", regex=pattern) for pattern in expected]) as run:
        assert answers(run.validation_results) == list(expected.values())
        assert "repeat the group possessively" in run.validation_results[-1].error


@pytest.mark.compat
@pytest.mark.parametrize(
    ("pattern", "unit"),
    [("(a|bc)*", "a"), ("(a+b?)*?", "ab"), ("((a|b){1,2}c?)+", "abc"), ("(?i)((((a))|b))*", "A"), ("(..)*", "aaa😀")],
)
def test_the_longest_cell_that_is_let_through_fits_the_stack(spark, pattern, unit):
    from sparkdq_engine.checks import sql

    pattern = f"^{pattern}$"
    lengths = spark.range(20, 6000, 20, numPartitions=1).selectExpr(f"repeat({sql.text(unit)}, CAST(id AS INT)) AS v")
    let_through = lengths.where(f"NOT {sql.may_overflow('v', pattern)}")
    count, matched = let_through.selectExpr("count(*)", f"count_if(v RLIKE {sql.text(pattern)})").first()
    assert 5 < count == matched < 300


@pytest.mark.compat
@pytest.mark.slow
def test_no_named_format_overflows(spark):
    rows = cells(spark, *(f"repeat('{unit}', 20000) || '@a.bc'" for unit in ("a.", "1", "1 ", "a:")))
    rules = [{"type": "invalid_count", "column": "v", "valid_format": name, "must_be": 4} for name in FORMATS]
    with validate(rows, rules) as run:
        assert [result.metric_value for result in run.validation_results] == [4] * len(FORMATS)

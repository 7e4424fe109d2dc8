"""Random rules on random rows, with the fast methods on and off, against plain Python."""

import itertools
import random
import re

import pytest

from tests.engine.frames import check, frame, run_from_files


def random_rule(chance, number):
    """A rule, and which of the rows in scope break it, in plain Python. The first three reach the fast methods."""
    name, low = chance.choice("ab"), chance.randint(-2, 2)
    high, listed, both = low + chance.randint(0, 2), chance.sample(range(-2, 3), 2), chance.choice([["a"], ["a", "s"]])

    def each(breaks):
        return lambda rows: [row for row in rows if breaks(row)]

    def known(breaks):
        return each(lambda row: row[name] is not None and breaks(row[name]))

    def grouped(names, breaks):
        return lambda rows: [
            row for row in rows if breaks(row, [other for other in rows if all(other[n] == row[n] for n in names)])
        ]

    def summed(_, group):
        values = [row[name] for row in group if row[name] is not None]
        return not values or sum(values) > high

    reaching = [
        ({"type": "unique", "column": name}, grouped(name, lambda _, group: len(group) > 1)),
        ({"type": "unique", "columns": ["a", "s"]}, grouped("as", lambda _, group: len(group) > 1)),
        (check("regex_match", "s", regex="[a-b]"), each(lambda row: row["s"] in ("", "z"))),
    ]
    return reaching[number] if number < 3 else chance.choice(
        [
            ({"type": "not_null", "columns": both}, each(lambda row: any(row[n] is None for n in both))),
            ({"type": "range", "column": name, "min": low, "max": high + 0.5}, known(lambda v: not low <= v <= high)),
            ({"type": "regex", "column": "s", "pattern": "^[a-c]"}, each(lambda r: not re.match("[a-c]", r["s"] or ""))),
            ({"type": "unique", "columns": both}, grouped(both, lambda _, group: len(group) > 1)),
            ({"type": "invalid_count", "column": name, "valid_values": listed, "must_be": 0}, known(lambda v: v not in listed)),
            (check("is_unique", columns=both), grouped(both, lambda r, g: len(g) > 1 and None not in map(r.get, both))),
            (check("is_not_in_range", name, min_limit=low, max_limit=high), known(lambda v: low <= v <= high)),
            (check("is_not_less_than", "a", limit="b"), each(lambda r: None not in (r["a"], r["b"]) and r["a"] < r["b"])),
            (check("is_not_null_and_not_empty", "s"), each(lambda row: not row["s"])),
            (check("is_aggr_not_greater_than", name, aggr_type="sum", limit=high, group_by=["s"]), grouped("s", summed)),
            (check("foreign_key", columns=[name], ref_columns=["id"], ref_df_name="r"), known(lambda v: v not in (0, 1))),
        ]
    )  # fmt: skip


@pytest.mark.parametrize("plain", [False, True], ids=["fast", "plain"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_random_rules_agree_with_plain_python(spark, tmp_path, fast_methods, seed, plain):
    chance = random.Random(seed)
    numbers, words = [None, *range(-2, 3)], [None, "", "a", "b", "z"]
    data = [
        {"id": id, "a": chance.choice(numbers), "b": chance.choice(numbers), "s": chance.choice(words)}
        for id in range(chance.randint(8, 40))
    ]
    rules, offenders = [], []
    for number in range(10):
        rule, find = random_rule(chance, number)
        filtered, warns = number > 2 and chance.random() < 0.4, chance.random() < 0.5
        rules.append(
            rule
            | {"code": str(number), "criticality": "warn" if warns else "error"}
            | ({"filter": "b >= 0"} if filtered else {})
        )
        offenders.append({row["id"] for row in find([row for row in data if not filtered or row["b"] in (0, 1, 2)])})
    rows = frame(spark, "id int, a int, b int, s string", [list(row.values()) for row in data]).repartition(
        1 + seed % 3
    )
    result, valid, invalid = run_from_files(spark, tmp_path, rows, rules, {"r": spark.range(2)}, plain=plain)
    assert [each.failed_count for each in result.validation_results] == list(map(len, offenders))
    assert fast_methods == (set() if plain else {"bitmap", "hash", "listed classes", "early write"})
    assert sorted(row[:4] for row in itertools.chain(valid, invalid)) == [tuple(row.values()) for row in data]
    errors = [(rule["code"], ids) for rule, ids in zip(rules, offenders, strict=True) if rule["criticality"] == "error"]
    expected = {row["id"]: found for row in data if (found := [code for code, ids in errors if row["id"] in ids])}
    assert {row.id: [error.code for error in row._errors] for row in invalid} == expected

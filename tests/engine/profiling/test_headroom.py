"""Bounds from one sample, held against the next sample from the same source, over many seeds."""

import random
from collections import Counter
from statistics import fmean

import pytest

from sparkdq_engine.profiling.headroom import number_bounds, percent_limit
from sparkdq_engine.profiling.model import ColumnProfile

SOURCES = {
    "uniform": lambda chance: chance.uniform(10, 20),
    "normal": lambda chance: chance.gauss(0, 1),
    "normal that ends near zero": lambda chance: chance.gauss(13, 4),
    "exponential": lambda chance: chance.expovariate(0.01),
    "lognormal": lambda chance: chance.lognormvariate(3, 1.5),
    "pareto": lambda chance: chance.paretovariate(2),
    "losses": lambda chance: -chance.lognormvariate(0, 1),
    "mostly zero": lambda chance: int(chance.expovariate(2)),
}


def column_of(values, name="x"):
    mean, counts = fmean(values), Counter(values)
    return ColumnProfile(
        name,
        "any",
        "integer" if isinstance(values[0], int) else "fraction",
        present=len(values),
        distinct=len(counts),
        lowest=str(min(values)),
        highest=str(max(values)),
        mean=mean,
        stddev=fmean((value - mean) ** 2 for value in values) ** 0.5,
    )


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("source", SOURCES)
def test_the_next_sample_is_nearly_always_within_bounds(source, rows):
    chance = random.Random(f"{source}/{rows}")
    days = [[SOURCES[source](chance) for _ in range(rows)] for _ in range(201)]
    bounds = [number_bounds(column_of(today)) for today in days[:-1]]
    alarms = sum(min(day) < each["min"] or max(day) > each["max"] for each, day in zip(bounds, days[1:], strict=True))
    assert alarms <= 4


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("price", [10.0, 15.0, 20.0] * 20, {"min": 0, "max": 30}),
        ("price", [10.0, 20.0], {}),
        ("shopId", [1, 2, 3] * 20, {"min": 0}),
        ("hour", [0, 1] * 20, {"min": 0}),
        ("ticket", list(range(5000, 5100)), {"min": 0}),
        ("offset_to_utc", [-3] * 40, {}),
        ("huge", [-1.7e150, 1.7e150] * 20, {}),
    ],
)
def test_only_bounds_with_grounds_are_given(name, values, expected):
    assert number_bounds(column_of(values, name)) == expected


@pytest.mark.parametrize("share", [0.002, 0.03, 0.5])
@pytest.mark.parametrize("rows", [50, 1000])
def test_a_share_of_rows_stays_under_its_limit(share, rows):
    chance = random.Random(0)
    counts = [sum(chance.random() < share for _ in range(rows)) for _ in range(200)]
    pairs = [(today, tomorrow) for today, tomorrow in zip(counts, reversed(counts), strict=True) if today]
    assert all(100 * tomorrow / rows < percent_limit(today, rows) for today, tomorrow in pairs)
    assert percent_limit(round(share * 10**6), 10**6) <= 200 * share + 1

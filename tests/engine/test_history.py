"""Which earlier runs count."""

import random
from datetime import timedelta

from sparkdq_engine.checks.rows import Drift
from sparkdq_engine.history import StoredRun, batches_for_drift, earlier_runs, in_order, last_metrics
from tests.engine.reporting.runs import START, rows_of, rule, run


def measured(day, code="a", metric=None, *others, **fields):
    return run(day, rule(code, metric_text=str(day if metric is None else metric)), *others, **fields)


def metrics(*runs, before=99, **drift):
    rows = rows_of(*runs)
    random.Random(0).shuffle(rows)
    return last_metrics(earlier_runs(rows, "orders", "today", START + timedelta(days=before)), "a", Drift(**drift))


def test_a_rule_is_compared_with_its_own_last_runs():
    assert metrics(*(measured(day, code) for day, code in enumerate("aabbbbb")), last_runs=3) == [0, 1]
    assert metrics(*(measured(day, code) for day, code in enumerate("aababbab")), last_runs=3) == [1, 3, 6]
    assert metrics(measured(0), measured(1, metric="NaN"), measured(2), last_runs=2) == [0, 2]


def test_ties_on_as_of_go_to_the_latest_validated():
    runs = [
        measured(0, metric=hour, run_id=f"r{hour * 7 % 10}", validated_at=START + timedelta(hours=hour))
        for hour in range(10)
    ]
    assert metrics(*runs, last_runs=3) == [7, 8, 9]


def test_what_is_left_out():
    runs = [
        measured(0),
        measured(1),
        measured(2, "a", 2, rule("b", "fail")),
        measured(3, metric=-1),
        measured(3, validated_at=START + timedelta(days=50)),
        measured(4, name="customers"),
        measured(5, run_id="today"),
        measured(6),
        measured(7),
    ]
    assert metrics(*runs, before=6, since=START + timedelta(days=1)) == [1, 3]


def batches(rule_sets, as_of=lambda number: number, **fields):
    runs = [
        StoredRun(str(number), START + timedelta(as_of(number)), START + timedelta(number), "pass", rule_set, **fields)
        for number, rule_set in enumerate(rule_sets)
    ]
    return [[int(each.run_id) for each in batch] for batch in batches_for_drift(in_order(runs), [Drift(last_runs=2)])]


def test_only_the_last_runs_of_each_set_of_rules_are_ever_read():
    assert batches("a" * 3000 + "b" * 2000) == [[4998, 4999], [2998, 2999]]
    assert batches("a" * 3000, as_of=lambda _: 0) == [[2998, 2999]]


def test_runs_of_which_less_is_known_are_read_in_growing_batches_and_ties_together():
    assert [len(batch) for batch in batches([None] * 100)] == [2, 16, 82]
    assert batches([None] * 10, as_of=lambda number: number // 5, is_timed=False)[0] == [5, 6, 7, 8, 9]

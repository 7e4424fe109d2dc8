"""Rules share their queries."""

import uuid

import pytest

from sparkdq_engine import validate
from sparkdq_engine.checks.assessment import Aggregate, Count
from sparkdq_engine.execution import scans
from sparkdq_engine.execution.helpers import Lookup, Needs
from tests.engine.frames import answers, check, configured


def count_jobs(spark, work):
    group = uuid.uuid4().hex
    with configured(spark, spark_sql_adaptive_enabled="false"):
        spark.sparkContext.setJobGroup(group, "")
        try:
            work()
        finally:
            spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    return len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))


@pytest.mark.compat
def test_simple_rules_share_one_scan_and_equal_keys_share_another(spark):
    rows = spark.range(100).selectExpr(*(f"id + {index} AS c{index}" for index in range(5)))
    simple = [
        {"type": kind, "column": name, **keys}
        for name in rows.columns
        for kind, keys in [("not_null", {}), ("range", {"min": 3}), ("regex", {"pattern": "1"}), ("avg", {"warn": 0})]
    ]
    keyed = [{"type": "unique", "column": "c0"}, {"type": "duplicate_count", "column": "C0", "must_be": 0}]
    assert count_jobs(spark, lambda: validate(rows, simple)) == 1
    assert count_jobs(spark, lambda: validate(rows, simple + keyed)) == 2
    assert count_jobs(spark, lambda: validate(rows, [*simple, *keyed, {"type": "unique", "column": "c1"}])) == 3


@pytest.mark.compat
def test_rules_with_the_same_groups_share_one_shuffle(spark):
    rows = spark.range(100).selectExpr("id", "id % 4 AS shop", "nullif(id % 10, 0) AS qty")
    rules = [
        {"type": "row_count", "must_be": 25, "group_by": "shop"},
        {"type": "missing_percent", "column": "qty", "must_be": "< 20%", "group_by": "SHOP"},
        {"type": "avg", "column": "qty", "must_be": "<= 5", "group_by": "shop"},
        {"type": "max", "column": "id", "must_be": "< 1", "group_by": "shop", "filter": "id < 2"},
        check("is_aggr_not_greater_than", "id", aggr_type="sum", limit=1250, group_by=["shop"]),
    ]
    assert [each.failed_groups for each in validate(rows, rules).validation_results] == [0, 2, 0, 1, 1]
    assert count_jobs(spark, lambda: validate(rows, rules)) == count_jobs(spark, lambda: validate(rows, rules[:1])) == 2
    flagging = [
        check("is_aggr_not_less_than", "id", aggr_type="min", limit=least, group_by=["shop"]) for least in (1, 2, 3)
    ]
    invalid = validate(rows, flagging).invalid
    assert invalid._jdf.queryExecution().optimizedPlan().toString().count("Aggregate") == 1
    assert sorted({(row.shop, len(row._errors)) for row in invalid.collect()}) == [(0, 3), (1, 2), (2, 1)]


def test_a_scan_of_constants_alone_gives_one_row(spark):
    assert answers(validate(spark.range(0), [check("is_aggr_equal", "*", limit="1 - 1")]).validation_results) == [
        ("pass", 0)
    ]


def test_wide_suites_are_cut_into_scans_of_one_type_and_joins_are_scanned_apart():
    types = {f"c{index}": "int" if index % 2 else "double" for index in range(80)}
    wanted = {Count(f"{name} IS NULL"): Needs(frozenset([name])) for name in types}
    joined, constant = Count("found"), Aggregate("1")
    planned = scans.plan_scans(wanted | {joined: Needs(helpers=(Lookup(None, []),)), constant: Needs()}, types)
    assert [len(scan) for scan in planned] == [20, 20, 20, 20, 1, 1]
    assert [{types[name] for each in scan for name in wanted[each].columns} for scan in planned[:4]] == [
        {"double"}
    ] * 2 + [{"int"}] * 2
    assert planned[4:] == [[constant], [joined]]

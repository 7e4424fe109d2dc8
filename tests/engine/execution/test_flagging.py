"""Plans stay small, however many rules and columns there are."""

import random

import pytest
from pyspark.sql import functions as F

from sparkdq_engine import run_suite, validate
from tests.engine.frames import answers, check, column, configured, run_from_files


@pytest.mark.slow
def test_a_thousand_rules_on_a_thousand_columns(spark):
    rows = spark.range(1200).selectExpr(*(f"nullif(id, {index}) AS c{index}" for index in range(1000)))
    with validate(rows, [{"type": "not_null", "column": name} for name in rows.columns]) as run:
        assert answers(run.validation_results) == [("fail", 1)] * 1000
        reasons = run.invalid.selectExpr("coalesce(c0, 0) AS id", "_errors.code AS codes").collect()
    assert {row.id: row.codes for row in reasons} == {index: [f"not_null(c{index})"] for index in range(1000)}


def plan_size(rows):
    """Every expression is printed in full, and Spark works out the constraints that it would derive."""
    plan = rows._jdf.queryExecution().optimizedPlan()
    return len(plan.toString()) + len(plan.constraints().toString())


@pytest.mark.compat
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_two_rules_on_each_of_many_columns_with_both_sinks(spark, tmp_path, format):
    rows = spark.range(2).selectExpr(*(f"IF(id = 0, 'x', 'y') AS c{index}" for index in range(76)))
    rows.coalesce(1).write.format(format).option("header", True).save(str(tmp_path / "in"))
    rules = [{"type": "regex", "column": "c0", "pattern": "x"}]
    for name in rows.columns:
        rules += [
            {"type": "not_null", "column": name},
            {"type": "invalid_count", "column": name, "valid_values": ["x", "y"], "must_be": 0},
        ]
    sinks = {name: str(tmp_path / name) for name in ("valid", "invalid")}
    run_suite(rules, spark, input=str(tmp_path / "in"), format=format, on_failure="warn", **sinks)
    assert [column(spark.read.parquet(path), "c75") for path in sinks.values()] == [["x"], ["y"]]
    # The caller's own queries run with Spark's own settings.
    with validate(rows.toDF(*rows.columns), rules) as run:
        renamed = run.valid.toDF(*(name.upper() for name in rows.columns))
        assert renamed.join(run.invalid.toDF(*run.invalid.columns), renamed["C1"] != F.lit("z")).count() == 1


@pytest.mark.slow
def test_two_thousand_rules_with_a_quarantine(spark, tmp_path):
    spark.range(1000).selectExpr(*(f"id AS c{index}" for index in range(50))).write.parquet(str(tmp_path / "in"))
    rules = [{"type": "range", "column": f"c{index % 50}", "min": index // 50} for index in range(2000)]
    result = run_suite(rules, spark, input=str(tmp_path / "in"), invalid=str(tmp_path / "invalid"), on_failure="warn")
    assert [each.failed_count for each in result.validation_results] == [index // 50 for index in range(2000)]
    reasons = spark.read.parquet(str(tmp_path / "invalid")).selectExpr("c0", "size(_errors)").collect()
    assert dict(reasons) == {value: 50 * (39 - value) for value in range(39)}


def random_rule(chance, names):
    name, other = chance.choice(names), chance.choice(names)
    number, threshold = chance.randint(0, 9), {"must_be": f"< {chance.randint(1, 9)}"}
    cheap = [
        {"type": "not_null", "columns": [name, other]},
        {"type": "range", "column": name, "min": number},
        {"type": "regex", "column": name, "pattern": f"^[0-{number}]"},
        {"type": "invalid_count", "column": name, "valid_values": [number, 1, 2], **threshold},
        {"type": "missing_percent", "column": name, **threshold},
        {"type": chance.choice(["min", "avg", "sum", "stddev"]), "column": name, **threshold},
        {"type": "max", "column": name, "group_by": names[0], **threshold},
        {"type": "schema", "required_columns": [name]},
        check("is_not_less_than", name, limit=other),
        check("is_in_list", name, allowed=[number, 3]),
        check("sql_expression", expression=f"{name} + {other} > {number}"),
        check("is_aggr_not_less_than", name, aggr_type="max", limit=number, group_by=[names[0]]),
        check("is_aggr_equal", name, limit=number),
    ]
    joining = [
        {"type": "unique", "column": name},
        check("foreign_key", columns=[name], ref_columns=["id"], ref_df_name="known"),
        check("has_no_outliers", name),
        check("sql_query", query=f"SELECT id, {name} > 8 AS condition FROM {{{{ input_view }}}}", merge_columns=["id"]),
    ]
    rule = chance.choice(joining if chance.random() < 0.03 else cheap)
    scope = {"filter": f"{other} > {number}"} if chance.random() < 0.15 else {}
    return rule | scope | {"criticality": "warn" if chance.random() < 0.8 else "error"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_plan_grows_with_the_rules_and_columns_and_not_with_their_combinations(spark, tmp_path, seed):
    chance = random.Random(seed)
    names = [f"c{index}" for index in range(chance.randint(3, 90))]
    rules = [random_rule(chance, names) for _ in range(chance.randint(100 * seed + 20, 100 * seed + 100))]
    rows = spark.range(30).selectExpr(
        "id", *(f"nullif(pmod(hash(id, {index}), 40), 39) AS {name}" for index, name in enumerate(names))
    )
    known = {"known": spark.range(35)}
    result, valid, invalid = run_from_files(spark, tmp_path, rows, rules, known)
    assert not [each.error for each in result.validation_results if each.error]
    assert sorted(row.id for row in valid + invalid) == list(range(30))
    with validate(spark.read.parquet(str(tmp_path / "input")).toDF(*rows.columns), rules, known) as run:
        assert run.validation_results == result.validation_results
        with configured(spark, spark_sql_debug_maxToStringFields="100000"):
            for side in (run.valid, run.invalid):
                assert plan_size(side) < 5_000 + 1_500 * len(rules) + 1_000 * len(names)

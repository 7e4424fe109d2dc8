"""``validate`` gives the rows that it judged, and leaves the session as it found it."""

import pytest
from pyspark.sql import functions as F

from sparkdq_engine import SparkDQError, validate
from sparkdq_engine.execution import facts
from sparkdq_engine.spark.stability import Stability
from tests.engine.frames import answers, check, column, configured, frame


@pytest.mark.compat
@pytest.mark.parametrize("where", ["input", "rule"])
def test_the_split_agrees_with_the_counts_when_values_are_random(spark, where):
    # Unlike rand(), this has no seed, so each reading differs.
    coin = "CAST(reflect('java.lang.Math', 'random') AS DOUBLE)"
    rows = spark.range(2000).selectExpr("id", f"{coin if where == 'input' else 0} AS coin")
    rule = check("sql_expression", expression=f"{'coin' if where == 'input' else coin} < 0.5")
    with validate(rows, [rule]) as run:
        valid, invalid = column(run.valid, "id"), column(run.invalid, "id")
        assert sorted(valid + invalid) == list(range(2000))
        assert len(invalid) == run.validation_results[0].failed_count


@pytest.mark.compat
def test_the_session_is_left_as_it_was_found(spark):
    mine = spark.range(5).cache()
    mine.count()

    def state():
        cached = spark.sparkContext._jsc.getPersistentRDDs().size()
        return sorted(map(tuple, spark.sql("SET").collect())), spark.catalog.listTables(), cached, mine.storageLevel

    before = state()
    rules = [
        {"type": "sql", "query": "SELECT count(*) > 0 FROM _validation_df"},
        {"type": "unique", "column": "id", "filter": "rand() < 2"},
    ]
    for rows in (mine, mine.withColumn("noise", F.rand())):
        with validate(rows, {"rules": rules, "tolerance": 1}) as run:
            assert run.valid.count() == 5
        assert state() == before
    mine.unpersist()


def test_results_do_not_depend_on_the_machines_zone(spark, monkeypatch):
    import time

    rules = [
        {"type": "max", "column": "at", "must_be": "= 2026-07-01T00:00"},
        {"type": "freshness", "column": "day", "must_be": "= 0s"},
    ]
    with monkeypatch.context() as patch, configured(spark, spark_sql_session_timeZone="Asia/Tokyo"):
        patch.setenv("TZ", "America/Lima")
        time.tzset()
        rows = frame(spark, "at timestamp, day date", [["2026-07-01 00:00:00", "2026-07-01"]])
        results = validate(rows, rules, now="2026-06-30T15:00:00").validation_results
    time.tzset()
    assert [(each.severity, each.metric_value) for each in results] == [
        ("pass", "2026-06-30T15:00:00+00:00"),
        ("pass", 0),
    ]


@pytest.mark.parametrize("value", ["x' OR '1'='1", "a\\", '${env:HOME} "{{ input_view }}"', "n", "upper(name)"])
def test_a_variable_stays_a_value(spark, value):
    rules = [
        check("sql_expression", expression="name = '{{ v }}'"),
        check("is_equal_to", "name", value="{{ v }}"),
        check("is_in_list", "name", allowed=["{{ v }}"]),
        check("sql_query", query="SELECT n, name != '{{ v }}' condition FROM {{ input_view }}", merge_columns=["n"]),
        check("sql_expression", expression="n-{{ minus }} = 2"),
    ]
    rows = frame(spark, "n int, name string", [[1, value], [2, "OTHER"]])
    run = validate(rows, rules, variables={"v": value, "minus": -1})
    assert answers(run.validation_results) == [("fail", 1)] * 5
    assert column(run.valid, "n") == [1]


def test_results_show_environment_variables_unexpanded(spark, monkeypatch):
    monkeypatch.setenv("PIN", "canary-81")
    rules = [
        check("is_equal_to", "a", value="{{ env.PIN }}", rule={"filter": "a != '{{ env.PIN }}'"}),
        check("sql_expression", expression="gone = '{{ env.PIN }}' +", rule={"criticality": "warn"}),
    ]
    run = validate(frame(spark, "a string", ["x"]), rules)
    shown = repr([run.validation_results, run.invalid.collect()])
    assert "{{ env.PIN }}" in shown
    assert "canary-81" not in shown


def test_a_table_that_others_commit_to_gives_no_rows_that_its_verdict_is_not_about(spark, monkeypatch):
    # No lake format runs on this Spark, so a plain table that is appended to stands in for one.
    monkeypatch.setattr(facts, "stability_of", lambda *_: Stability.LIVE)
    spark.range(3).write.saveAsTable("live")
    rules = [{"type": "unique", "column": "id"}]
    with validate(spark.table("live"), rules) as early, validate(spark.table("live"), rules) as late:
        assert column(early.valid, "id") == [0, 1, 2]
        early.close()
        spark.range(1).write.insertInto("live")
        with pytest.raises(SparkDQError, match="the table has changed"):
            _ = late.valid
    spark.sql("DROP TABLE live")

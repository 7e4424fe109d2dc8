"""How rules are run: the number of scans, the faster methods, errors, and the caller's session."""

import itertools
import random
import re
import uuid

import pytest
from pyspark.sql import functions as F

from sparkdq_engine import UntrustedSplitError, validate
from sparkdq_engine.checks import patterns
from sparkdq_engine.execution import keys
from sparkdq_engine.spark.plans import Stability
from tests.engine.frames import ERROR, answers, check, column, configured, frame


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


@pytest.mark.parametrize(
    "key",
    [
        ["IF(id % 997 = 0, id + 1, id) - 1500"],
        ["CAST(id DIV IF(id < 30, 3, 1) AS SMALLINT)"],
        ["IF(id % 500 = 0, NULL, 9223372036854775807 - id)"],
        ["-9223372036854775808 + id"],
        ["xxhash64(IF(id % 1000 = 1, id - 1, id))"],
        ["IF(id < 3, NULL, concat('k', IF(id = 9, 10, id)))"],
        ["concat('k', id % 7)"],
        ["IF(id = 5, NULL, id DIV 4)", "CAST(IF(id < 8, 0, id % 4) AS TINYINT)"],
        ["IF(id = 1, NULL, IF(id = 2, 'x', string(id)))", "IF(id = 1, 'x', NULL)"],
        ["id DIV 2"],
        ["IF(id IN (11, 12), 10, id)"],
        ["IF(id IN (11, 75), id - 1, id)"],
        ["IF(id IN (11, 12, 13), 10, id)"],
        ["string(IF(id IN (7, 9), id - 1, id))", "IF(id = 9, 1D, 0D)", "IF(id = 7, -0.0D, 0D)"],
        ["string(IF(id = 7, 6, id))", "'a'", "'b'", "'c'", "id < 7"],
        ["'a'", "'b'", "'c'", "'d'", "string(IF(id = 7, 6, id))"],
    ],
)
def test_faster_key_methods_give_the_plain_answer(spark, monkeypatch, key):
    monkeypatch.setattr(keys, "MANY_ROWS", 100)
    monkeypatch.setattr(keys, "MOST_SUSPECTS", 5)
    names = [f"k{index}" for index in range(len(key))]
    rows = spark.range(3000, numPartitions=3).selectExpr("id", *map("{} AS {}".format, key, names))
    groups = {}
    for row in rows.collect():
        groups.setdefault(row[1:], []).append(row.id)
    repeated = sorted(id for ids in groups.values() if len(ids) > 1 for id in ids)
    rules = [{"type": "unique", "columns": names}, {"type": "distinct_count", "columns": names, "must_be": "> 0"}]
    with validate(rows, rules) as run:
        unique, distinct = run.validation_results
        assert (unique.failed_count, distinct.metric_value) == (len(repeated), len(groups))
        assert sorted(column(run.invalid, "id")) == repeated


def test_respelt_patterns_match_what_the_originals_match(spark):
    chance, pieces = random.Random(5), [*"[[]]^-az09AZ_.&|*(", "a-f", "0-4", "X-Z", r"\d", r"\-", r"\]", "(?i)", ")"]
    candidates = ("[" + "".join(chance.choices(pieces, k=chance.randint(1, 5))) + "]" for _ in range(3000))
    changed = {pattern: faster for pattern in candidates if (faster := patterns.faster(pattern)) != pattern}
    java = spark._jvm.java.util.regex.Pattern
    alphabet = "".join(map(chr, range(32, 127)))

    def behaviour(pattern):
        try:
            return java.compile(pattern).matcher(alphabet).replaceAll("§")
        except Exception:
            return "invalid"

    assert len(changed) > 200
    assert [pattern for pattern, faster in changed.items() if behaviour(pattern) != behaviour(faster)] == []


@pytest.mark.slow
def test_a_thousand_rules_on_a_thousand_columns(spark):
    rows = spark.range(1200).selectExpr(*(f"nullif(id, {index}) AS c{index}" for index in range(1000)))
    with validate(rows, [{"type": "not_null", "column": name} for name in rows.columns]) as run:
        assert answers(run.validation_results) == [("fail", 1)] * 1000
        reasons = run.invalid.selectExpr("coalesce(c0, 0) AS id", "_errors.code AS codes").collect()
    assert {row.id: row.codes for row in reasons} == {index: [f"not_null(c{index})"] for index in range(1000)}


@pytest.mark.compat
@pytest.mark.parametrize("block", [{}, {"tolerance": 1}], ids=["counted", "marked"])
def test_an_error_names_its_cause_without_the_value_and_spoils_the_split(spark, block):
    rules = [check("sql_expression", expression="CAST(card AS INT) > 0"), {"type": "not_null", "column": "card"}]
    with configured(spark, spark_sql_ansi_enabled="true"):
        run = validate(
            frame(spark, "card string", ["FATAL: secret java.io.IOException: secret", "1"]).repartition(2),
            {"rules": rules, **block},
        )
        assert answers(run.validation_results) == [ERROR, ("pass", 0)]
        assert "CAST_INVALID_INPUT" in run.validation_results[0].error
        assert "secret" not in repr(run.validation_results)
        with pytest.raises(UntrustedSplitError, match="sql_expression"):
            _ = run.valid
        assert run.annotated.where("_errors IS NULL").count() == 0


def test_a_warning_that_cannot_be_evaluated_leaves_the_split_standing(spark):
    run = validate(frame(spark, "n int", [1]), [{"type": "not_null", "column": "gone", "criticality": "warn"}])
    assert (run.severity, run.valid.count()) == ("warn", 1)


@pytest.mark.compat
def test_unreadable_data_is_a_crash_and_no_rules_error(spark, tmp_path):
    spark.range(10).write.parquet(str(tmp_path / "in"))
    stored = spark.read.parquet(str(tmp_path / "in"))
    next((tmp_path / "in").glob("*.parquet")).write_bytes(b"cut short")
    throwing = spark.range(3).selectExpr("IF(id = 2, raise_error('bad transformation'), id) AS id")
    for rows in (stored, throwing):
        with pytest.raises(Exception, match=r"FAILED_READ_FILE|awaitResult|\.parquet|bad transformation"):
            validate(rows, [{"type": "range", "column": "id", "min": 0}])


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


def random_rule(chance):
    """A rule, and which of the rows in scope break it, in plain Python."""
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

    return chance.choice(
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


@pytest.mark.parametrize("seed", range(8))
def test_random_rules_agree_with_plain_python(spark, seed):
    chance = random.Random(seed)
    numbers, words = [None, *range(-2, 3)], [None, "", "a", "b", "z"]
    data = [
        {"id": id, "a": chance.choice(numbers), "b": chance.choice(numbers), "s": chance.choice(words)}
        for id in range(chance.randint(0, 14))
    ]
    rules, offenders = [], []
    for number in range(7):
        rule, find = random_rule(chance)
        filtered, warns = chance.random() < 0.4, chance.random() < 0.5
        rules.append(
            rule
            | {"code": str(number), "criticality": "warn" if warns else "error"}
            | ({"filter": "b >= 0"} if filtered else {})
        )
        offenders.append({row["id"] for row in find([row for row in data if not filtered or row["b"] in (0, 1, 2)])})
    rows = frame(spark, "id int, a int, b int, s string", [list(row.values()) for row in data]).repartition(
        1 + seed % 3
    )
    with validate(rows, rules, {"r": spark.range(2)}) as run:
        assert [result.failed_count for result in run.validation_results] == list(map(len, offenders))
        valid, invalid = run.valid.collect(), run.invalid.collect()
    assert sorted(row[:4] for row in itertools.chain(valid, invalid)) == [tuple(row.values()) for row in data]
    errors = [(rule["code"], ids) for rule, ids in zip(rules, offenders, strict=True) if rule["criticality"] == "error"]
    expected = {row["id"]: found for row in data if (found := [code for code, ids in errors if row["id"] in ids])}
    assert {row.id: [error.code for error in row._errors] for row in invalid} == expected


def test_a_table_that_others_commit_to_is_split_in_one_version(spark, monkeypatch):
    # No lake format runs on this Spark, so a plain table that is appended to stands in for one.
    monkeypatch.setattr("sparkdq_engine.api.run.stability_of", lambda _: Stability.LIVE)
    spark.range(3).write.saveAsTable("live")
    with validate(spark.table("live"), [{"type": "unique", "column": "id"}]) as run:
        spark.range(1).write.insertInto("live")
        assert (run.severity, column(run.valid, "id"), column(run.invalid, "id")) == ("pass", [1, 2], [0, 0])
    spark.sql("DROP TABLE live")

"""Users' SQL: what is accepted, and that it means in Spark what it says."""

import random

import pytest

from sparkdq_engine import is_sql_query_safe, validate
from sparkdq_engine.checks import user_sql
from sparkdq_engine.checks.sql_lexer import tokens
from tests.engine.frames import ERROR, answers, check, configured, frame


@pytest.mark.parametrize(
    "query",
    [
        "/* a /* nested */ drop */ (select `update`, ';' FROM t);",
        "WITH a AS (SELECT 1) SELECT count(*) delete FROM a",
        "WITH RECURSIVE a(n) AS (SELECT 1), `b c` (SELECT 2) (SELECT * FROM a)",
        "(WITH a AS (SELECT 1) SELECT * FROM a); -- done",
        "SELECT /*+ BROADCAST(t) */ r'\\' FROM t",
        "FROM t SELECT a",
    ],
)
def test_a_query_is_safe(query):
    assert is_sql_query_safe(query)


@pytest.mark.parametrize(
    "query",
    [
        "-- SELECT\nDROP TABLE t",
        "SELECT 1; DROP TABLE t",
        "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
        "WITH a AS (SELECT 1) DELETE FROM t",
        "WITH x AS (SELECT 1) UPDATE t AS a SET c = 1",
        "WITH x AS (SELECT 1) UPDATE `t` a SET c = (SELECT 1)",
        "WITH x AS (SELECT 1) MERGE WITH SCHEMA EVOLUTION INTO t USING x ON true WHEN MATCHED THEN DELETE",
        "WITH select AS (SELECT 1) DELETE FROM t",
        "FROM a INSERT OVERWRITE t SELECT *",
        "FROM a INSERT/**/INTO t SELECT *",
        "SELECT 1) AS a, (SELECT 2",
        "SELECT /*+ a('*/') */ 1; DROP TABLE t --'",
        "SELECT 1 /* open",
        "SELECT /*+ a */*; DROP TABLE t --*/",
        "SELECT $$'$$; DROP TABLE t --'",
        "",
    ],
)
def test_anything_else_is_not(query):
    assert not is_sql_query_safe(query)


PIECES = [*"''\"\"``\\\\\n\r ;()rRx1.+-*/$é", "--", "/*", "*/", "/*+", "''", "\\'", "r'", "1.", "1e1", "a"]


def disagreements(spark, seed, count):
    """Texts whose semicolons, brackets and comments we see otherwise than Spark's own lexer."""
    jvm, chance = spark._jvm, random.Random(seed)
    parser = "org.apache.spark.sql.catalyst.parser"
    lexer, upper = getattr(jvm, f"{parser}.SqlBaseLexer"), getattr(jvm, f"{parser}.UpperCaseCharStream")
    streams = getattr(jvm, "org.antlr.v4.runtime.CharStreams")
    for _ in range(count):
        text = "".join(chance.choices(PIECES, k=chance.randint(2, 12)))
        if user_sql._is_closed(text.replace(";", " ")):
            found = str(lexer(upper(streams.fromString(text))).getAllTokens().toString())
            theirs = sum(found.count(f"='{mark}',<") for mark in ";()")
            if theirs != sum(
                token.text.count(mark) for token in tokens(text) if token.type == "code" for mark in ";()"
            ):
                yield text


@pytest.mark.compat
def test_the_lexer_agrees_with_sparks(spark):
    assert list(disagreements(spark, seed=1, count=3000)) == []


def holds(spark, rows, expressions, **variables):
    rules = [check("sql_expression", expression=each, allow_nulls=False) for each in expressions]
    with validate(rows, rules, variables=variables) as run:
        return [result.error or result.severity for result in run.validation_results]


@pytest.mark.compat
@pytest.mark.parametrize("escaped", ["false", "true"])
def test_a_value_stays_a_value_under_either_parser_setting(spark, escaped):
    value = "O'Brien \"\\ ${env:HOME} \\' OR true --"
    rows = frame(spark, "v string", [value])
    expressions = ["v = '{{ v }}'", 'v = "{{ v }}"', "'<' || v = '<' '{{ v }}'", "v IN('{{ v }}')", "v <> '{{ v }}'"]
    with configured(spark, spark_sql_parser_escapedStringLiterals=escaped):
        assert holds(spark, rows, [*expressions, "length('${x}') = 4"], v=value) == [*["pass"] * 4, "fail", "pass"]


@pytest.mark.compat
def test_spark_expands_nothing(spark):
    rows = spark.sql("SELECT 1, 2, named_struct('a$' '{b}', 3)").toDF("price ${usd}", "price ", "box")
    expressions = [
        "length(r'${2}') = 4",
        "'$$' RLIKE r'^\\${2}$'",
        "`price ${usd}` = 1 -- ${env:HOME}",
        "box.`a${b}` = 3",
        "coalesce(box).`a${b}` = 3",
    ]
    assert holds(spark, rows, expressions) == ["pass"] * 5
    with pytest.raises(ValueError, match=r"write \{\{ name \}\}"):
        user_sql.expression("a = ${env:HOME}")


@pytest.mark.compat
def test_a_regex_in_a_query_cannot_overflow_the_stack(spark):
    uses = [
        r"v RLIKE '^(\\w|\\s)*$'",
        r"NOT(t.v) NOT REGEXP r'^(\w|\s)*$'",
        "lower (array(v)[0]) rlike '^(a|b)*$'",
        "true AND (v) RLIKE '^(a|b)*$'",
        "regexp_like(trim(v), '^(a|b)' '*$')",
        "regexp_extract(regexp_replace(v, '(x|yz)+', ''), '(a|b)*', 0) = v",
    ]
    rules = [{"type": "sql", "query": f"SELECT every({use}) FROM _validation_df t"} for use in uses]
    for length, answer in ((10, ("pass", 0)), (50_000, ERROR)):
        with validate(
            spark.range(1, numPartitions=1).selectExpr(f"repeat('a', CAST(id AS INT) + {length}) AS v"), rules
        ) as run:
            assert answers(run.validation_results) == [answer] * len(uses), run.validation_results
            assert all("too long" in each.error for each in run.validation_results if each.error)

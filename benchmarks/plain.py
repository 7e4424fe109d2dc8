"""The right answers, by the plainest Spark queries and with no tool involved."""

from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from benchmarks.rules import AGGREGATES, REFERENCE, REFERENCE_KEY, Counting, Rule

Truth = dict[Counting, float]
"""One rule's answer under each way of counting."""


def count_duplicates(table: DataFrame, rule: Rule) -> Truth:
    repeated = table.groupBy(*rule.columns).count().where("count > 1")
    keys, copies = repeated.agg(F.count("*"), F.coalesce(F.sum("count"), F.lit(0))).collect()[0]
    return {Counting.USUAL: copies, Counting.REPEATED_KEYS: keys, Counting.SURPLUS_ROWS: copies - keys}


def count_orphans(table: DataFrame, rule: Rule, references: dict[str, DataFrame]) -> Truth:
    known = references[REFERENCE].select(F.col(REFERENCE_KEY).alias(rule.column))
    return {Counting.USUAL: table.dropna(subset=[rule.column]).join(known, rule.column, "left_anti").count()}


def with_matches(table: DataFrame, rule: Rule, references: dict[str, DataFrame]) -> DataFrame:
    """For tools with no foreign-key check: the rows that have a key, with a null `REFERENCE_KEY` on the orphans."""
    return table.dropna(subset=[rule.column]).join(
        references[REFERENCE], F.col(rule.column) == F.col(REFERENCE_KEY), "left"
    )


def count_invalid_rows(table: DataFrame, rules: tuple[Rule, ...]) -> int:
    return table.select(reduce(or_, map(_violation, rules)).alias("invalid")).where("invalid").count()


def measure(table: DataFrame, rules: tuple[Rule, ...], references: dict[str, DataFrame]) -> dict[str, Truth]:
    truths: dict[str, Truth] = {}
    scanned: dict[tuple[str, Counting], Column] = {}
    for rule in rules:
        if rule.kind == "unique":
            truths[rule.code] = count_duplicates(table, rule)
        elif rule.kind == "foreign_key":
            truths[rule.code] = count_orphans(table, rule, references)
        else:
            scanned |= {(rule.code, counting): total for counting, total in _totals(rule).items()}
    if scanned:
        for (code, counting), value in zip(scanned, table.agg(*scanned.values()).collect()[0], strict=True):
            truths.setdefault(code, {})[counting] = float(value)
    return truths


def _totals(rule: Rule) -> dict[Counting, Column]:
    if rule.kind == "row_count":
        return {Counting.USUAL: F.count("*")}
    if rule.kind in AGGREGATES:
        return {Counting.USUAL: F.expr(f"{rule.kind}({rule.column})")}
    broken, missing = _violation(rule), F.isnull(rule.column)
    if rule.kind == "regex":
        return {Counting.USUAL: F.count_if(broken), Counting.NULLS_PASS: F.count_if(broken & ~missing)}
    return {Counting.USUAL: F.count_if(broken), Counting.NULLS_FAIL: F.count_if(broken | missing)}


def _violation(rule: Rule) -> Column:
    value = F.col(rule.column)
    match rule.kind:
        case "not_null":
            return value.isNull()
        case "range":
            return ~value.between(*rule.arguments)
        case "list":
            return ~value.isin(*rule.arguments)
        case "regex":
            return value.isNull() | ~value.rlike(*rule.arguments)
        case "unique":
            return F.count("*").over(Window.partitionBy(*rule.columns)) > 1
    raise ValueError(f"{rule.kind} does not point at rows")

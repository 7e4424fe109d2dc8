"""cuallee: one check. Counts are read from its rules, which spares it collecting its summary frame."""

from cuallee import Check
from pyspark.sql import DataFrame, SparkSession

from benchmarks.plain import with_matches
from benchmarks.rules import AGGREGATES, REFERENCE_KEY, Answers, Rule
from benchmarks.workloads import Workload


def run(spark: SparkSession, workload: Workload) -> Answers:
    table = workload.data.read(spark)
    answers = _validate(table, [rule for rule in workload.rules if rule.kind != "foreign_key"])
    for rule in workload.rules:
        if rule.kind == "foreign_key":
            answers |= _validate(with_matches(table, rule, workload.references(spark)), [rule])
    return answers


def _validate(table: DataFrame, rules: list[Rule]) -> Answers:
    check = Check()
    added = [rule for rule in rules if rule.kind != "row_count"]
    for rule in added:
        _add(check, rule)
    check.validate(table)
    answers: Answers = {rule.code: check.rows for rule in rules if rule.kind == "row_count"}
    for rule, outcome in zip(added, check.rules, strict=True):
        answers[rule.code] = None if rule.kind in AGGREGATES else outcome.violations
    return answers


def _add(check: Check, rule: Rule) -> None:
    match rule.kind:
        case "not_null":
            check.is_complete(rule.column)
        case "foreign_key":
            check.is_complete(REFERENCE_KEY)
        case "range":
            check.is_between(rule.column, rule.arguments)
        case "list":
            check.is_contained_in(rule.column, rule.arguments)
        case "regex":
            # Faster than `has_pattern`, which extracts the match.
            check.satisfies(rule.column, f"{rule.column} RLIKE r'{rule.arguments[0]}'")
        case "unique" if len(rule.columns) == 1:
            check.is_unique(rule.column)
        case "unique":
            check.are_unique(rule.columns)
        case _:
            aggregates = {"min": check.has_min, "max": check.has_max, "avg": check.has_mean, "sum": check.has_sum}
            aggregates[rule.kind](rule.column, rule.arguments[0])

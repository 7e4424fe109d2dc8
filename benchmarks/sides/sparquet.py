"""Sparquet: every rule in one call, which lets it share a scan."""

from typing import Any

from pyspark.sql import SparkSession
from sparquet_cola import CheckResult, Cola

from benchmarks.rules import REFERENCE, REFERENCE_KEY, Answers, Rule
from benchmarks.sides.type_form import answer, to_type_form
from benchmarks.workloads import Workload


def run(spark: SparkSession, workload: Workload) -> Answers:
    table = workload.data.read(spark)
    for name, reference in workload.references(spark).items():
        reference.createOrReplaceTempView(name)
    rules = [_translate(rule) for rule in workload.rules]
    results = Cola().run(table, rules)
    if workload.splits_rows:
        split = Cola().split(table, rules, annotate="dq_codes")
        _write_report(spark, results, str(workload.sink("sparquet", "report")))
        split.valid.write.parquet(str(workload.sink("sparquet", "valid")), mode="overwrite")
        split.invalid.write.parquet(str(workload.sink("sparquet", "invalid")), mode="overwrite")
    return {
        rule.code: answer(rule, result.failed_count, result.metric_value)
        for rule, result in zip(workload.rules, results, strict=True)
    }


def _translate(rule: Rule) -> dict[str, Any]:
    if rule.kind == "list":
        # Without `metric`, its split leaves this rule's rows among the valid ones.
        return to_type_form(rule) | {"metric": "invalid_count"}
    if rule.kind != "foreign_key":
        return to_type_form(rule)
    orphans = f"_validation_df ANTI JOIN {REFERENCE} ON {rule.column} = {REFERENCE_KEY}"
    return {"type": "sql", "failed_rows": f"SELECT {rule.column} FROM {orphans} WHERE {rule.column} IS NOT NULL"}


def _write_report(spark: SparkSession, results: list[CheckResult], path: str) -> None:
    # As VALUES, so that Sparquet is not charged for starting Python workers.
    rows = ", ".join(f"({result.rule_type!r}, {result.passed}, {result.failed_count})" for result in results)
    report = spark.sql(f"SELECT * FROM VALUES {rows} AS report(rule_type, passed, failed_count)")
    report.coalesce(1).write.parquet(path, mode="overwrite")

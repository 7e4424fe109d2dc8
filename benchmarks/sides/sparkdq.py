"""The engine, through its public API."""

from typing import Any

from pyspark.sql import SparkSession

from benchmarks.rules import REFERENCE, REFERENCE_KEY, Answers, Rule
from benchmarks.sides.type_form import answer, to_type_form
from benchmarks.workloads import Workload


def run(spark: SparkSession, workload: Workload) -> Answers:
    from sparkdq_engine import run_suite, validate

    if workload.splits_rows:
        results = run_suite(to_suite(workload), spark).validation_results
    else:
        rules = [translate(rule) for rule in workload.rules]
        with validate(workload.data.read(spark), rules, references=workload.references(spark)) as validation:
            results = validation.validation_results
    return to_answers(workload, {result.code: (result.failed_count, result.metric_value) for result in results})


def to_suite(workload: Workload) -> dict[str, Any]:
    validations: dict[str, Any] = {"on_failure": "warn", "rules": [translate(rule) for rule in workload.rules]}
    if workload.splits_rows:
        report, valid, invalid = (
            {"path": str(workload.sink("sparkdq", name)), "mode": "overwrite"}
            for name in ("report", "valid", "invalid")
        )
        validations |= {"report": report, "outputs": {"valid": valid, "invalid": invalid}}
    return {"name": workload.name, "input": str(workload.data.path), "validations": validations}


def to_answers(workload: Workload, count_and_metric: dict[str, tuple[int, Any]]) -> Answers:
    return {rule.code: answer(rule, *count_and_metric[rule.code]) for rule in workload.rules}


def translate(rule: Rule) -> dict[str, Any]:
    if rule.kind != "foreign_key":
        return to_type_form(rule)
    arguments = {"columns": list(rule.columns), "ref_columns": [REFERENCE_KEY], "ref_df_name": REFERENCE}
    return {"code": rule.code, "check": {"function": "foreign_key", "arguments": arguments}}

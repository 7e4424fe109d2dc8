"""Great Expectations: one suite, with no samples of unexpected values and without caching the input."""

from typing import Any

import great_expectations as gx
from great_expectations import expectations
from great_expectations.data_context.types.base import ProgressBarsConfig
from pyspark.sql import DataFrame, SparkSession

from benchmarks.plain import with_matches
from benchmarks.rules import REFERENCE_KEY, Answers, Rule
from benchmarks.workloads import Workload

_AGGREGATES = {
    "min": expectations.ExpectColumnMinToBeBetween,
    "max": expectations.ExpectColumnMaxToBeBetween,
    "avg": expectations.ExpectColumnMeanToBeBetween,
    "sum": expectations.ExpectColumnSumToBeBetween,
}


def run(spark: SparkSession, workload: Workload) -> Answers:
    table = workload.data.read(spark)
    answers = _validate(table, [rule for rule in workload.rules if rule.kind != "foreign_key"])
    for rule in workload.rules:
        if rule.kind == "foreign_key":
            answers |= _validate(with_matches(table, rule, workload.references(spark)), [rule])
    return answers


def _validate(table: DataFrame, rules: list[Rule]) -> Answers:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_spark("spark", persist=False).add_dataframe_asset("checked")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": table})
    suite = gx.ExpectationSuite("benchmark", [_translate(rule) for rule in rules])
    outcome = batch.validate(suite, result_format={"result_format": "BASIC", "partial_unexpected_count": 0})
    return {
        each.expectation_config.meta["code"]: each.result.get("unexpected_count", each.result.get("observed_value"))
        for each in outcome.results
    }


def _translate(rule: Rule) -> expectations.Expectation:
    meta = {"code": rule.code}
    bounds: dict[str, Any] = dict(zip(("min_value", "max_value"), rule.arguments, strict=False))
    match rule.kind:
        case "not_null":
            return expectations.ExpectColumnValuesToNotBeNull(column=rule.column, meta=meta)
        case "foreign_key":
            return expectations.ExpectColumnValuesToNotBeNull(column=REFERENCE_KEY, meta=meta)
        case "range":
            return expectations.ExpectColumnValuesToBeBetween(column=rule.column, meta=meta, **bounds)
        case "list":
            return expectations.ExpectColumnValuesToBeInSet(column=rule.column, value_set=rule.arguments, meta=meta)
        case "regex":
            return expectations.ExpectColumnValuesToMatchRegex(column=rule.column, regex=rule.arguments[0], meta=meta)
        case "unique" if len(rule.columns) == 1:
            return expectations.ExpectColumnValuesToBeUnique(column=rule.column, meta=meta)
        case "unique":
            return expectations.ExpectCompoundColumnsToBeUnique(column_list=list(rule.columns), meta=meta)
        case "row_count":
            return expectations.ExpectTableRowCountToBeBetween(meta=meta, **bounds)
    return _AGGREGATES[rule.kind](column=rule.column, meta=meta, **bounds)

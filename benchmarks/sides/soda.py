"""Soda Core: one scan, with failed-row samples off."""

import json
from typing import Any

from pyspark.sql import SparkSession
from soda.scan import Scan

from benchmarks.rules import REFERENCE, REFERENCE_KEY, Answers, Rule
from benchmarks.workloads import Workload


def run(spark: SparkSession, workload: Workload) -> Answers:
    for name, table in {"checked": workload.data.read(spark), **workload.references(spark)}.items():
        table.createOrReplaceTempView(name)
    scan = Scan()
    scan.disable_telemetry()
    scan.set_data_source_name("spark_df")
    scan.add_spark_session(spark)
    scan.add_sodacl_yaml_str(json.dumps({"checks for checked": [_translate(rule) for rule in workload.rules]}))
    scan.execute()
    scan.assert_no_error_logs()
    return {check["name"]: check["diagnostics"]["value"] for check in scan.get_scan_results()["checks"]}


def _translate(rule: Rule) -> dict[str, Any]:
    columns = ", ".join(rule.columns)
    counted = {"name": rule.code, "samples limit": 0}
    invalid = f"invalid_count({columns}) = 0"
    match rule.kind:
        case "not_null":
            return {f"missing_count({columns}) = 0": counted}
        case "range":
            return {invalid: counted | {"valid min": rule.arguments[0], "valid max": rule.arguments[1]}}
        case "list":
            return {invalid: counted | {"valid values": rule.arguments}}
        case "regex":
            return {invalid: counted | {"valid regex": rule.arguments[0]}}
        case "unique":
            return {f"duplicate_count({columns}) = 0": counted}
        case "foreign_key":
            return {f"values in ({columns}) must exist in {REFERENCE} ({REFERENCE_KEY})": counted}
    metric = f"{rule.kind}({columns})" if columns else rule.kind
    return {"{} between {} and {}".format(metric, *rule.arguments): {"name": rule.code}}

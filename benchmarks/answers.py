"""Holds each side's answers against those of plain Spark."""

import hashlib
import json
import math
from pathlib import Path

import pyarrow.parquet
from pyspark.sql import SparkSession

from benchmarks import plain
from benchmarks.paths import DATA
from benchmarks.rules import Answers, Counting
from benchmarks.sides import Side
from benchmarks.workloads import Workload


def truth_file(workload: Workload) -> Path:
    recipe = repr(workload) + Path(plain.__file__).read_text()
    return DATA / f"{workload.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}.json"


def record_truth(spark: SparkSession, workload: Workload) -> None:
    table = workload.data.read(spark)
    truth: dict[str, object] = {"rules": plain.measure(table, workload.rules, workload.references(spark))}
    if workload.splits_rows:
        invalid = plain.count_invalid_rows(table, workload.rules)
        truth["sinks"] = {"valid": workload.data.rows - invalid, "invalid": invalid}
    truth_file(workload).write_text(json.dumps(truth))


def find_disagreements(workload: Workload, side: Side, answers: Answers) -> list[str]:
    truth = json.loads(truth_file(workload).read_text())
    compared = {
        f"rows in {sink}": (_count_rows(workload.sink(side.name, sink)), rows)
        for sink, rows in truth.get("sinks", {}).items()
    }
    for rule in workload.rules:
        counting = side.counting.get(rule.kind, Counting.USUAL)
        if counting is not Counting.VERDICT_ONLY:
            compared[rule.code] = (answers.get(rule.code), truth["rules"][rule.code][counting.value])
    return [
        f"{what} is {given}, not {right}"
        for what, (given, right) in compared.items()
        # The slack is for the last digits of a floating-point mean; it is far below one row in any count.
        if given is None or not math.isclose(float(given), right, rel_tol=1e-12)
    ]


def _count_rows(folder: Path) -> int:
    return sum(pyarrow.parquet.read_metadata(file).num_rows for file in folder.rglob("*.parquet"))

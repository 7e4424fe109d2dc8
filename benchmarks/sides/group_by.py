"""Key checks as one would write them with no tool."""

from pyspark.sql import SparkSession

from benchmarks import plain
from benchmarks.rules import Answers, Counting
from benchmarks.workloads import Workload


def run(spark: SparkSession, workload: Workload) -> Answers:
    truths = plain.measure(workload.data.read(spark), workload.rules, workload.references(spark))
    return {code: truth[Counting.USUAL] for code, truth in truths.items()}

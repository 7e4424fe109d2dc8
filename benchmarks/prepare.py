"""Makes the named workloads' data and right answers, in a process of its own that leaves no JVM behind."""

import sys

from benchmarks.answers import record_truth, truth_file
from benchmarks.session import start_spark
from benchmarks.workloads import WORKLOADS, Workload


def is_prepared(workload: Workload) -> bool:
    return truth_file(workload).exists() and all(dataset.exists for dataset in workload.datasets)


def prepare(workload: Workload) -> None:
    spark = start_spark()
    for dataset in workload.datasets:
        dataset.make(spark)
    record_truth(spark, workload)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        prepare(WORKLOADS[name])

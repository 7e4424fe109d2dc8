"""Runs inside a side's environment: reads workload names, a line each, and replies with a line of JSON."""

import importlib
import json
import os
import sys

from benchmarks.session import start_spark
from benchmarks.workloads import WORKLOADS

RELEASE_MEMORY = "release-memory"


def serve(side: str) -> None:
    # The JVM and the tools print too, so the replies keep the real stdout to themselves.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tool = importlib.import_module(f"benchmarks.sides.{side}")
    spark = start_spark()
    for request in map(str.strip, sys.stdin):
        reply = spark._jvm.System.gc() if request == RELEASE_MEMORY else tool.run(spark, WORKLOADS[request])
        print(json.dumps(reply, default=float), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])

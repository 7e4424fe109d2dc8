"""Shows that a long run is alive. A short one prints only its summary."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

INTERVAL_SECONDS = 10.0


class _Steps(logging.Handler):
    current = "Reading"

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.INFO:
            print(record.getMessage(), file=sys.stderr, flush=True)
        else:
            self.current = record.getMessage()


def _tasks(spark: SparkSession) -> str:
    # Spark Connect has no tracker, and the JVM may be going away.
    with suppress(Exception):
        tracker = spark.sparkContext.statusTracker()
        stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
        if total := sum(stage.numTasks for stage in stages):
            return f" ({sum(stage.numCompletedTasks for stage in stages):,} of {total:,} tasks)"
    return ""


@contextmanager
def showing_progress(spark: SparkSession) -> Iterator[None]:
    log, steps, done, started = logging.getLogger("sparkdq"), _Steps(), threading.Event(), time.monotonic()

    def report() -> None:
        while not done.wait(INTERVAL_SECONDS):
            print(f"[{time.monotonic() - started:4.0f}s] {steps.current}{_tasks(spark)}", file=sys.stderr, flush=True)

    log.setLevel(logging.INFO)
    log.addHandler(steps)
    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        log.removeHandler(steps)

"""The caches and views that a run makes in its caller's session, and the threads that it works in."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from enum import Enum
from typing import Any, TypeVar

from pyspark import inheritable_thread_target
from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.execution.settings import tuning

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: While one query is planned on the driver, the others keep the executors busy.
_QUERIES_AT_ONCE = 3


class Stability(Enum):
    """What reading a frame again gives."""

    STABLE = "the same rows, cheaply"
    COSTLY = "the same rows, for the price of parsing all of them"
    LIVE = "the same rows, unless another job commits to the table meanwhile"
    VOLATILE = "perhaps other rows"


def is_remote(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


def unique(frame: DataFrame) -> DataFrame:
    """The same rows under a plan of their own, so that uncaching them cannot uncache a frame of the caller's."""
    return frame.where(f"'{uuid.uuid4().hex}' IS NOT NULL")


class Workspace:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self._for_speed = ExitStack()
        self._for_results = ExitStack()

    def cache(self, frame: DataFrame, *, essential: bool = False) -> None:
        """Keeps a ``unique`` frame's rows from their first reading on."""
        # Compressing takes about as long as all the rest, and the cache is read only a few times.
        with tuning(self.spark, "spark.sql.inMemoryColumnarStorage.compressed", "false"):
            frame.persist()
        (self._for_results if essential else self._for_speed).callback(frame.unpersist)

    def pin(self, frame: DataFrame, *, essential: bool = True) -> None:
        """Reads a ``unique`` frame now, so that every later query sees these very rows."""
        self.cache(frame, essential=essential)
        frame.count()

    def view(self, frame: DataFrame) -> str:
        name = f"_sparkdq_view_{uuid.uuid4().hex}"
        unique(frame).createTempView(name)
        # A local session resolves a view at once, and Spark Connect at every action.
        stack = self._for_results if is_remote(self.spark) else self._for_speed
        stack.callback(self.spark.catalog.dropTempView, name)
        return name

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Does the work for a few items at a time, under the caller's job group and tags."""
        if len(items) < 2:
            return [work(item) for item in items]
        inherit: Any = inheritable_thread_target
        if is_remote(self.spark) or self.spark.version >= "4":
            inherit = inherit(self.spark)
        pool, interrupted = ThreadPoolExecutor(_QUERIES_AT_ONCE), False
        try:
            return [future.result() for future in [pool.submit(inherit(work), item) for item in items]]
        except (KeyboardInterrupt, SystemExit):
            interrupted = True
            raise
        finally:
            # After an error the others are waited for, so that nothing still writes while the caller cleans up.
            pool.shutdown(wait=not interrupted, cancel_futures=True)

    def trim(self) -> None:
        """Releases what only made the run faster. Its frames still give the same rows."""
        self._for_speed.close()

    def close(self) -> None:
        self.trim()
        self._for_results.close()

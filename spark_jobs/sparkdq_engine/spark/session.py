"""A caller's Spark session for the length of one run: what it can do, and what the run must give back."""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar

from pyspark import inheritable_thread_target
from pyspark.errors import ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, DataType

from sparkdq_engine.checks import user_sql
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.files import FileSystem
from sparkdq_engine.spark.frames import own_plan

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: While one query is planned on the driver, the others keep the executors busy.
_QUERIES_AT_ONCE = 3

_settings_lock = threading.Lock()
#: For each SparkSession and setting: the user's own value, then those of the blocks that are open. Several runs can
#: share a session in threads, and end in any order.
_settings: dict[tuple[int, str], list[str | None]] = {}


class Session:
    """Code asks this what is possible, and never which kind of Spark it runs on. Closing it releases the run's
    caches and views, and leaves the ``SparkSession`` as it was found."""

    def __init__(self, spark: SparkSession, *, plain: bool = False) -> None:
        self.spark = spark
        #: Whether the user has turned the fast methods off.
        self.plain = plain
        #: Whether the driver's JVM can be called, which reaching files, plans and JDBC connections takes.
        self.has_jvm = ".connect." not in type(spark).__module__
        self._for_speed = ExitStack()
        self._for_results = ExitStack()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def java_class(self, name: str) -> Any:
        """Found in one call to the JVM, where attribute access takes one for each package."""
        return getattr(self.spark._jvm, name)

    def files(self, path: str) -> FileSystem:
        if not self.has_jvm:
            raise StorageError(f"{path}: files cannot be reached over Spark Connect")
        return FileSystem(self.spark, path)

    def parse_ddl(self, ddl: str) -> DataType:
        """A type or a list of columns, with its ``NOT NULL`` and ``VARCHAR(n)``. Names in it stay text."""
        if not self.has_jvm:
            remote: Any = self.spark
            with self.setting("spark.sql.variable.substitute", "false") if "${" in ddl else nullcontext():
                parsed: DataType = remote.client._analyze(method="ddl_parse", ddl_string=ddl).parsed
                return parsed
        from_ddl = self.java_class("org.apache.spark.sql.types.DataType").fromDDL
        try:
            described = from_ddl(ddl).json()
        except ParseException:
            if ":" not in ddl:
                raise
            # PySpark also takes "id: int, name: string".
            described = from_ddl(f"struct<{ddl}>").json()
        return ArrayType.fromJson({"elementType": json.loads(described), "containsNull": True}).elementType

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        """A session setting for the length of a block, for what Spark offers no option for."""
        conf, key = self.spark.conf, (id(self.spark), name)
        with _settings_lock:
            values = _settings.get(key) or [conf.get(name, None)]
            conf.set(name, value)
            _settings[key] = [*values, value]
        try:
            yield
        finally:
            with _settings_lock:
                users_own, *others = _settings.pop(key)
                del others[max(place for place, each in enumerate(others) if each == value)]
                if others:
                    _settings[key] = [users_own, *others]
                if (restored := others[-1] if others else users_own) is None:
                    conf.unset(name)
                else:
                    conf.set(name, restored)

    @contextmanager
    def default(self, name: str, value: str) -> Iterator[None]:
        """A setting that gives way to the user's own."""
        with _settings_lock:
            users_own, *_ = _settings.get((id(self.spark), name)) or [self.spark.conf.get(name, None)]
        with self.setting(name, value) if users_own is None else nullcontext():
            yield

    def without_constraint_propagation(self) -> AbstractContextManager[None]:
        """Spark derives a constraint for every combination of renamed columns, which never ends on a wide table."""
        return self.default("spark.sql.constraintPropagation.enabled", "false")

    def with_standard_timestamps(self) -> AbstractContextManager[None]:
        """Spark writes Parquet's deprecated INT96 by default, in which pandas reads the year 9999 as 1816."""
        return self.default("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")

    def stop_skipping_by_statistics(self) -> None:
        """Until ``trim``. With wrong statistics, a filter such as ``IS NULL`` skips the very rows that it is after."""
        for format in ("parquet", "orc"):
            self._for_speed.enter_context(self.default(f"spark.sql.{format}.filterPushdown", "false"))

    def cache(self, frame: DataFrame, *, essential: bool = False) -> None:
        """Keeps the rows of an ``own_plan`` frame from their first reading on, for frames built on it earlier too.

        :param essential: the results depend on it, so ``trim`` keeps it.
        """
        # Compressing takes about as long as all the rest, and the cache is read only a few times.
        with self.default("spark.sql.inMemoryColumnarStorage.compressed", "false"):
            frame.persist()
        (self._for_results if essential else self._for_speed).callback(frame.unpersist)

    def cached(self, frame: DataFrame, *, essential: bool = False) -> DataFrame:
        """The same rows, kept from their first reading on."""
        self.cache(frame := own_plan(frame), essential=essential)
        return frame

    def pinned(self, frame: DataFrame, *, essential: bool = True) -> DataFrame:
        """The same rows, read now, so that every later query sees these very rows."""
        frame = self.cached(frame, essential=essential)
        frame.count()
        return frame

    def query(self, query: str, views: Mapping[str, DataFrame]) -> DataFrame:
        """A user's query, in which each view is known by its name and as ``{{ name }}``."""
        names = {name: self._view(frame) for name, frame in views.items()}
        statement = user_sql.subquery(user_sql.with_views(query, names))
        if plain := [name for name in names if name not in user_sql.view_names(query)]:
            statement = f"WITH {', '.join(f'{name} AS (SELECT * FROM {names[name]})' for name in plain)} {statement}"
        return self.spark.sql(statement)

    def _view(self, frame: DataFrame) -> str:
        name = f"_sparkdq_view_{uuid.uuid4().hex}"
        own_plan(frame).createTempView(name)
        # A local session resolves a view at once, and Spark Connect at every action.
        (self._for_speed if self.has_jvm else self._for_results).callback(self.spark.catalog.dropTempView, name)
        return name

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Does the work for a few items at a time, under the caller's job group and tags."""
        if len(items) < 2:
            return [work(item) for item in items]
        inherit: Any = inheritable_thread_target
        if not self.has_jvm or self.spark.version >= "4":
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

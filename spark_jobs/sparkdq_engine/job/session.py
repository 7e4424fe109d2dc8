"""Starts the job's own Spark session. Its defaults give way to any setting of the user's."""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkdq_engine.errors import SetupError
from sparkdq_engine.launch.run_size import is_small
from sparkdq_engine.suite import Suite

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_EVERYWHERE = {
    # Results must not depend on the machine's zone, or on the Spark version's date parser.
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    # The JVM's environment holds secrets, which ${env:NAME} would bring into any SQL text.
    "spark.sql.variable.substitute": "false",
}
_LOCAL = {
    # The executor is the driver too, so a task's stack overflow must fail only that task.
    "spark.executor.killOnFatalError.depth": "0",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    # Spark's 4 MB spreads small files over far more tasks than one machine has cores for.
    "spark.sql.files.openCostInBytes": "256k",
}
_SMALL_AND_LOCAL = {"spark.sql.shuffle.partitions": "1", "spark.sql.adaptive.enabled": "false"}
#: PySpark imports these if they are installed, which takes longer than a small run's queries.
_UNUSED_IMPORTS = ("pandas", "pyarrow", "numpy", "grpc")


def is_submitted() -> bool:
    """Whether spark-submit started this process, and a JVM is waiting for it."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def prefer_compiled_pyspark() -> None:
    """spark-submit puts PySpark's zip first, to be compiled on every run. A pip install has it compiled."""
    home = Path(os.environ.get("SPARK_HOME", "."))
    if home.name == "pyspark" and str(home.parent) in sys.path:
        sys.path[:] = [entry for entry in sys.path if entry != str(home / "python" / "lib" / "pyspark.zip")]


@contextmanager
def _without_imports(names: tuple[str, ...]) -> Iterator[None]:
    hidden = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _uses_catalog(suite: Suite | None) -> bool:
    if suite is None:
        return True
    return bool(suite.incomplete or suite.reference_tables) or any(
        each.table and each.format != "jdbc" for each in suite.places
    )


def _start(suite: Suite | None, conf: Mapping[str, str]) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    try:
        SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(list(conf.items())))
    except Exception:
        raise SetupError("Spark's JVM did not start; it needs Java 17 or later, and its own message is above") from None
    given, jvm = SparkConf(), SparkContext._jvm
    defaults = dict(_EVERYWHERE)
    if not given.contains("spark.log.level"):
        # Spark logs the cell values that its exceptions quote.
        utils = getattr(jvm, "org.apache.spark.util.Utils")
        # Spark sets its log up anew on first use, which would undo the level.
        getattr(getattr(jvm, "org.apache.spark.util.Utils$"), "MODULE$").initializeLogIfNecessary(False, True)
        utils.setLogLevel(getattr(jvm, "org.apache.logging.log4j.Level").OFF)
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j"):
            logging.getLogger(name).disabled = True
    if given.get("spark.master", "local").startswith("local"):
        defaults |= _LOCAL | (_SMALL_AND_LOCAL if is_small(suite) else {})
    if _uses_catalog(suite) and _has_hive(jvm):
        defaults["spark.sql.catalogImplementation"] = "hive"
    builder = SparkSession.builder
    for name, value in defaults.items():
        builder = builder if given.contains(name) else builder.config(name, value)
    return builder.getOrCreate()


def _has_hive(jvm: Any) -> bool:
    return bool(getattr(jvm, "org.apache.spark.util.Utils").classIsLoadable("org.apache.hadoop.hive.conf.HiveConf"))


def _warm_up(spark: SparkSession) -> None:
    """Runs a tiny query while the input is being opened, so that the JVM has loaded its classes for the real ones."""
    with suppress(Exception):
        spark.range(2, numPartitions=2).groupBy("id").count().selectExpr("max(count)").collect()


def _connect(remote: str, conf: Mapping[str, str]) -> SparkSession:
    from pyspark.sql import SparkSession

    if not remote.startswith("sc://"):
        raise SetupError("--remote takes a Spark Connect URL, such as sc://localhost:15002")
    spark = SparkSession.builder.remote(remote).config(map=dict(conf)).getOrCreate()
    # The client's default is to try for ten minutes.
    if policies := getattr(spark.client, "get_retry_policies", None):
        for policy in policies():
            policy.max_retries = 5
    return spark


@contextmanager
def session(suite: Suite | None, remote: str | None, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    """:param conf: Spark settings for a process that spark-submit did not start."""
    with ExitStack() as stack:
        if remote:
            spark = _connect(remote, conf)
        else:
            if not is_submitted():
                from sparkdq_engine.launch.local import local_spark

                local = stack.enter_context(local_spark(suite, conf))
                os.environ.update(local.env)
                conf = local.conf
            with _without_imports(_UNUSED_IMPORTS):
                spark = _start(suite, conf)
        # A local JVM stops its context as it exits, and sooner than PySpark would.
        if remote or not str(spark.sparkContext.master).startswith("local"):
            stack.callback(spark.stop)
        else:
            threading.Thread(target=_warm_up, args=[spark], daemon=True).start()
        try:
            yield spark
        except SystemExit:
            # Python waits for its threads, and they for their queries.
            with suppress(Exception):
                spark.sparkContext.cancelAllJobs()
            raise

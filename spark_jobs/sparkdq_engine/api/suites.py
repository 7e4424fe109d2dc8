"""``run_suite``: all that the job does, in the caller's session."""

from __future__ import annotations

import os
from dataclasses import replace
from datetime import date
from typing import Any

from pyspark.sql import SparkSession

from sparkdq_engine.errors import BlockedError
from sparkdq_engine.options import RunOptions
from sparkdq_engine.pipeline.run import prepare
from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import RunResult
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.documents import fetched
from sparkdq_engine.storage.rule_store import read_rule_table
from sparkdq_engine.suite import Overrides, Suite, load_suite
from sparkdq_engine.suite.documents import SuiteSource


def run_suite(
    suite: SuiteSource,
    spark: SparkSession,
    *,
    now: str | date | None = None,
    as_of: str | date | None = None,
    run_id: str | None = None,
    html: str | os.PathLike[str] | None = None,
    plain: bool = False,
    **overrides: Any,
) -> RunResult:
    """Reads, validates and writes. Raises ``BlockedError``, which carries the result, when the run is blocked.

    :param suite: a path, a URI or a dict.
    :param plain: turn every fast method off.
    :param overrides: ``input``, ``format``, ``options``, ``references``, ``report``, ``valid``, ``invalid``,
        ``on_failure``, ``select`` and ``variables``. ``input`` may also be a DataFrame.
    """
    # Before Spark 4, a DataFrame of Spark Connect is a class of its own.
    frame = overrides.pop("input") if hasattr(overrides.get("input"), "sparkSession") else None
    loaded = load_with_spark(spark, suite, Overrides(**overrides))
    options = RunOptions(now=now, as_of=as_of, run_id=run_id, html=os.fspath(html) if html else None, plain=plain)
    result = prepare(spark, loaded if frame is None else replace(loaded, input=None)).run(options, frame)
    if result.status == "blocked":
        raise BlockedError(summary_text(result, limit=20), result)
    return result


def load_with_spark(spark: SparkSession, suite: SuiteSource, overrides: Overrides) -> Suite:
    """Also a suite at a URI, and one whose rules are in a table."""
    return load_suite(fetched(Session(spark), suite), overrides, read_table=lambda name: read_rule_table(spark, name))

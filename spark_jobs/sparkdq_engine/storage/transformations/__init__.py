"""The few steps that can come before the rules or before a sink.

A step sees only the data's own columns. The hidden ones that hold a file's text, and the notes on them, follow each
column that the step merely copies.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.dataset import Dataset, ambiguity_in
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.transformations.malformed import followed
from sparkdq_engine.storage.transformations.queries import queried
from sparkdq_engine.storage.transformations.steps import Rows, apply, columns_named, stepped
from sparkdq_engine.suite.model import Transformation

__all__ = ["columns_named", "transformed", "transformed_input"]


def transformed(frame: DataFrame, steps: Sequence[Transformation], session: Session) -> DataFrame:
    rows = Rows(frame)
    for step in steps:
        rows = _checked(rows, step, session)
    return rows.frame


def transformed_input(dataset: Dataset, steps: Sequence[Transformation], session: Session) -> Dataset:
    """Malformed lines are kept apart meanwhile: a filter or a query must not make them vanish, or pass for good."""
    if not steps:
        return dataset
    frame, malformed = dataset.frame, None
    own = tuple(name for name in (RAW_TEXT, MALFORMED_REASON) if name in frame.columns)
    if RAW_TEXT in own:
        frame = session.pinned(frame)
        malformed = Rows(frame.where(f"{RAW_TEXT} IS NOT NULL"), dataset.notes, own)
        frame = frame.where(f"{RAW_TEXT} IS NULL").drop(*own)
    rows, count = Rows(frame, dataset.notes), malformed.frame.count() if malformed else 0
    for step in steps:
        rows = _checked(rows, step, session)
        if malformed and count:
            malformed = followed(malformed, count, step, rows, session)
    frame = rows.frame
    if malformed and count:
        frame = frame.unionByName(malformed.frame, allowMissingColumns=True)
    elif malformed:
        frame = frame.withColumns({name: F.lit(None).cast("string") for name in own})
    return replace(dataset, frame=frame, notes=rows.notes)


def _checked(rows: Rows, step: Transformation, session: Session) -> Rows:
    try:
        after = (queried if step.type == "sql" and rows.notes else stepped)(rows, step, session)
        names = after.frame.columns  # Spark Connect analyses only when asked.
        use = partial(_applied, rows, step, session)
        if step.type != "checkpoint" and (ambiguity := ambiguity_in(use, rows.frame, rows.notes)):
            raise ValueError(ambiguity)
    except (AnalysisException, ParseException, ValueError) as error:
        reason = error if isinstance(error, ValueError) else failures.describe(error)
        raise SuiteError(f"transformation {step.type}: {reason}") from None
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise SuiteError(f"transformation {step.type}: it gives two columns called {twice!r}")
    return after


def _applied(rows: Rows, step: Transformation, session: Session, frame: DataFrame) -> DataFrame:
    return apply(replace(rows, frame=frame), step, session)

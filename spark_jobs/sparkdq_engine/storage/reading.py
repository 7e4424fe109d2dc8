"""Reads a source into a dataset, through the reader of its format."""

from __future__ import annotations

from dataclasses import replace

from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.formats import format_of
from sparkdq_engine.storage.sources.missing import naming_missing
from sparkdq_engine.storage.transformations import transformed_input
from sparkdq_engine.suite import Source


def read_raw(source: Source, session: Session) -> Dataset:
    """The source before its transformations. CSV and JSON come with the raw text of their malformed lines."""
    with naming_missing(source.label), naming_missing_connector(source):
        dataset = format_of(source).read(_with_literal_path(source, session), session)
        _ = dataset.frame.schema  # Spark Connect analyses only when asked.
        return dataset


def _with_literal_path(source: Source, session: Session) -> Source:
    """To Spark, ``orders [1].csv`` is a pattern. Where a file has that very name, it is meant."""
    path = source.path
    if not (path and session.has_jvm and format_of(source).is_folder and set(path) & set("[{")):
        return source
    files = session.files(path)
    return replace(source, path=without_globbing(path)) if files.exists(files.uri) else source


def read_input(source: Source, session: Session) -> Dataset:
    return transformed_input(read_raw(source, session), source.transformations, session)


def read_reference(source: Source, session: Session) -> Dataset:
    dataset = read_raw(source, session)
    frame = dataset.frame
    if MALFORMED_REASON in frame.columns:
        # A reference has no quarantine, and a misread one would misjudge the input.
        if first := frame.where(f"{MALFORMED_REASON} IS NOT NULL").select(MALFORMED_REASON).head():
            raise StorageError(f"{source.label}: a line of this reference is malformed: {first[0]}")
        frame = frame.drop(RAW_TEXT, MALFORMED_REASON)
    return transformed_input(replace(dataset, frame=frame), source.transformations, session)

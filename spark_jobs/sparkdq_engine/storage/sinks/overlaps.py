"""Refuses a sink that would write over the input, a reference or another sink."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import normpath
from urllib.parse import unquote

from pyspark.sql import DataFrame

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import naming_missing_connector
from sparkdq_engine.storage.formats import format_of
from sparkdq_engine.storage.sinks.tables.catalog import table_details
from sparkdq_engine.suite import Sink
from sparkdq_engine.suite.model import Place


@dataclass(frozen=True)
class _Footprint:
    #: The steps of its folder's URI; a source's may be glob patterns.
    steps: tuple[str, ...] = ()
    #: A JDBC URL, or empty for Spark's catalog.
    database: str = ""
    table: tuple[str, ...] = ()
    query: str = ""


def _steps(session: Session, path: str) -> tuple[str, ...]:
    return _split(session.files(path).uri if session.has_jvm else path)


def _split(uri: str) -> tuple[str, ...]:
    return tuple(step for step in normpath(re.sub(r"^s3[an]?:", "s3:", uri).removeprefix("file:")).split("/") if step)


def _footprint(session: Session, place: Place) -> _Footprint:
    name = tuple(re.sub(r'[`"\[\]]', "", place.table or "").lower().split("."))
    if format_of(place).is_database:
        database = re.split(r"[?;]", place.option("url") or "")[0].replace("localhost", "127.0.0.1")
        return _Footprint(
            (), database, name if place.table else (), (place.option("query") or place.table or "").lower()
        )
    if place.table:
        location = table_details(session.spark, place.table).get("Location")
        full = name if len(name) > 1 else (session.spark.catalog.currentDatabase().lower(), *name)
        return _Footprint(_steps(session, unquote(location)) if location else (), table=full)
    with naming_missing_connector(place):
        return _Footprint(_steps(session, place.path) if place.path else ())


def _alike(step: str, pattern: str) -> bool:
    if found := re.search(r"\{([^{}]*)\}", pattern):
        return step == pattern or any(_alike(step, pattern.replace(found[0], each, 1)) for each in found[1].split(","))
    return step == pattern or fnmatchcase(step, pattern)


def _overlap(sink: _Footprint, other: _Footprint) -> bool:
    if sink.steps and other.steps and all(map(_alike, sink.steps, other.steps)):
        return True
    if not sink.table or sink.database != other.database:
        return False
    if other.table and "(" not in other.query:
        return all(ours == theirs for ours, theirs in zip(sink.table[::-1], other.table[::-1], strict=False))
    return bool(re.search(rf"\b{re.escape(sink.table[-1])}\b", other.query))


def refuse_overlaps(session: Session, sinks: Mapping[str, Sink], sources: Mapping[str, Place]) -> None:
    if not sinks:
        return
    taken = {role: (place, _footprint(session, place)) for role, place in sources.items()}
    problems = []
    for role, sink in sinks.items():
        footprint = _footprint(session, sink)
        problems += [
            f"{role}: {sink.label} overlaps {other_role} ({other.label}); give it a place of its own"
            for other_role, (other, theirs) in taken.items()
            if _overlap(footprint, theirs)
        ]
        taken[role] = sink, footprint
    if problems:
        raise SuiteError(*problems)


def refuse_hidden_overlaps(session: Session, sinks: Mapping[str, Sink], frame: DataFrame) -> None:
    """A view or a query can read files that no path in the suite names."""
    if not sinks or not session.has_jvm:
        return
    folders = {unquote(file).rpartition("/")[0] for file in frame.inputFiles()}
    read = [_split(folder) for folder in folders]
    for role, sink in sinks.items():
        steps = _footprint(session, sink).steps
        if steps and any(folder[: len(steps)] == steps for folder in read):
            raise SuiteError(f"{role}: {sink.label} holds files of the input; give it a place of its own")

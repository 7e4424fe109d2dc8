"""Notices when an input's files are rewritten, cut or removed while a run reads them."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark import plans
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.spark.session import Session

#: When a file was modified, in nanoseconds, its size, and on a local disk its ``ctime``, which cannot be set back.
Version = tuple[int, int, int]


@dataclass(frozen=True)
class FileVersions:
    session: Session
    #: URIs.
    files: Collection[str]
    versions: Mapping[str, Version]

    @classmethod
    def of(cls, session: Session, frames: Sequence[DataFrame], opened_at: float = math.inf) -> FileVersions:
        """:param opened_at: the time just before the frames were made. A file that has changed since is refused."""
        files = {file for frame in frames for file in _files(session, frame)}
        versions = _versions(session, files)
        for file, (changed_at, *_) in versions.items():
            if opened_at < changed_at / 1e9 <= time.time():
                raise _changed(file)
        return cls(session, files, versions)

    def confirm(self) -> None:
        """Raises ``StorageError`` if two reads of a file can have given different rows."""
        now = _versions(self.session, self.files)
        for file, version in self.versions.items():
            if now.get(file) != version:
                raise _changed(file)


def _changed(file: str) -> StorageError:
    return StorageError(f"the input changed during the run: {file} was rewritten or removed; nothing was published")


def _files(session: Session, frame: DataFrame) -> list[str]:
    if not session.has_jvm:
        # A server that cannot list them is no Spark, and its frames are not taken as stable.
        with suppress(Exception):
            return frame.inputFiles()
        return []
    # Unlike ``inputFiles``, this sees through caches. A lake table's files never change.
    relations = filter(None, map(plans.file_relation, plans.leaves(frame._jdf.queryExecution().analyzed())))
    listed = (
        each.inputFiles() for each in relations if each.location().getClass().getSimpleName() == "InMemoryFileIndex"
    )
    # As one text, since Python would fetch an array's items one by one.
    as_sequence = session.java_class("scala.Predef").genericWrapArray
    return [file for files in listed for file in as_sequence(files).mkString("\n").split("\n") if file]


def _versions(session: Session, files: Collection[str]) -> dict[str, Version]:
    """Files that do not exist are left out; on another file system, all of them are if one does not."""
    found: dict[str, Version] = {}
    local = {file for file in files if session.has_jvm and file.startswith("file:")}
    for file in local:
        with suppress(FileNotFoundError):
            status = os.stat(path := unquote(urlsplit(file).path))
            found[path] = status.st_mtime_ns, status.st_size, status.st_ctime_ns
    if others := [without_globbing(unquote(file)) for file in files if file not in local]:
        with suppress(AnalysisException):
            listing = session.spark.read.format("binaryFile").load(others)
            for path, micros, size in listing.selectExpr("path", "unix_micros(modificationTime)", "length").collect():
                found[path] = 1000 * micros, size, 0
    return found

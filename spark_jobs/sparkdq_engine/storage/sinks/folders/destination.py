"""A folder as one run's destination: what its mode allows, and publishing staged files to it, without Spark jobs."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from posixpath import dirname
from threading import Event

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.files import Files
from sparkdq_engine.storage.sinks.base import OCCUPIED, digest, refusal
from sparkdq_engine.storage.sinks.folders import changes
from sparkdq_engine.storage.sinks.folders.changes import Change, under
from sparkdq_engine.storage.sinks.folders.staging import Staging
from sparkdq_engine.storage.sinks.interrupts import shielded
from sparkdq_engine.storage.sinks.rejects import holds_only_rejects
from sparkdq_engine.suite import Sink


@dataclass(frozen=True)
class StagedFiles:
    #: Each file's URI, with its partition.
    partitions: Mapping[str, str]
    #: The partitions that a partitioned overwrite replaces; None for those of the files.
    replaced: Collection[str] | None = None
    tag: str | None = None


class Destination:
    def __init__(self, files: Files, sink: Sink, name: str, owner: str, siblings: str | None = None) -> None:
        self._files, self._sink, self._name, self._owner = files, sink, name, owner
        self._sibling_tag = f"mapped{digest(siblings)}" if siblings else None
        self._replaces_all = sink.mode == "overwrite" and not sink.partition_by
        self.staging = Staging(files, owner, beside=self._replaces_all)
        self._found: list[str] = []

    def prepare(self) -> None:
        files, uri = self._files, self._files.uri
        if files.is_file(uri):
            raise self._refusal("is a file, and a sink is a folder of files")
        if files.exists(f"{uri}/_delta_log"):
            raise self._refusal("is a Delta table; set format: delta")
        if self._replaces_all and _cannot_be_moved(uri):
            raise self._refusal(
                "is a volume, a bucket or the working folder, which cannot be replaced whole; use a folder in it"
            )
        shielded(self.staging.recover)
        self._found = [] if self._replaces_all else files.data_files(uri)
        self._check_others(self._found)

    def another_runs_file(self) -> str | None:
        """One of the files that this run's will stand beside."""
        files = () if self._replaces_all else self._files.walk(self._files.uri)
        return next((file for file in files if not changes.is_written_by(self._owner, file)), None)

    def publish(self, staged: StagedFiles) -> None:
        def publish(interrupted: Event) -> None:
            with self.staging.locked(interrupted):
                self.staging.apply(self._change(staged), interrupted)

        shielded(publish)

    def _change(self, staged: StagedFiles) -> Change:
        """Looks at the folder again, as other runs may have published since ``prepare``."""
        tag, attempt = staged.tag or self._sibling_tag or "data", self.staging.attempt.id
        added = {
            under(partition, changes.file_name(self._owner, attempt, tag, number, uri)): uri
            for number, (uri, partition) in enumerate(staged.partitions.items())
        }
        replaced = self._replaced(staged)
        existing = self._existing(replaced)
        if not self._replaces_all:
            self._check_others(existing)
        of_siblings = {
            file
            for file in existing
            if self._sibling_tag
            and changes.has_tag(self._sibling_tag, file)
            and not changes.is_written_by(self._owner, file)
            and (self._replaces_all or dirname(file) in replaced)
        }
        if of_siblings and (self._replaces_all or not holds_only_rejects(self._sink)):
            raise self._refusal("holds the rows of another index of this task; give each its own path, or append")
        if self._replaces_all:
            return Change(added, replaced)
        return changes.plan(added, existing, self._owner, replaced, spared=of_siblings)

    def _replaced(self, staged: StagedFiles) -> set[str]:
        if self._sink.mode != "overwrite" or self._replaces_all:
            return {""} if self._replaces_all else set()
        wanted = set(staged.partitions.values() if staged.replaced is None else staged.replaced)
        return wanted | changes.same_partitions(wanted, set(map(dirname, self._found)))

    def _existing(self, replaced: Collection[str]) -> set[str]:
        """The files that matter. Only partitions that change are listed, and one more file shows the layout."""
        files = self._files
        if self._replaces_all and not self._sibling_tag:
            return set()
        if self._sink.mode is None or not self._sink.partition_by:
            return set(files.walk(files.uri))
        own = {dirname(file) for file in self._found if changes.is_written_by(self._owner, file)}
        listed = {under(each, file) for each in {*replaced, *own} for file in files.walk(under(files.uri, each))}
        return listed | set(islice(files.walk(files.uri), 1))

    def _check_others(self, files: Collection[str]) -> None:
        others = [file for file in files if not changes.is_written_by(self._owner, file)]
        if others and self._sink.mode is None:
            raise self._refusal(OCCUPIED)
        if not changes.is_partitioned_by(self._sink.partition_by, others):
            columns = ", ".join(self._sink.partition_by)
            raise self._refusal(f"holds files that are not partitioned by [{columns}]; Spark could not read both")

    def _refusal(self, problem: str) -> SuiteError:
        return refusal(self._name, self._sink, problem)


def _cannot_be_moved(uri: str) -> bool:
    if uri.startswith("file:"):
        return os.path.ismount(uri.removeprefix("file:")) or f"file:{os.getcwd()}/".startswith(f"{uri}/")
    path = uri.partition(":")[2]
    return not (path[2:].partition("/")[2] if path.startswith("//") else path).strip("/")

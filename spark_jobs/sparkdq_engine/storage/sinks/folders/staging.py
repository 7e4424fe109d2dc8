"""A hidden folder where one try stages its files, and from which it changes the destination all or nothing.

Nothing is deleted while publishing. What goes is moved to ``old``, under its own path, and the names of the files that
come are listed in ``added.json`` before the first move. The file ``unfinished`` is there for as long as the moves last.
Whoever holds the lock and finds one, the run itself after an error or the next run after a kill, deletes the listed
files and moves ``old`` back. Each step of that can be repeated, and none counts on a folder being moved in one piece.

The file ``intact`` is the first to go when a staging folder is removed, so a try can tell that it has lost its files.
"""

from __future__ import annotations

import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from posixpath import dirname
from threading import Event
from urllib.parse import unquote

from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.files import Files
from sparkdq_engine.storage.sinks.folders.attempts import Attempt, new_attempt, other_attempts
from sparkdq_engine.storage.sinks.folders.changes import Change, under
from sparkdq_engine.storage.sinks.folders.locking import locked

log = logging.getLogger("sparkdq")

#: A try on another machine cannot be asked whether it still writes.
_ABANDONED_AFTER_SECONDS = 7 * 86_400
_LONGEST_LIST_BYTES = 2**30
_SUCCESS = "_SUCCESS"


class Staging:
    def __init__(self, files: Files, owner: str, *, beside: bool) -> None:
        """:param beside: stage next to the destination and not inside it, so that it can be replaced whole."""
        self._files = files
        self.attempt = new_attempt(files.uri, owner, beside=beside)
        self.uri = self.attempt.uri
        self._had_home = files.exists(dirname(self.uri))
        self._published: Change | None = None

    def recover(self, interrupted: Event) -> None:
        """Takes back what killed runs left half published, and removes the staging folders of dead ones."""
        others = other_attempts(self._files, self.attempt)
        for other in others:
            if other.started is None and self._is_dead(other):
                self._clear_unlisted(other)
        if any(each.started and (self._is_dead(each) or self._is_unfinished(each)) for each in others):
            with self.locked(interrupted):
                for other in others:
                    if other.started and self._is_dead(other):
                        self._remove(other)

    def open(self) -> None:
        self._files.write(f"{self.uri}/intact", b"")

    @contextmanager
    def locked(self, interrupted: Event) -> Iterator[None]:
        """Inside, the destination is whole and no other run changes it."""
        with locked(self._files, self.attempt, interrupted):
            for other in filter(self._is_unfinished, other_attempts(self._files, self.attempt)):
                log.warning("Taking back the files that a killed run had begun to publish")
                self._roll_back(other, json.loads(self._files.read(f"{other.uri}/added.json", _LONGEST_LIST_BYTES)))
                self._remove(other)
            yield

    def apply(self, change: Change, interrupted: Event) -> None:
        """Makes the whole change, or raises and leaves the destination as it was. The caller holds the lock."""
        files = self._files
        if not files.exists(f"{self.uri}/intact"):
            raise self._lost()
        is_marked = "" not in change.replaced and files.exists(f"{files.uri}/{_SUCCESS}")
        added = [*change.added, *([] if is_marked else [_SUCCESS])]
        files.write(f"{self.uri}/added.json", json.dumps(added).encode())
        try:
            files.write(f"{self.uri}/unfinished", b"")
            for source, target in self._moves(change):
                if interrupted.is_set():
                    raise StorageError(f"publishing to {files.uri} was interrupted")
                self._confirm_unfinished()
                _merge(files, source, target)
            _prune(files, [*change.replaced, *map(dirname, change.removed)])
            if not is_marked:
                files.write(f"{files.uri}/{_SUCCESS}", b"")
            self._confirm_unfinished()
            files.delete(f"{self.uri}/unfinished")
        except BaseException:
            self._take_back(added)
            raise
        self._published = change

    def undo(self) -> bool:
        """Takes back a finished change, unless another run has built on it. Tells whether the old files are back."""
        files, change = self._files, self._published
        if change is None:
            return not self._is_unfinished(self.attempt)
        with self.locked(Event()):
            replaced = (under(each, file) for each in change.replaced for file in files.walk(under(files.uri, each)))
            needed = [f"{self.uri}/intact", *(f"{files.uri}/{file}" for file in change.added)]
            if any(file not in change.added for file in replaced) or not all(map(files.exists, needed)):
                return False
            self._take_back(json.loads(files.read(f"{self.uri}/added.json", _LONGEST_LIST_BYTES)))
        self._published = None
        return True

    def close(self) -> None:
        # An unfinished one holds old rows, which the next run puts back.
        if not self._is_unfinished(self.attempt):
            self._remove(self.attempt)
        if not self._had_home:
            self._files.delete_if_empty(dirname(self.uri))

    def _moves(self, change: Change) -> Iterator[tuple[str, str]]:
        """Each source and target. A replaced partition is gathered first, so that readers see it change at once."""
        uri, old, gathered = self._files.uri, f"{self.uri}/old", f"{self.uri}/gathered"
        by_partition: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for partition in change.replaced:
            if self._files.exists(under(uri, partition)):
                by_partition[partition].append((under(uri, partition), under(old, partition)))
        for file in change.removed:
            by_partition[dirname(file)].append((f"{uri}/{file}", f"{old}/{file}"))
        for file, staged in change.added.items():
            if dirname(file) in change.replaced:
                yield staged, f"{gathered}/{file}"
            else:
                by_partition[dirname(file)].append((staged, f"{uri}/{file}"))
        for partition in set(map(dirname, change.added)).intersection(change.replaced):
            by_partition[partition].append((under(gathered, partition), under(uri, partition)))
        for partition in sorted(by_partition):
            yield from by_partition[partition]

    def _confirm_unfinished(self) -> None:
        """A run that stalls for longer than its lock lasts is taken for dead, and must then move nothing more."""
        if not self._is_unfinished(self.attempt):
            raise self._lost()

    def _lost(self) -> StorageError:
        return StorageError(
            f"the staged files of {self._files.uri} were removed, by another try of this run or by a run that "
            "replaced the folder; nothing of this run is in it"
        )

    def _take_back(self, added: list[str]) -> None:
        if not self._is_unfinished(self.attempt) and self._files.exists(f"{self.uri}/intact"):
            self._files.write(f"{self.uri}/unfinished", b"")
        self._roll_back(self.attempt, added)

    def _roll_back(self, attempt: Attempt, added: list[str]) -> None:
        files = self._files
        for file in added:
            if file != _SUCCESS:
                files.delete(f"{files.uri}/{file}")
        _prune(files, map(dirname, added))
        # Beside other files, _SUCCESS may be the old data's, and stays.
        if _SUCCESS in added and next(files.walk(files.uri), None) is None:
            files.delete(f"{files.uri}/{_SUCCESS}")
            if dirname(attempt.uri) != files.uri:
                files.delete_if_empty(files.uri)
        if files.exists(f"{attempt.uri}/old"):
            _merge(files, f"{attempt.uri}/old", files.uri)
        files.delete(f"{attempt.uri}/unfinished")

    def _is_unfinished(self, attempt: Attempt) -> bool:
        return self._files.exists(f"{attempt.uri}/unfinished")

    def _is_dead(self, other: Attempt) -> bool:
        if other.owner == self.attempt.owner or other.has_exited:
            return True
        # Some stores give every folder the time 0.
        started = other.started or (self._files.exists(other.uri) and self._files.modified(other.uri))
        return bool(started) and time.time() - started > _ABANDONED_AFTER_SECONDS

    def _remove(self, attempt: Attempt) -> None:
        # First, so that a try that still lives cannot publish what is left of its files.
        self._files.delete(f"{attempt.uri}/intact")
        self._files.delete(attempt.uri)

    def _clear_unlisted(self, attempt: Attempt) -> None:
        """Version 0.1 kept no list of new files, and kept each old partition under its quoted path."""
        for name in self._files.names(f"{attempt.uri}/old"):
            target = under(self._files.uri, unquote(name[1:]))
            if next(self._files.walk(target), None) is None:
                _merge(self._files, f"{attempt.uri}/old/{name}", target)
        self._files.delete(attempt.uri)


def _merge(files: Files, source: str, target: str) -> None:
    """Moves a file or a folder. Into a folder that exists, it moves what that lacks."""
    if not files.exists(target):
        files.make_folder(dirname(target))
        files.move(source, target)
    elif not files.is_file(source):
        for name in files.names(source):
            _merge(files, f"{source}/{name}", f"{target}/{name}")


def _prune(files: Files, partitions: Iterable[str]) -> None:
    """Removes the folders of partitions that were left empty."""
    for partition in set(partitions):
        while partition:
            files.delete_if_empty(f"{files.uri}/{partition}")
            partition = dirname(partition)

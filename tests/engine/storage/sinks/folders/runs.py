"""Runs that publish files of one line each, which takes no Spark, and file systems that fail on demand."""

import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from posixpath import dirname
from threading import Event

from sparkdq_engine.spark.files import LocalFiles, is_hidden
from sparkdq_engine.storage.sinks.base import digest
from sparkdq_engine.storage.sinks.folders.destination import Destination, StagedFiles
from sparkdq_engine.suite import Sink


class Disk(LocalFiles):
    """Calls ``before_change`` before each change that a disk makes in one piece."""

    def __init__(self, folder, before_change=lambda: None):
        super().__init__(f"file:{folder}")
        self.before_change = before_change

    def move(self, source, target):
        self.before_change()
        super().move(source, target)

    def write(self, uri, content):
        self.before_change()
        super().write(uri, content)

    def delete(self, uri):
        for name in self.names(uri):
            self.delete(f"{uri}/{name}")
        if self.exists(uri):
            self.before_change()
        super().delete(uri)

    def delete_if_empty(self, uri):
        if self.exists(uri) and not self.names(uri):
            self.before_change()
        super().delete_if_empty(uri)


class ObjectStore(Disk):
    """Moves by copying each file and then deleting each, and keeps no time for a folder."""

    def move(self, source, target):
        path = Path(source.removeprefix("file:"))
        for file in [path] if path.is_file() else sorted(each for each in path.rglob("*") if each.is_file()):
            self.write(os.path.normpath(f"{target}/{file.relative_to(path)}"), file.read_bytes())
        self.make_folder(target if path.is_dir() else dirname(target))
        self.delete(source)

    def modified(self, uri):
        return super().modified(uri) if self.is_file(uri) else 0


def destination(files, run_id, *, mode=None, partition_by=(), role="valid", siblings=None):
    sink = Sink("text", files.uri, role=role, mode=mode, partition_by=partition_by)
    return Destination(files, sink, role, digest(run_id), siblings)


@contextmanager
def staged(files, run_id, rows, *, replaced=None, **sink):
    """Gives the run's destination and its staged files. A row is its partition's path and a name."""
    target = destination(files, run_id, **sink)
    try:
        target.prepare()
        target.staging.open()
        uris = {f"{target.staging.uri}/new/{row}.txt": row for row in rows}
        for uri, row in uris.items():
            files.write(uri, row.rpartition("/")[2].encode())
        yield target, StagedFiles({uri: dirname(row) for uri, row in uris.items()}, replaced)
    finally:
        target.staging.close()


def publish(files, run_id, rows, **sink):
    with staged(files, run_id, rows, **sink) as (target, new):
        target.publish(new)


def rows_in(folder):
    """What a reader finds, at any depth."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    visible = (file for file in files if not any(map(is_hidden, file.parts)))
    return sorted(str(file.with_name((folder / file).read_text())) for file in visible)


def leftovers(folder):
    return [path.name for path in folder.parent.rglob(".sparkdq-*")]


def overwrite_until_signalled(folder, number):
    """Overwrites two partitions, and sends itself a signal once the first holds new rows."""
    handled = Event()
    signal.signal(signal.SIGTERM, lambda *_: handled.set() or sys.exit(143))

    def signal_half_way():
        if rows_in(folder) == ["day=a/new", "day=b/old"] and not handled.is_set():
            os.kill(os.getpid(), number)
            handled.wait()

    sink = {"mode": "overwrite", "partition_by": ("day",)}
    with staged(Disk(folder, signal_half_way), "cut", ["day=a/new", "day=b/new"], **sink) as (target, new):
        try:
            target.publish(new)
        finally:
            # As a run does, since the last move can come before the signal is noticed.
            target.staging.undo()


if __name__ == "__main__":
    overwrite_until_signalled(Path(sys.argv[1]), int(sys.argv[2]))

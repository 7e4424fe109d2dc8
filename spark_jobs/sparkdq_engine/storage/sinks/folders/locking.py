"""Lets one run at a time change a folder.

A run writes a lock file of its own and then lists the others'. It goes on only if there are none, so of two runs at
least one sees the other. That takes no atomic create or rename, only listings that show what was just written, which
object stores give too.
"""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.files import Files
from sparkdq_engine.storage.sinks.folders.attempts import Attempt, other_attempts

log = logging.getLogger("sparkdq")

#: A lock that is not written again for this long is that of a run that was killed on another machine.
LEASE_SECONDS = 60.0
_RENEWALS_A_LEASE = 10
_LONGEST_WAIT_SECONDS = 1800

#: The ids of this process's attempts that hold a lock or wait for one.
_locking_here: set[str] = set()


@contextmanager
def locked(files: Files, own: Attempt, interrupted: Event) -> Iterator[None]:
    released = Event()
    renewing = Thread(target=_renew, args=[files, own, released], daemon=True)
    _locking_here.add(own.id)
    try:
        _acquire(files, own, interrupted)
        renewing.start()
        yield
    finally:
        released.set()
        if renewing.is_alive():
            renewing.join()
        _locking_here.discard(own.id)
        # A lock that stays behind expires, and the work that it guarded is done.
        with suppress(Exception):
            files.delete(own.lock)


def _acquire(files: Files, own: Attempt, interrupted: Event) -> None:
    start, has_claimed = time.monotonic(), False
    first_seen: dict[tuple[str, float], float] = {}
    while True:
        rivals = [each for each in other_attempts(files, own, locking=True) if _still_holds(files, each, first_seen)]
        if has_claimed and not rivals:
            return
        # Of those that claim at once, the one with the lowest id keeps its claim and the others step back.
        if not rivals or (has_claimed and all(own.id < rival.id for rival in rivals)):
            files.write(own.lock, b"")
            has_claimed = True
        elif has_claimed:
            files.delete(own.lock)
            has_claimed = False
        waited = time.monotonic() - start
        if rivals and (waited > _LONGEST_WAIT_SECONDS or interrupted.wait(random.random() * min(0.02 + waited / 4, 2))):
            raise StorageError(f"another run is still publishing to {files.uri}; its lock is {rivals[0].lock}")


def _still_holds(files: Files, rival: Attempt, first_seen: dict[tuple[str, float], float]) -> bool:
    """Removes the lock of a dead run. The file's time is only watched for change, so clocks need not agree."""
    if rival.is_in_this_process or rival.has_exited:
        is_alive = rival.id in _locking_here
    else:
        try:
            renewal = rival.id, files.modified(rival.lock)
        except Exception:
            return files.exists(rival.lock)
        if not first_seen:
            log.info("Waiting for another run that is publishing to the same folder")
        is_alive = time.monotonic() - first_seen.setdefault(renewal, time.monotonic()) < LEASE_SECONDS
    if not is_alive:
        files.delete(rival.lock)
    return is_alive


def _renew(files: Files, own: Attempt, released: Event) -> None:
    while not released.wait(LEASE_SECONDS / _RENEWALS_A_LEASE):
        with suppress(Exception):
            files.write(own.lock, b"")

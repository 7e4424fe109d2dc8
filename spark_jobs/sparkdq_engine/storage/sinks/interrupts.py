"""Keeps SIGTERM and Ctrl-C from cutting work short at an arbitrary point."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event
from typing import TypeVar

Outcome = TypeVar("Outcome")


def shielded(work: Callable[[Event], Outcome]) -> Outcome:
    """Does the work in a thread of its own. An interrupt sets the work's event, and is raised once the work has ended.

    Signals reach only the main thread. One that comes during a call to the JVM also leaves the answer unread, so
    that thread's later calls get wrong answers; a new thread has a connection of its own.
    """
    interrupted = Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, interrupted)
        try:
            return future.result()
        finally:
            interrupted.set()
            while not future.done():
                with suppress(KeyboardInterrupt, SystemExit):
                    wait([future])

"""A hidden folder where one try writes, and the clearing away of those that dead tries left."""

from __future__ import annotations

import os
import re
import socket
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.files import FileSystem
from sparkdq_engine.storage.sinks.base import digest

#: A try on another machine cannot be asked whether it lives.
_ABANDONED_AFTER_SECONDS = 7 * 86_400


def _process_space() -> str | None:
    """Names the processes whose ids mean the same as ours; containers can share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return digest(socket.gethostname(), boot, os.readlink("/proc/self/ns/pid"))[:10]
    except OSError:
        return None


class Staging:
    def __init__(self, system: FileSystem, owner: str, *, beside: bool) -> None:
        """:param beside: stage next to the destination and not inside it, so that it can be replaced whole."""
        self._system, self._owner = system, owner
        self.attempt = uuid.uuid4().hex[:8]
        self._home = system.uri.rpartition("/")[0] if beside else system.uri
        self._prefix = f".sparkdq-{digest(system.uri.rpartition('/')[2])[:8]}"
        self._root = f"{self._home}/{self._prefix}-{owner}-{self.attempt}-{_process_space()}-{os.getpid()}"
        self.new = f"{self._root}/new"
        self._made_home = self._opened = False

    def open(self) -> None:
        self._made_home, self._opened = self._made_home or not self._system.exists(self._home), True
        self._system.make_folder(f"{self._root}/old")

    def confirm_intact(self) -> None:
        if not self._system.exists(f"{self._root}/old"):
            raise StorageError(
                f"the staged files of {self._system.uri} were removed, perhaps by another try of this run"
            )

    def swap_in(self, partition: str, review: Callable[[str], None]) -> None:
        """Replaces a folder by its staged twin. Between the two moves, the old one is safe in ``old``.

        :param review: sees the old folder once nobody else can change it. If it raises, closing puts that back.
        """
        target = f"{self._system.uri}/{partition}".rstrip("/")
        if self._system.exists(target):
            self._system.move(target, old := f"{self._root}/old/_{quote(partition, safe='')}")
            review(old)
        elif partition:
            self._system.make_folder(target.rpartition("/")[0])
        self._system.move(f"{self.new}/{partition}".rstrip("/"), target)

    def close(self) -> None:
        if self._opened:
            self._clear(self._root)
        if self._made_home:
            self._system.delete_if_empty(self._home)

    def clear_abandoned(self) -> None:
        for name in self._system.names(self._home):
            found = re.fullmatch(rf"{re.escape(self._prefix)}-(\w+)-\w+-(\w+)-(\d+)", name)
            if found and self._is_dead(f"{self._home}/{name}", *found.groups()):
                self._clear(f"{self._home}/{name}")

    def _is_dead(self, root: str, owner: str, space: str, pid: str) -> bool:
        if owner == self._owner:
            return True
        if space == _process_space():
            return not Path("/proc", pid).exists()
        return self._system.exists(root) and time.time() - self._system.modified(root) > _ABANDONED_AFTER_SECONDS

    def _clear(self, root: str) -> None:
        for name in self._system.names(f"{root}/old"):
            target = f"{self._system.uri}/{unquote(name[1:])}".rstrip("/")
            if not self._system.exists(target):
                self._system.move(f"{root}/old/{name}", target)
        self._system.delete(root)

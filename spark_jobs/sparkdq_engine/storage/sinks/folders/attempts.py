"""The hidden folders and locks of those who write to a folder. Each name says whose it is, and so whether it lives."""

from __future__ import annotations

import os
import re
import socket
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sparkdq_engine.spark.files import Files
from sparkdq_engine.storage.sinks.base import digest

_NAME = re.compile(
    r"(?P<prefix>\.sparkdq-\w{8})-(?P<owner>\w+)-(?P<id>\w+)-(?P<machine>\w+)-(?P<pid>\d+)"
    r"(?:-(?P<started>\d+)-(?P<place>inside|beside))?(?P<lock>\.lock)?"
)


@dataclass(frozen=True)
class Attempt:
    """One try of one run at writing to one folder."""

    #: Its staging folder.
    uri: str
    owner: str
    id: str
    machine: str
    pid: int
    #: In the name, as object stores keep no time for a folder. Version 0.1 wrote names without it.
    started: int | None

    @property
    def lock(self) -> str:
        return f"{self.uri}.lock"

    @property
    def is_in_this_process(self) -> bool:
        return self.machine == _machine() and self.pid == os.getpid()

    @property
    def has_exited(self) -> bool:
        """Whether its process is known to be gone, which only its own machine can tell."""
        if self.machine != _machine():
            return False
        try:
            return Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"Z"
        except OSError:
            return not _is_running(self.pid)


def _is_running(pid: int) -> bool:
    """Asks the kernel, as /proc can hide other users' processes."""
    try:
        os.kill(pid, 0)
    except OSError as problem:
        return isinstance(problem, PermissionError)
    return True


def _machine() -> str | None:
    """Names the processes whose ids mean the same as ours; containers can share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return digest(socket.gethostname(), boot, os.readlink("/proc/self/ns/pid"))[:10]
    except OSError:
        return None


def _prefix(uri: str) -> str:
    return f".sparkdq-{digest(uri.rpartition('/')[2])[:8]}"


def new_attempt(uri: str, owner: str, *, beside: bool) -> Attempt:
    """:param beside: stage next to the folder and not inside it, so that it can be replaced whole."""
    home, place = (uri.rpartition("/")[0], "beside") if beside else (uri, "inside")
    parts = owner, uuid.uuid4().hex[:8], str(_machine()), os.getpid(), int(time.time())
    return Attempt(f"{home}/{'-'.join(map(str, (_prefix(uri), *parts, place)))}", *parts)


def other_attempts(files: Files, own: Attempt, *, locking: bool = False) -> list[Attempt]:
    """Those with a staging folder for the same destination, beside it and then inside it.

    :param locking: those with a lock file instead.
    """
    found, prefix = [], _prefix(files.uri)
    for home, place in ((files.uri.rpartition("/")[0], "beside"), (files.uri, "inside")):
        for name in _names(files, home, is_required=place == "inside" or own.uri.rpartition("/")[0] == home):
            parts = _NAME.fullmatch(name)
            if not parts or parts["prefix"] != prefix or parts["place"] not in (place, None):
                continue
            if bool(parts["lock"]) == locking and parts["id"] != own.id:
                uri, started = f"{home}/{name.removesuffix('.lock')}", int(parts["started"] or 0) or None
                found.append(Attempt(uri, parts["owner"], parts["id"], parts["machine"], int(parts["pid"]), started))
    return found


def _names(files: Files, home: str, *, is_required: bool) -> list[str]:
    # A bucket has no parent, and a run that stays inside its folder needs no right to list the one above.
    with suppress(*(() if is_required else (Exception,))):
        return files.names(home)
    return []

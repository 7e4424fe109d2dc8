"""A staging folder and a process group that cannot outlive the task, even when the task gets SIGKILL."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

#: How long Spark gets to release its executors and delete its scratch files.
GRACE_SECONDS = 4

# Leads the group, so the group's id is not reused while it waits. Its input ends only if the task has died.
_WATCHDOG = f"""
trap '' TERM
echo ready
read -r _
kill -s TERM 0
sleep {GRACE_SECONDS}
rm -rf -- "$1"
kill -s KILL 0
"""


class Workspace:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="sparkdq-"))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sparkdq-watchdog", str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            **_in_group(0),
        )
        assert self._watchdog.stdout is not None
        self._watchdog.stdout.readline()

    @property
    def popen_arguments(self) -> dict[str, Any]:
        """Starts a process, and so all of its children, in the group."""
        return {"stdin": subprocess.DEVNULL, **_in_group(self._watchdog.pid)}

    def signal(self, number: signal.Signals) -> None:
        if self._watchdog.returncode is None:
            # macOS answers EPERM for a group in which only zombies are left.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, number)

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)
        self._watchdog.communicate()


def _in_group(group: int) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        return {"process_group": group}
    return {"preexec_fn": lambda: os.setpgid(0, group)}

"""Starts the processes that are timed."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.environments import python_for, variables_for
from benchmarks.meter import Cost, Meter
from benchmarks.paths import HOME, LOGS, ROOT, WORK
from benchmarks.rules import Answers
from benchmarks.worker import RELEASE_MEMORY

Command = Sequence[str | Path]

SPARKDQ = Path(sys.executable).with_name("sparkdq")
SUBMIT_JOB = (Path(sys.executable).with_name("spark-submit"), ROOT / "spark_jobs" / "sparkdq_job.py")
_LEFTOVER_SECONDS = 180


class ProcessFailedError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} failed; see {_log_of(name).relative_to(ROOT)}")


def worker_command(side: str) -> Command:
    return (python_for(side), "-m", "benchmarks.worker", side)


def run_to_end(name: str, command: Command, stdin: str = "", home: Path = HOME) -> tuple[Cost, str]:
    """Times a whole process, and gives what it printed."""
    process = _start(name, command, home)
    meter = Meter(process.pid)
    printed, _ = process.communicate(stdin)
    cost = meter.stop()
    # Neither a JVM that outlives its parent nor the engine's detached cache builder may slow what runs next.
    psutil.wait_procs([*meter.processes, *_cache_builders(home)], timeout=_LEFTOVER_SECONDS)
    if process.returncode:
        raise ProcessFailedError(name)
    return cost, printed


class Worker:
    """A side's long-lived process, which keeps its Spark session between runs."""

    def __init__(self, side: str) -> None:
        self._side = side
        self._process = _start(side, worker_command(side), HOME)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, workload: str) -> tuple[Cost, Answers]:
        meter = Meter(self._process.pid)
        reply = self._ask(workload)
        cost = meter.stop()
        if not reply:
            self.close()
            raise ProcessFailedError(self._side)
        return cost, json.loads(reply)

    def release_memory(self) -> None:
        """Shrinks the heap, so that one workload's peak is not charged to the next."""
        if self.alive:
            self._ask(RELEASE_MEMORY)

    def close(self) -> None:
        if self.alive:
            self._process.communicate()

    def _ask(self, request: str) -> str:
        assert self._process.stdin and self._process.stdout
        print(request, file=self._process.stdin, flush=True)
        return self._process.stdout.readline()


def _start(name: str, command: Command, home: Path) -> subprocess.Popen[str]:
    LOGS.mkdir(parents=True, exist_ok=True)
    variables = variables_for(Path(command[0]).with_name("python"), home)
    with _log_of(name).open("w") as log:
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, cwd=WORK, env=variables)


def _cache_builders(home: Path) -> list[psutil.Process]:
    cache = str(home / ".cache")
    return [each for each in psutil.process_iter(["cmdline"]) if cache in " ".join(each.info["cmdline"] or ())]


def _log_of(name: str) -> Path:
    return LOGS / f"{name}.log"

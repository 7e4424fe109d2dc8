"""Wall time, CPU time and peak memory of a process together with its children."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SAMPLING_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


class Meter:
    """Measures from its creation until `stop`."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._cpu_seconds: dict[psutil.Process, float] = {}
        self._peak_bytes = 0
        self._sample()
        self._cpu_before = sum(self._cpu_seconds.values())
        self._stopped = threading.Event()
        self._sampler = threading.Thread(target=self._keep_sampling, daemon=True)
        self._sampler.start()
        self._started = time.perf_counter()

    @property
    def processes(self) -> list[psutil.Process]:
        return list(self._cpu_seconds)

    def stop(self) -> Cost:
        seconds = time.perf_counter() - self._started
        self._stopped.set()
        self._sampler.join()
        self._sample()
        return Cost(seconds, sum(self._cpu_seconds.values()) - self._cpu_before, self._peak_bytes)

    def _keep_sampling(self) -> None:
        while not self._stopped.wait(_SAMPLING_SECONDS):
            self._sample()

    def _sample(self) -> None:
        resident: set[int] = set()
        with suppress(psutil.Error):
            for process in (self._root, *self._root.children(recursive=True)):
                times = process.cpu_times()
                self._cpu_seconds[process] = times.user + times.system
                # A set, because a child that the JVM is just spawning shows the JVM's own memory.
                resident.add(process.memory_info().rss)
        self._peak_bytes = max(self._peak_bytes, sum(resident))

"""Times the sides of one workload in turn, so that a busy spell on the machine falls on all of them."""

import statistics
import sys
from dataclasses import dataclass, field

from benchmarks.answers import find_disagreements
from benchmarks.meter import Cost
from benchmarks.processes import ProcessFailedError
from benchmarks.runners import ColdRunner, WarmRunner
from benchmarks.sides import ENGINE, Side
from benchmarks.workloads import PEERS, Workload

# Times the fastest peer's, beyond which a peer is not run again. A warm-up is the noisier of the two.
FAR_SLOWER_WARM_UP = 3
FAR_SLOWER = 1.25


@dataclass
class Entry:
    side: Side
    warm_up: Cost | None = None
    costs: list[Cost] = field(default_factory=list)
    problems: set[str] = field(default_factory=set)
    dropped: bool = False

    @property
    def seconds(self) -> float:
        return statistics.median(cost.seconds for cost in self.costs)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(cost.cpu_seconds for cost in self.costs)

    @property
    def peak_bytes(self) -> int:
        return max(cost.peak_bytes for cost in self.costs)


def fastest_peer(entries: list[Entry]) -> Entry | None:
    peers = [entry for entry in entries if entry.side.name in PEERS and entry.costs]
    return min(peers, key=lambda entry: entry.seconds, default=None)


def race(workload: Workload, sides: list[Side], repeats: int, runner: WarmRunner | ColdRunner) -> list[Entry]:
    entries = [Entry(side) for side in sides]
    for entry in entries:
        # A new process has nothing to warm but the engine's caches on disk.
        if not workload.whole_process or entry.side is ENGINE:
            entry.warm_up = _run(workload, entry, runner, "warm-up")
    peers = [entry for entry in entries if entry.side.name in PEERS]
    _drop_slow([(peer, peer.warm_up.seconds) for peer in peers if peer.warm_up], FAR_SLOWER_WARM_UP)
    for repeat in range(1, repeats + 1):
        for entry in entries:
            if not entry.dropped and (cost := _run(workload, entry, runner, f"run {repeat}")):
                entry.costs.append(cost)
        if repeat == 1:
            _drop_slow([(peer, peer.seconds) for peer in peers if peer.costs], FAR_SLOWER)
    for entry in entries:
        runner.rest(entry.side)
    return entries


def _drop_slow(timed: list[tuple[Entry, float]], factor: float) -> None:
    for entry, seconds in timed:
        entry.dropped |= seconds > factor * min(other for _, other in timed)


def _run(workload: Workload, entry: Entry, runner: WarmRunner | ColdRunner, label: str) -> Cost | None:
    print(f"{workload.name}: {entry.side.title}, {label}: ", end="", file=sys.stderr, flush=True)
    try:
        cost, answers = runner.run(entry.side, workload)
    except ProcessFailedError as error:
        print(error, file=sys.stderr)
        entry.problems.add(str(error))
        entry.dropped = True
        return None
    print(f"{cost.seconds:.2f} s", file=sys.stderr)
    entry.problems.update(find_disagreements(workload, entry.side, answers))
    return cost

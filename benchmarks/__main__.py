"""Times the engine against its peers. Exits with 1 if a side fails or gives a wrong answer."""

import argparse
import sys
from contextlib import closing

from benchmarks.prepare import is_prepared
from benchmarks.processes import run_to_end
from benchmarks.race import race
from benchmarks.report import Results, render
from benchmarks.runners import ColdRunner, WarmRunner
from benchmarks.sides import ENGINE, SIDES, SUBMITTED_ENGINE, Side
from benchmarks.workloads import WORKLOADS, Workload


def main() -> int:
    arguments = _parse_arguments()
    workloads = [WORKLOADS[name] for name in arguments.workloads or WORKLOADS]
    if missing := [workload.name for workload in workloads if not is_prepared(workload)]:
        print(f"Making the data and right answers for {', '.join(missing)}", file=sys.stderr)
        run_to_end("prepare", (sys.executable, "-m", "benchmarks.prepare", *missing))
    results: Results = {}
    with closing(WarmRunner()) as warm:
        for workload in workloads:
            sides = [side for side in _sides_of(workload) if side.name in arguments.sides]
            runner = ColdRunner() if workload.whole_process else warm
            results[workload.name] = race(workload, sides, arguments.repeats, runner)
    print(render(results))
    return int(any(entry.problems for entries in results.values() for entry in entries))


def _sides_of(workload: Workload) -> list[Side]:
    ours = [ENGINE, SUBMITTED_ENGINE] if workload.whole_process else [ENGINE]
    return ours + [SIDES[name] for name in workload.rivals]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="workload", help=f"{', '.join(WORKLOADS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each side (default: %(default)s)")
    parser.add_argument("--sides", type=lambda text: text.split(","), default=list(SIDES), help=",".join(SIDES))
    arguments = parser.parse_args()
    if unknown := (set(arguments.workloads) - set(WORKLOADS)) | (set(arguments.sides) - set(SIDES)):
        parser.error(f"no such workload or side: {', '.join(sorted(unknown))}")
    return arguments


if __name__ == "__main__":
    sys.exit(main())

"""Times each case once and lists the slowest first. Exits with 1 if a case fails."""

import argparse
import os
import shutil
import sys
from dataclasses import dataclass

from benchmarks.markdown import describe_machine, gigabytes, table
from benchmarks.meter import Cost, Meter
from benchmarks.session import SETTINGS, start_spark
from benchmarks.sweep import commands, formats, rules, shapes
from benchmarks.sweep.case import FOLDER, Case

GROUPS = {
    "rules": rules.cases,
    "formats": formats.cases,
    "keys": shapes.keys,
    "shapes": shapes.shapes,
    "commands": commands.cases,
    "scale": shapes.scale,
}
SIZES = {"tiny": 400, "small": 20_000, "large": 2_000_000}


@dataclass(frozen=True)
class Timing:
    group: str
    case: Case
    cost: Cost
    failure: str

    @property
    def cells(self) -> tuple[str, ...]:
        rows = f"{self.case.rows:,}" if self.case.rows else ""
        cost = (f"{self.cost.seconds:.2f} s", f"{self.cost.cpu_seconds:.1f} s", gigabytes(self.cost.peak_bytes))
        return (self.group, self.case.name, rows, *cost, self.failure)


def main() -> int:
    arguments = _parse_arguments()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    # Spark keeps its warehouse and Derby its log in the working folder.
    os.chdir(FOLDER)
    spark = start_spark()
    timings = [
        _time(group, case)
        for group in arguments.groups or GROUPS
        for size in arguments.sizes
        for case in GROUPS[group](spark, SIZES[size])
        if arguments.match in case.name
    ]
    timings.sort(key=lambda timing: timing.cost.seconds, reverse=True)
    print(table(("Group", "Case", "Rows", "Time", "CPU", "Peak memory", "Failure"), (each.cells for each in timings)))
    print(f"\n{describe_machine()} One run each, in one session with a heap of {SETTINGS['spark.driver.memory']}.")
    print("Memory is that of the whole sweep, so in the commands group it includes the idle session.")
    return int(any(timing.failure for timing in timings))


def _time(group: str, case: Case) -> Timing:
    print(f"{group}: {case.name}, {case.rows:,} rows: ", end="", file=sys.stderr, flush=True)
    meter, failure = Meter(os.getpid()), ""
    try:
        case.action()
    except Exception as error:
        failure = " ".join(f"{type(error).__name__}: {error}".replace("|", " ").split())[:200]
    cost = meter.stop()
    print(f"{cost.seconds:.2f} s {failure}", file=sys.stderr)
    return Timing(group, case, cost, failure)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="group", help=f"{', '.join(GROUPS)}; all by default")
    parser.add_argument(
        "--sizes",
        type=lambda text: text.split(","),
        default="small,large",
        help=f"of {', '.join(SIZES)}; the first also warms the JVM (default: %(default)s)",
    )
    parser.add_argument("--match", default="", help="time only the cases whose name holds this text")
    arguments = parser.parse_args()
    if unknown := (set(arguments.groups) - set(GROUPS)) | (set(arguments.sizes) - set(SIZES)):
        parser.error(f"no such group or size: {', '.join(sorted(unknown))}")
    return arguments


if __name__ == "__main__":
    sys.exit(main())

"""The comparison as Markdown."""

from collections.abc import Iterator

from benchmarks.markdown import describe_machine, gigabytes, table
from benchmarks.race import FAR_SLOWER, FAR_SLOWER_WARM_UP, Entry, fastest_peer
from benchmarks.session import SETTINGS
from benchmarks.sides import ENGINE
from benchmarks.workloads import WORKLOADS

Results = dict[str, list[Entry]]
_PROBLEMS_SHOWN = 5


def render(results: Results) -> str:
    settings = ", ".join(f"`{name}={value}`" for name, value in SETTINGS.items())
    summary = table(("Workload", "Rows", "Rules", "sparkdq", "Fastest peer", "Speed-up"), _summary_rows(results))
    detail = table(
        ("Workload", "Side", "Median", "Range", "Runs", "Ratio to sparkdq", "CPU", "Peak memory", "Answers"),
        _detail_rows(results),
    )
    method = (
        f"{describe_machine()} Warm sides, and the peers when cold, run with {settings}. "
        "Sides take turns, and a warm side first runs the workload once untimed. "
        f"A peer whose first timed run takes over {FAR_SLOWER} times the fastest peer's is not run again. "
        "CPU and resident memory are those of the JVM and Python together. "
        "The answers of every run are checked against plain Spark queries."
    )
    notes = "\n".join(f"- {note}" for note in dict.fromkeys(_notes(results)))
    return "\n\n".join((summary, detail, method, notes))


def _engine(entries: list[Entry]) -> Entry | None:
    return next((entry for entry in entries if entry.side is ENGINE and entry.costs), None)


def _ratio(entry: Entry | None, engine: Entry | None) -> str:
    return f"{entry.seconds / engine.seconds:.2f}\N{MULTIPLICATION SIGN}" if entry and engine else ""


def _summary_rows(results: Results) -> Iterator[tuple[str, ...]]:
    for name, entries in results.items():
        engine, peer = _engine(entries), fastest_peer(entries)
        yield (
            name,
            f"{WORKLOADS[name].data.rows:,}",
            str(len(WORKLOADS[name].rules)),
            f"{engine.seconds:.2f} s" if engine else "",
            f"{peer.side.title}, {peer.seconds:.2f} s" if peer else "",
            _ratio(peer, engine),
        )


def _detail_rows(results: Results) -> Iterator[tuple[str, ...]]:
    for name, entries in results.items():
        for entry in sorted((entry for entry in entries if entry.costs), key=lambda entry: entry.seconds):
            seconds = [cost.seconds for cost in entry.costs]
            yield (
                name,
                entry.side.title,
                f"{entry.seconds:.2f} s",
                f"{min(seconds):.2f} to {max(seconds):.2f}" if len(seconds) > 1 else "",
                str(len(seconds)),
                _ratio(entry, _engine(entries)),
                f"{entry.cpu_seconds:.1f} s",
                gigabytes(entry.peak_bytes),
                "**see below**" if entry.problems else "agree",
            )


def _notes(results: Results) -> Iterator[str]:
    for name, entries in results.items():
        workload = WORKLOADS[name]
        for entry in entries:
            if entry.problems:
                yield f"**{name}, {entry.side.title}**: {'; '.join(sorted(entry.problems)[:_PROBLEMS_SHOWN])}."
            elif entry.warm_up and entry.dropped and not entry.costs:
                yield (
                    f"{name}: {entry.side.title} agreed, but took {entry.warm_up.seconds:.1f} s to warm up, "
                    f"over {FAR_SLOWER_WARM_UP} times the fastest peer's warm-up, and was not run again."
                )
            if workload.whole_process and entry.warm_up:
                yield (
                    f"{name}: the first `sparkdq run` took {entry.warm_up.seconds:.2f} s, and then built the "
                    "class-data cache in the background. Timed runs waited for that to end."
                )
    sides = {entry.side.name: entry.side for entries in results.values() for entry in entries}
    for side in sides.values():
        for counting in dict.fromkeys(side.counting.values()):
            kinds = ", ".join(kind for kind, used in side.counting.items() if used is counting)
            yield f"{side.title} {counting.value} ({kinds})."

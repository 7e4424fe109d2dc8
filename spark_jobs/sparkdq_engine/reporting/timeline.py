"""Report rows put in order: each pipeline's runs, and how long a rule has been as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from sparkdq_engine.results import SEVERITIES, ReportRow, Severity, worst

#: One rule's row in each run, oldest first; ``None`` where a run has no result for it.
Series = Sequence[ReportRow | None]


@dataclass(frozen=True)
class Run:
    """One run of a pipeline, with its rows by rule code."""

    rules: dict[str, ReportRow]

    @property
    def head(self) -> ReportRow:
        """Any of the rows, for the fields that they all share."""
        return next(iter(self.rules.values()))

    @property
    def severity(self) -> Severity:
        return worst({row.severity for row in self.rules.values()})


def runs_by_pipeline(rows: Iterable[ReportRow]) -> dict[str, list[Run]]:
    """Each pipeline's runs by ``as_of``, oldest first. Of a run that was repeated, only the last try counts."""
    tries: dict[tuple[str, str, datetime], dict[str, ReportRow]] = defaultdict(dict)
    for row in rows:
        tries[row.pipeline, row.run_id, row.validated_at][row.code] = row

    last_tries: dict[str, dict[str, Run]] = defaultdict(dict)
    for (pipeline, run_id, _), rules in sorted(tries.items(), key=lambda item: item[0][2].timestamp()):
        last_tries[pipeline][run_id] = Run(rules)
    return {pipeline: sorted(runs.values(), key=lambda run: place(run.head)) for pipeline, runs in last_tries.items()}


def place(row: ReportRow) -> tuple[float, float]:
    """Where a row's run stands in the history. Timestamps, since Spark hands back datetimes without a zone."""
    return row.as_of.timestamp(), row.validated_at.timestamp()


def series(runs: Sequence[Run], code: str) -> Series:
    return [run.rules.get(code) for run in runs]


@dataclass(frozen=True)
class Streak:
    """How long a rule has had its present severity."""

    runs: int
    since: datetime
    #: The rule in the run before the streak, if that run is known and has a result for it.
    before: ReportRow | None
    #: The rule is broken, and in the run before it was less so, or absent.
    is_new: bool
    #: It reaches back to the oldest run known, and so may be longer.
    is_open: bool


def streak(earlier: Series, latest: ReportRow) -> Streak:
    same = list(takewhile(lambda row: row is not None and row.severity == latest.severity, reversed(earlier)))
    before = earlier[-len(same) - 1] if len(same) < len(earlier) else None
    got_worse = SEVERITIES.index(latest.severity) > SEVERITIES.index(before.severity if before else "pass")
    first = (same[-1] if same else None) or latest
    is_new = bool(earlier) and not same and got_worse
    return Streak(len(same) + 1, first.as_of, before, is_new, is_open=len(same) == len(earlier))

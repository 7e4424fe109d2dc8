"""One rule across runs, and how long it has been as it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from sparkdq_engine.history import PastRun
from sparkdq_engine.results import SEVERITIES, ReportRow

#: One rule's row in each run, oldest first; ``None`` where a run has no result for it.
Series = Sequence[ReportRow | None]


def series(runs: Sequence[PastRun], code: str) -> Series:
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

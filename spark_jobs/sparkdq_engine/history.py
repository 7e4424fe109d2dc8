"""Which earlier runs count, and in what order. Drift, the pages and Airflow's tab all ask here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from typing import TypeVar

from sparkdq_engine.checks import values
from sparkdq_engine.checks.rows import Drift
from sparkdq_engine.results import ReportRow, Severity, worst

_BATCH_GROWTH = 8


@dataclass(frozen=True)
class Try:
    """One try of one run of a pipeline."""

    run_id: str
    as_of: datetime
    validated_at: datetime
    severity: Severity


@dataclass(frozen=True)
class PastRun(Try):
    """A try with its rows, by rule code."""

    rules: dict[str, ReportRow]

    @property
    def head(self) -> ReportRow:
        """Any of the rows, for the fields that they all share."""
        return next(iter(self.rules.values()))


@dataclass(frozen=True)
class StoredRun(Try):
    """What a report tells of a try before its rows are read."""

    #: The same for runs in which the same rules have a metric; None if that is not known.
    rule_set: str | None
    #: If false, ``validated_at`` only stands in for a time that is in the rows.
    is_timed: bool = True


SomeTry = TypeVar("SomeTry", bound=Try)


def in_order(tries: Iterable[SomeTry]) -> list[SomeTry]:
    """Each run's last try, oldest first: by ``as_of``, and within one ``as_of`` by when it was validated."""
    # Timestamps, since Spark hands back datetimes without a zone.
    by_time = sorted(tries, key=lambda each: (each.validated_at.timestamp(), each.run_id))
    last_tries = {each.run_id: each for each in by_time}.values()
    return sorted(last_tries, key=lambda each: (each.as_of.timestamp(), each.validated_at.timestamp(), each.run_id))


def earlier(tries: Iterable[SomeTry], run_id: str, as_of: datetime) -> list[SomeTry]:
    """The other runs before ``as_of``, oldest first, so that a backfill is compared with the days before it."""
    return [each for each in in_order(tries) if each.run_id != run_id and each.as_of.timestamp() < as_of.timestamp()]


def runs_by_pipeline(rows: Iterable[ReportRow]) -> dict[str, list[PastRun]]:
    """Each pipeline's runs, in order."""
    tries: dict[tuple[str, str, datetime], dict[str, ReportRow]] = defaultdict(dict)
    for row in rows:
        tries[row.pipeline, row.run_id, row.validated_at][row.code] = row
    pipelines = defaultdict(list)
    for (pipeline, run_id, validated_at), rules in tries.items():
        as_of, severity = next(iter(rules.values())).as_of, worst({row.severity for row in rules.values()})
        pipelines[pipeline].append(PastRun(run_id, as_of, validated_at, severity, rules))
    return {pipeline: in_order(runs) for pipeline, runs in pipelines.items()}


def earlier_runs(rows: Iterable[ReportRow], pipeline: str, run_id: str, as_of: datetime) -> list[PastRun]:
    return earlier(runs_by_pipeline(rows).get(pipeline, []), run_id, as_of)


def is_comparable(run: Try, drift: Drift) -> bool:
    """A run in which any rule failed is no measure of what is normal."""
    return run.severity != "fail" and (drift.since is None or run.as_of.timestamp() >= drift.since.timestamp())


def last_metrics(runs: Sequence[PastRun], code: str, drift: Drift) -> list[Fraction]:
    """The rule's metric in its own last runs, however many runs without it lie between. Both are oldest first."""
    texts = (run.rules[code].metric_text for run in runs if code in run.rules and is_comparable(run, drift))
    return [metric for text in texts if (metric := values.number(text)) is not None][-drift.last_runs :]


def newest(runs: Sequence[StoredRun], count: int) -> list[StoredRun]:
    """The last of runs that are in order, and any more that could be among them once their times are known."""
    chosen = list(runs[max(len(runs) - count, 0) :])
    if chosen and any(not run.is_timed and run.as_of == chosen[0].as_of for run in runs):
        return [run for run in runs if run.as_of >= chosen[0].as_of]
    return chosen


def batches_for_drift(runs: Sequence[StoredRun], drifts: Sequence[Drift]) -> Iterator[list[StoredRun]]:
    """The runs that can hold a rule's last metrics, the newest batch first. Usually the first is enough.

    Of runs with the same rules, only the last few matter: a rule that is not in those is in none. So a new rule does
    not make a run read the whole report.
    """
    size = max(drift.last_runs for drift in drifts)
    by_rule_set = defaultdict(list)
    for run in runs:
        if any(is_comparable(run, drift) for drift in drifts):
            by_rule_set[run.rule_set].append(run)
    unread = in_order([*by_rule_set.pop(None, []), *(run for alike in by_rule_set.values() for run in alike[-size:])])
    while batch := newest(unread, size):
        yield batch
        unread, size = unread[: -len(batch)], size * _BATCH_GROWTH

"""Measure: takes each measurement once. One that throws gets its exception as its value, and the others go on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.checks.assessment import Call, Distinct, FirstRows, Key, Measured, Measurement, Repeats
from sparkdq_engine.checks.values import counted
from sparkdq_engine.execution import keys, scans
from sparkdq_engine.execution.helpers import Expression
from sparkdq_engine.execution.isolation import isolated
from sparkdq_engine.execution.keys import KeyCounter, KeyCounts
from sparkdq_engine.execution.planning import ALL_ROWS, Plan
from sparkdq_engine.execution.scans import Wanted
from sparkdq_engine.execution.strategy import Caching, RowsWanted, Strategy, caching_for
from sparkdq_engine.spark.plans import stability_of
from sparkdq_engine.spark.session import Session

log = logging.getLogger("sparkdq")


@dataclass(frozen=True)
class Measuring:
    """What the measure step gives."""

    values: Measured
    #: The keys that could be counted, with what it takes to find their repeated rows.
    keys: Mapping[Key, KeyCounts]

    @property
    def row_count(self) -> int:
        return int(self.values[ALL_ROWS])


def measure(session: Session, plan: Plan, strategy: Strategy) -> Measuring:
    wanted = plan.wanted(with_offender_counts=not strategy.counts_from_flags)
    # The engine's own tests never reach a file's reader as filters, but those in users' queries and code do.
    if any(planned.queries for planned in plan.rules) or any(isinstance(each, Call) for each in wanted):
        session.stop_skipping_by_statistics()
    _cache_sources(session, plan, strategy)
    key_needs = {each.key: wanted[each].only(Expression) for each in wanted if isinstance(each, Distinct | Repeats)}
    for key, needs in key_needs.items():
        for preliminary in keys.preliminaries(key):
            wanted.setdefault(preliminary, needs)

    values = take_measurements(session, plan, wanted)
    if isinstance(values[ALL_ROWS], Exception):
        raise values[ALL_ROWS]

    def count_key(key: Key) -> KeyCounts | Exception:
        if errors := [values[each] for each in keys.preliminaries(key) if isinstance(values[each], Exception)]:
            return errors[0]  # type: ignore[no-any-return]
        counter = KeyCounter(session, plan.table, key, key_needs[key].helpers, values)
        count = partial(counter.count, with_repeats=Repeats(key) in wanted, keep_repeated=strategy.counts_from_flags)
        return isolated(plan, lambda _: [count()], [key])[key]  # type: ignore[no-any-return]

    counted_keys = dict(zip(key_needs, session.each(count_key, list(key_needs)), strict=True))
    for key, counts in counted_keys.items():
        found = (counts, counts) if isinstance(counts, Exception) else (counts.distinct, counts.repeats)
        values[Distinct(key)], values[Repeats(key)] = found
    return Measuring(values, {key: each for key, each in counted_keys.items() if isinstance(each, KeyCounts)})


def take_measurements(session: Session, plan: Plan, wanted: Wanted) -> dict[Measurement, Any]:
    """All but the keys' counts, which depend on these."""
    table = plan.table
    batches = scans.plan_scans(wanted, {term.name: term.type for term in table.columns.own})
    queries: list[tuple[Callable[[Any], Sequence[Any]], Sequence[Any]]] = [
        *((partial(scans.scan, table, wanted), batch) for batch in batches),
        *((partial(scans.sum_over_groups, table, wanted), sums) for sums in scans.plan_groupings(wanted)),
        *((_first_rows, [each]) for each in wanted if isinstance(each, FirstRows)),
    ]
    log.info("Measuring: %s", counted(len(queries), "scan"))
    found = session.each(lambda query: isolated(plan, *query), queries)
    # Users' code is not known to be safe in threads.
    found += [isolated(plan, _call, [each]) for each in wanted if isinstance(each, Call)]
    return {measurement: value for values in found for measurement, value in values.items()}


def _first_rows(queries: Sequence[FirstRows]) -> list[Any]:
    return [query.frame.limit(query.limit).collect() for query in queries]


def _call(calls: Sequence[Call]) -> list[Any]:
    return [call.function() for call in calls]


def _cache_sources(session: Session, plan: Plan, strategy: Strategy) -> None:
    def read_now(frame: DataFrame, caching: Caching, what: str) -> None:
        if caching is not Caching.NONE:
            log.info("Reading %s", what)
            session.cache(frame, essential=caching is Caching.FOR_RESULTS)
            frame.count()

    for reference in plan.references:
        caching = caching_for(stability_of(session, reference.frame), strategy.rows_wanted, is_read_again=True)
        read_now(reference.frame, caching, "a reference")
    read_now(plan.table.frame, strategy.input, "the input")
    for planned in plan.rules if strategy.rows_wanted is not RowsWanted.NEVER else ():
        # The rows of a query that are counted must be the very ones that are written, or by which rows are flagged.
        for query in planned.queries if planned.rule.output or planned.assessment.offenders else ():
            caching = caching_for(stability_of(session, query), strategy.rows_wanted, is_read_again=False)
            if planned.rule.output or caching is Caching.FOR_RESULTS:
                session.cache(query, essential=True)

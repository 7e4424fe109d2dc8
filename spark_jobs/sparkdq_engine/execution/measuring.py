"""Takes each measurement once. One that throws gets its error as its value, and the others go on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Aggregate, Call, Count, Distinct, FirstRows, Key, Measurement, Repeats
from sparkdq_engine.checks.values import counted
from sparkdq_engine.execution import keys, scans
from sparkdq_engine.execution.table import Table
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.session import Session

log = logging.getLogger("sparkdq")

ALL_ROWS = Count("true")


class Measurer:
    def __init__(self, table: Table, session: Session) -> None:
        self.measured: dict[Measurement, Any] = {}
        #: The frames that must be readable for an error to be a rule's.
        self.sources = [table]
        self._table, self._session = table, session
        self._readable: set[Table] = set()

    def blame(self, error: Exception) -> None:
        """Returns only if the error can be a rule's own."""
        if failures.is_crash(error):
            raise error
        for source in [] if failures.is_static(error) else self.sources:
            if source not in self._readable and source.schema.names:
                # When the data throws with no rule at work, as from a transformation, no rule is at fault.
                source.frame.select(*map(sql.backticked, source.schema.names)).selectExpr(
                    "max(length(CAST(struct(*) AS STRING)))"
                ).collect()
                self._readable.add(source)

    def passes(self, measurements: Iterable[Measurement]) -> int:
        """About how often the input would be read."""
        wanted = set(measurements)
        cheap = [each for each in wanted if isinstance(each, Aggregate | Count)]
        return len(scans.plan(self._table, cheap)) + len(wanted) - len(cheap)

    def take(self, measurements: Iterable[Measurement], *, keep_repeated: bool = False) -> None:
        wanted = [each for each in dict.fromkeys(measurements) if each not in self.measured]
        wanted_keys = list(dict.fromkeys(each.key for each in wanted if isinstance(each, Distinct | Repeats)))
        cheap = [each for each in wanted if isinstance(each, Aggregate | Count)]
        cheap += [each for key in wanted_keys for each in keys.preliminaries(key) if each not in self.measured]
        cheap = [each for each in dict.fromkeys(cheap) if each not in self.measured]
        by_value: dict[str, list[Count]] = {}
        grouped = {each for counts in by_value.values() for each in counts}
        planned = scans.plan(self._table, [each for each in cheap if each not in grouped])
        queries = [each for each in wanted if isinstance(each, FirstRows)]
        steps = [partial(self._isolated, partial(scans.scan, self._table), batch) for batch in planned]
        steps += [
            partial(self._isolated, partial(scans.scan_values, self._table, name), by_value[name]) for name in by_value
        ]
        steps += [partial(self._isolated, _first_rows, [query]) for query in queries]
        log.info("Measuring: %s, %s", counted(len(steps), "scan"), counted(len(wanted_keys), "key"))
        # A key that needs nothing from the scans is planned while they run.
        ready = [key for key in wanted_keys if self.measured.keys() >= set(keys.preliminaries(key))]
        self._run([*(partial(self._count_key, key, keep_repeated) for key in ready), *steps])
        self._run([partial(self._count_key, key, keep_repeated) for key in wanted_keys if key not in ready])
        # Users' code is not known to be safe in threads.
        for call in wanted:
            if isinstance(call, Call):
                self.measured |= self._isolated(lambda calls: [calls[0].function()], [call])

    def _run(self, steps: Sequence[Callable[[], dict[Measurement, Any]]]) -> None:
        for found in self._session.each(lambda step: step(), steps):
            self.measured |= found

    def _isolated(self, take: Callable[[Sequence[Any]], Sequence[Any]], items: Sequence[Any]) -> dict[Any, Any]:
        return scans.isolating(take, items, self.blame)

    def _count_key(self, key: Key, keep_repeated: bool) -> dict[Measurement, Any]:
        def count(_: object) -> list[keys.KeyCounts]:
            return [keys.KeyCounter(self._table, self._session, key, self.measured).count(keep_repeated=keep_repeated)]

        errors = [found for each in keys.preliminaries(key) if isinstance(found := self.measured[each], Exception)]
        counts = errors[0] if errors else self._isolated(count, [key])[key]
        if isinstance(counts, Exception):
            return {Distinct(key): counts, Repeats(key): counts}
        return {Distinct(key): counts.distinct, Repeats(key): counts.repeats}


def _first_rows(queries: Sequence[FirstRows]) -> list[Any]:
    return [query.frame.limit(query.limit).collect() for query in queries]

"""Measurements that the files' own statistics settle, so that their columns need not be read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sparkdq_engine.checks.assessment import Aggregate, Bounds, Count, Measurement

NULL_TEST = re.compile(r"(`[^`]*`) IS (NOT )?NULL")
_EXTREME = re.compile(r"(min|max)\((`[^`]*`)\)")


@dataclass(frozen=True)
class ColumnStatistics:
    nulls: int
    #: Its least and greatest value, where they are known exactly and none is NaN.
    ends: tuple[int, int] | tuple[float, float] | None = None
    #: Whether it is text with few different values. This only chooses between exact methods.
    is_repetitive: bool = False


@dataclass(frozen=True)
class Statistics:
    rows: int
    #: By quoted name.
    columns: Mapping[str, ColumnStatistics]

    def answers(self, measurements: Iterable[Measurement]) -> dict[Measurement, Any]:
        return {each: answer for each in measurements if (answer := self._answer(each)) is not None}

    def _answer(self, measurement: Measurement) -> float | None:
        if isinstance(measurement, Aggregate) and (found := _EXTREME.fullmatch(measurement.sql)):
            column = self.columns.get(found[2])
            end = column.ends[found[1] == "max"] if column and column.ends else None
            # Writers give a zero either sign.
            return None if isinstance(end, float) and not end else end
        if not isinstance(measurement, Count):
            return None
        if measurement.predicate == "true":
            return self.rows
        if (found := NULL_TEST.fullmatch(measurement.predicate)) and (column := self.columns.get(found[1])):
            return self.rows - column.nulls if found[2] else column.nulls
        return 0 if measurement.outside and self._all_within(measurement.outside) else None

    def _all_within(self, bounds: Bounds) -> bool:
        column = self.columns.get(bounds.column)
        if not (column and column.ends):
            return False
        # A value that is within the exact bound is also within the double nearest to it.
        low, high = column.ends
        return (bounds.low is None or bounds.low <= low) and (bounds.high is None or high <= bounds.high)

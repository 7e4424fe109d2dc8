"""Bounds that today's values meet with room to spare, so that tomorrow's are likely to meet them too."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from sparkdq_engine.profiling.model import ColumnProfile
from sparkdq_engine.profiling.names import is_identifier, moves_with_time

#: Fewer values than this say little about the next ones.
ENOUGH_VALUES = 30

#: An extreme this many times as far from the mean as the opposite one marks a long tail, whose next may be far larger.
_LOPSIDED = 3
#: So does one this many standard deviations from the mean.
_FAR_OUT = 5
_LONG_TAIL_SPANS = 10
#: Values that reach this many standard deviations from the mean thin out, rather than end at a wall.
_THIN_TAIL = 2
_LARGEST_BOUND = Decimal(10) ** 18
_FINEST_DIGIT = -9


def number_bounds(column: ColumnProfile) -> dict[str, Decimal]:
    """``min`` and ``max``, or those of them that today's values give grounds for."""
    if column.lowest is None or column.highest is None or column.filled < ENOUGH_VALUES:
        return {}
    lowest, highest = Decimal(column.lowest), Decimal(column.highest)
    if lowest == highest or _moves_on(column):
        return {"min": Decimal(0)} if lowest >= 0 else {}

    mean, stddev = column.mean or 0.0, column.stddev or 0.0
    below, above = mean - float(lowest), float(highest) - mean
    low = lowest - max((highest - lowest) * _spans(below, above, stddev), abs(lowest) / 2)
    high = highest + max((highest - lowest) * _spans(above, below, stddev), abs(highest) / 2)
    if lowest >= 0 and not _fades_out_near_zero(lowest, below, stddev):
        low = Decimal(1) if _starts_at_one(column) else max(low, Decimal(0))
    if highest <= 0 and not _fades_out_near_zero(highest, above, stddev):
        high = min(high, Decimal(0))
    bounds = {"min": rounded(low, ROUND_FLOOR), "max": rounded(high, ROUND_CEILING)}
    if column.kind == "integer":
        bounds = {side: bound.to_integral_value() for side, bound in bounds.items()}
    return {side: bound for side, bound in bounds.items() if abs(bound) < _LARGEST_BOUND}


def rounded(value: Decimal, direction: str) -> Decimal:
    """To two digits, as a person would write a bound."""
    return value.quantize(Decimal(1).scaleb(max(value.adjusted() - 1, _FINEST_DIGIT)), direction)


def percent_limit(count: int, rows: int) -> int:
    """A percentage that a share of ``count`` in ``rows`` stays under from day to day. 100 or more is no limit."""
    share = count / rows
    chance = 4 * math.sqrt(2 * share * (1 - share) / rows) + 3 / rows
    return math.ceil(100 * (share + max(chance, min(share, 0.1))))


def _spans(reach: float, opposite_reach: float, stddev: float) -> int:
    has_long_tail = reach > _LOPSIDED * opposite_reach or reach > _FAR_OUT * stddev
    return _LONG_TAIL_SPANS if has_long_tail else 1


def _fades_out_near_zero(extreme: Decimal, reach: float, stddev: float) -> bool:
    """Temperatures may stop just short of zero by chance. Amounts pile up against it."""
    return reach > _THIN_TAIL * stddev and 0 < abs(float(extreme)) < 2 * stddev


def _moves_on(column: ColumnProfile) -> bool:
    """Identifiers, parts of the calendar, and counters: integers that seldom repeat and leave few gaps."""
    if column.kind != "integer":
        return False
    if is_identifier(column.name) or moves_with_time(column.name):
        return True
    possible = int(column.highest or 0) - int(column.lowest or 0) + 1
    return (column.distinct or 0) >= 0.75 * max(column.present, possible)


def _starts_at_one(column: ColumnProfile) -> bool:
    """Many ones and no zero: a quantity or a rank."""
    return column.lowest == "1" and column.value_counts.get("1", 0) >= ENOUGH_VALUES

"""Which columns are worth an exact check for being a key. Values that differ by luck make no key."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from sparkdq_engine.profiling.model import ColumnProfile
from sparkdq_engine.profiling.names import is_identifier

Candidate = tuple[ColumnProfile, ...]

#: Each exact check reads its columns again.
MAX_CANDIDATES = 4
#: An estimate of distinct values is good to about 5%; this is five times as far off.
_LOWEST_ESTIMATE = 0.75
#: With this many repeats to be expected from chance, finding none is no accident.
_TELLING_REPEATS = 10
_MOST_PAIRED_COLUMNS = 8
_MOST_LINES = 100


def single_candidates(columns: list[ColumnProfile], rows: int) -> Sequence[Candidate]:
    """Columns named or shaped like a key, whose values may all differ."""
    return [
        (column,)
        for column in _complete(columns, rows)
        if (column.distinct or 0) >= _LOWEST_ESTIMATE * rows and _looks_like_a_key(column, rows)
    ][:MAX_CANDIDATES]


def pair_candidates(columns: list[ColumnProfile], rows: int) -> Sequence[Candidate]:
    """Pairs like order and line, or sensor and time: with enough combinations for each row, but not many more."""
    parts = [column for column in _complete(columns, rows) if _could_be_part_of_a_key(column, rows)]
    return [
        (first, second)
        for first, second in combinations(parts[:_MOST_PAIRED_COLUMNS], 2)
        if (combined := (first.distinct or 0) * (second.distinct or 0)) >= _LOWEST_ESTIMATE * rows
        and _chance_would_repeat(rows, combined)
    ][:MAX_CANDIDATES]


def _complete(columns: list[ColumnProfile], rows: int) -> list[ColumnProfile]:
    return [column for column in columns if rows > 1 and column.filled == rows and not column.is_ambiguous]


def _looks_like_a_key(column: ColumnProfile, rows: int) -> bool:
    if column.kind == "text":
        return is_identifier(column.name) or column.format == "uuid"
    if column.kind == "integer" and column.lowest and column.highest:
        possible = int(column.highest) - int(column.lowest) + 1
        return possible >= rows and (is_identifier(column.name) or _chance_would_repeat(rows, possible))
    return False


def _could_be_part_of_a_key(column: ColumnProfile, rows: int) -> bool:
    counts_lines = column.kind == "integer" and column.lowest in ("0", "1") and (column.distinct or 0) <= _MOST_LINES
    fits = is_identifier(column.name) or counts_lines or column.newest is not None
    return fits and 1 < (column.distinct or 0) < _LOWEST_ESTIMATE * rows


def _chance_would_repeat(rows: int, possible_values: int) -> bool:
    return rows * (rows - 1) / 2 / possible_values >= _TELLING_REPEATS

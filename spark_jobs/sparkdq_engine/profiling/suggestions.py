"""The rules that a profile gives grounds for, each with its reason."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from sparkdq_engine.checks.values import counted
from sparkdq_engine.profiling.headroom import ENOUGH_VALUES, number_bounds, percent_limit, rounded
from sparkdq_engine.profiling.model import ColumnProfile, Profile
from sparkdq_engine.profiling.names import is_identifier, moves_with_time
from sparkdq_engine.reporting.figures import percent, span

_DAY = 86_400
#: Data older than this is not fed regularly, or is an old extract.
_STALE_DAYS = 35
#: A value seen fewer times than this hints at others that were not seen at all.
_RARE = 10
_MOST_OFF_FORMAT = 0.1
_LONGEST_LIST_ITEM = 40


@dataclass(frozen=True)
class Suggestion:
    reason: str
    rule: dict[str, Any] | None = None
    #: An inactive rule is written as a comment, for the user to decide on.
    active: bool = True


def can_be_named(column: ColumnProfile) -> bool:
    return bool(column.name) and not column.is_ambiguous and is_literal(column.name)


def for_table(profile: Profile) -> Iterator[Suggestion]:
    columns = [column for column in profile.columns if can_be_named(column)]
    yield _row_count(profile.row_count)
    yield from _schema([column for column in columns if not column.is_nested], profile.row_count)
    names = {column.name for column in columns}
    for index, key in enumerate(key for key in profile.keys if names.issuperset(key)):
        reason = "No value repeats here either, which may be chance." if index else "The key: it never repeats."
        yield Suggestion(reason, {"type": "unique", "columns": list(key)}, active=not index)
    yield from _freshness(columns, profile)


def for_column(column: ColumnProfile, rows: int) -> Iterator[Suggestion]:
    if not can_be_named(column):
        yield Suggestion("No rules: its name is empty, is another column's too, or would be read as a variable.")
    elif not column.present:
        yield Suggestion("No rules: it has no values.")
    else:
        yield from _nulls(column, rows)
        if column.kind in ("integer", "fraction"):
            yield from _range(column)
        elif column.kind == "text" and column.filled >= ENOUGH_VALUES:
            yield from _short_list(column, rows) or _format(column, rows) or _length(column)


def _row_count(rows: int) -> Suggestion:
    if rows < ENOUGH_VALUES:
        return Suggestion(f"{counted(rows, 'row')}: too few to bound.", {"type": "row_count", "min": min(rows, 1)})
    bounds = {"min": rounded(Decimal(rows) / 2, ROUND_FLOOR), "max": rounded(Decimal(rows) * 2, ROUND_CEILING)}
    reason = f"Half to twice the {rows:,} rows. Once the suite has a report, compare_to can follow the trend instead."
    return Suggestion(reason, {"type": "row_count", **bounds})


def _schema(columns: list[ColumnProfile], rows: int) -> Iterator[Suggestion]:
    # A reader may guess another type for a column with hardly any values, and a nested type may gain fields.
    enough = max(min(ENOUGH_VALUES, rows), 1)
    types = {column.name: column.type for column in columns if column.present >= enough and column.kind != "other"}
    untyped = [column.name for column in columns if column.name not in types]
    demands = {key: value for key, value in (("column_types", types), ("required_columns", untyped)) if value}
    if demands:
        yield Suggestion("These columns must exist. New ones may appear.", {"type": "schema", **demands})


def _freshness(columns: list[ColumnProfile], profile: Profile) -> Iterator[Suggestion]:
    """For the column that best tells when the rows arrived: complete, not in the future, and most recent."""
    now = profile.now.timestamp()
    ages = [
        (column.filled < profile.row_count, now - column.newest, column)
        for column in columns
        if column.newest is not None and column.newest <= now and not (column.off_format or column.empty)
    ]
    if not ages:
        return
    _, age, column = min(ages, key=lambda each: (each[1] > _STALE_DAYS * _DAY, *each[:2]))
    usual_gap = (now - age - (column.oldest or 0)) / column.filled
    days = math.ceil((age + max(age, _DAY, 10 * usual_gap)) / _DAY)
    rule = {"type": "freshness", "column": column.name}
    if age > _STALE_DAYS * _DAY:
        reason = f"The newest value is {span(age)} old. If this table is fed daily, use:"
        yield Suggestion(reason, rule | {"must_be": "< 2d"}, active=False)
        return
    yield Suggestion(f"The newest value is {span(age)} old.", rule | {"must_be": f"< {days}d"})
    check = {"function": "is_not_in_future", "arguments": {"column": column.name, "offset": _DAY}}
    yield Suggestion("One value in the future would make stale data look fresh.", {"check": check})


def _nulls(column: ColumnProfile, rows: int) -> Iterator[Suggestion]:
    nulls = rows - column.present
    if not nulls:
        yield Suggestion("", {"type": "not_null", "column": column.name})
    elif (limit := percent_limit(nulls, rows)) < 100:
        yield Suggestion("", _warning("missing_percent", column, limit))


def _range(column: ColumnProfile) -> Iterator[Suggestion]:
    if bounds := number_bounds(column):
        reason = "NaN and infinities would break this rule:" if column.not_finite else ""
        yield Suggestion(reason, {"type": "range", "column": column.name, **bounds}, active=not column.not_finite)


def _short_list(column: ColumnProfile, rows: int) -> list[Suggestion]:
    counts = {value: count for value, count in column.value_counts.items() if value}
    # One value, or values with long numbers in them, tend to name the day's load.
    are_labels = all(
        len(each) <= _LONGEST_LIST_ITEM and is_literal(each) and not re.search(r"\d{4}", each) for each in counts
    )
    may_change = moves_with_time(column.name) or is_identifier(column.name) or column.format not in (None, "boolean")
    if len(counts) < 2 or not are_labels or may_change or column.filled < _RARE * len(counts):
        return []
    validity = {"valid_values": sorted(counts)}
    if rare := sum(count for count in counts.values() if count < _RARE):
        rule = _warning("invalid_percent", column, percent_limit(rare, rows), **validity)
        return [Suggestion("Some values are rare, so there may be others.", rule)]
    return [Suggestion("", _none_invalid(column, **validity))]


def _format(column: ColumnProfile, rows: int) -> list[Suggestion]:
    if column.format is None or column.off_format > _MOST_OFF_FORMAT * column.filled:
        return []
    if not column.off_format:
        return [Suggestion("", _none_invalid(column, valid_format=column.format))]
    rule = _warning("invalid_percent", column, percent_limit(column.off_format, rows), valid_format=column.format)
    return [
        Suggestion(
            f"Another format is in {counted(column.off_format, 'row')} ({percent(column.off_format / rows)}).", rule
        )
    ]


def _length(column: ColumnProfile) -> list[Suggestion]:
    """Codes of one length. Those of an identifier grow with its counter, and a few labels may agree by chance."""
    varied = (column.distinct or 0) >= ENOUGH_VALUES and not is_identifier(column.name)
    if varied and column.shortest == column.longest:
        return [Suggestion("", _none_invalid(column, valid_length=column.longest))]
    return [] if column.empty else [Suggestion("", _none_invalid(column, valid_min_length=1))]


def _none_invalid(column: ColumnProfile, **validity: object) -> dict[str, Any]:
    return {"type": "invalid_count", "column": column.name, **validity, **_empty_allowed(column), "must_be": "= 0"}


def _warning(metric: str, column: ColumnProfile, limit: int, **validity: object) -> dict[str, Any]:
    """As an error, this rule would make the usual few offending rows invalid even while the threshold holds."""
    settings = validity | _empty_allowed(column) if validity else {}
    return {"type": metric, "column": column.name, **settings, "must_be": f"< {limit}%", "criticality": "warn"}


def _empty_allowed(column: ColumnProfile) -> dict[str, object]:
    return {"missing_values": [""]} if column.empty else {}


def is_literal(text: str) -> bool:
    """A suite would take ``{{ name }}`` for a variable."""
    return "{{" not in text

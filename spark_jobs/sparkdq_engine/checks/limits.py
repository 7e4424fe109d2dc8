"""How the check form reads a limit, and how bounds are put into words."""

from __future__ import annotations

import re
from datetime import date

from sparkdq_engine.checks import values
from sparkdq_engine.checks.arguments import Items, Limit
from sparkdq_engine.checks.comparisons import Operand
from sparkdq_engine.checks.registry import Arguments, Review
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.thresholds import satisfies
from sparkdq_engine.checks.values import Filled

_CALL = re.compile(r"\s*\w+\(.*\)\s*", re.DOTALL)


def operand(rows: Rows, limit: Limit, *, prefer_text: bool = False) -> Operand:
    """A string is, in this order: text in single quotes; a column; text, if preferred; a number or date; SQL."""
    if values.is_column(limit):
        return rows.expression(limit)
    if isinstance(limit, bool):
        return limit
    if isinstance(limit, str):
        if (text := values.unquoted(limit)) is not None:
            return text
        # A variable's value is a value, even when it reads like a column or a function call.
        if not isinstance(limit, Filled) and (column := rows.find(limit)):
            return column
        if prefer_text and not _CALL.fullmatch((limit.sql or "") if isinstance(limit, Filled) else limit):
            return limit
    if (point := values.point(limit)) is not None:
        return point
    if isinstance(limit, str) and limit.lower() in ("true", "false"):
        return limit.lower() == "true"
    return rows.expression(limit if isinstance(limit, str) else str(limit))


def optional_operand(rows: Rows, limit: Limit | None) -> Operand | None:
    return None if limit is None else operand(rows, limit)


def list_items(items: Items) -> list[object]:
    """``ACTIVE`` and ``'ACTIVE'`` are the same text."""
    return [text if isinstance(item, str) and (text := values.unquoted(item)) is not None else item for item in items]


def shown(value: object) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - 10:,} more" if len(value) > 10 else ""
        return ", ".join(map(shown, value[:10])) + more
    if values.is_column(value):
        return repr(value).removeprefix("Column<'").removesuffix("'>")
    return "null" if value is None else values.exact_text(value)  # type: ignore[arg-type]


def range_text(low: object, high: object) -> str:
    if low is not None and high is not None:
        return f"between {shown(low)} and {shown(high)}"
    return f"at least {shown(low)}" if high is None else f"at most {shown(high)}"


def ordered(low_name: str, high_name: str) -> Review:
    def review(arguments: Arguments) -> None:
        low, high = (values.point(arguments.get(name)) for name in (low_name, high_name))
        if low is None or high is None:
            return
        if isinstance(low, date) != isinstance(high, date):
            raise ValueError(f"{low_name} and {high_name} must both be numbers, or both dates")
        if satisfies(low, ">", high):
            raise ValueError(f"{low_name} is above {high_name}")

    return review

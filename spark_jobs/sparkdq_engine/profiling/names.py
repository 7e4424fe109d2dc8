"""What a column's name says of tomorrow's values, which one day's data cannot."""

from __future__ import annotations

import re

_IDENTIFIER = {"id", "uuid", "guid", "key", "pk", "sk", "no", "nr", "num", "number", "seq", "sequence", "offset"}
_MOVING = {
    *("year", "quarter", "month", "week", "weekday", "dow", "day", "hour", "date", "dt", "ds", "time", "timestamp"),
    *("period", "batch", "run", "load", "partition", "file", "filename", "version", "build", "release"),
}


def words(name: str) -> list[str]:
    """``order_id``, ``orderId`` and ``Order ID`` are the same two words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_identifier(name: str) -> bool:
    found = words(name)
    return bool(found) and (found[-1] in _IDENTIFIER or found[0] == "id")


def moves_with_time(name: str) -> bool:
    """A part of the calendar, or the label of a load."""
    return not _MOVING.isdisjoint(words(name))

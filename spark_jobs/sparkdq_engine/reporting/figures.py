"""Numbers and times as the pages show them."""

from __future__ import annotations

from datetime import datetime, timezone

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60))


def number(value: float) -> str:
    """Short enough for a chart's label. The exact value is in the rule's message."""
    if 1_000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def percent(share: float) -> str:
    """Never rounds some rows to none, or most rows to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def span(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if abs(seconds) >= size), ("s", 1))
    return f"{seconds / size:,.1f}".removesuffix(".0") + unit


def moment(when: datetime) -> str:
    """In UTC, so that the page reads the same wherever it was made. Midnight is just the date."""
    return f"{when.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

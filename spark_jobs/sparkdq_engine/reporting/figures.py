"""Numbers and times as the pages show them."""

from __future__ import annotations

from datetime import datetime, timezone
from fractions import Fraction

from sparkdq_engine.checks import values


def number(value: float) -> str:
    """Short enough for a chart's label. The exact value is in the rule's message."""
    if 1_000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def percent(share: float) -> str:
    return values.percent(Fraction(share) * 100)


def span(seconds: float) -> str:
    return values.duration(Fraction(seconds))


def moment(when: datetime) -> str:
    """In UTC, so that the page reads the same wherever it was made. Midnight is just the date."""
    return f"{when.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC")

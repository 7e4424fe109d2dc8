"""The values that rules are written with, and how they are read from text and shown again."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, timezone
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

if TYPE_CHECKING:
    from pyspark.sql import Column

Scalar: TypeAlias = bool | int | Decimal | str | date | datetime
#: What a bound compares with. ``datetime`` is a ``date``.
Point: TypeAlias = Fraction | date
#: A metric. Only infinity is a ``float``.
MetricValue: TypeAlias = Fraction | float | date | str | bool

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_INSTANT = re.compile(rf"({DATE})(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)? ?(?:(Z)|([+-]\d\d):?(\d\d)?)?)?")
SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}


class Filled(str):
    """Text that had variables put into it. As SQL it reads differently, since the values must stay values."""

    #: The text with the values escaped for Spark SQL, or None when one cannot stand where it was put.
    sql: str | None
    #: The text for results, with environment variables unexpanded.
    shown: str
    #: The text as it was written, and the values that were put in, by name.
    template: str
    variables: Mapping[str, str]


class Pending(str):
    """Text with a variable that has no value yet, so that it cannot be checked."""


def is_column(value: object) -> TypeGuard[Column]:
    return type(value).__module__.startswith("pyspark.") and type(value).__name__ == "Column"


def number(value: object) -> Fraction | None:
    """The exact number that a value is or spells."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | Fraction):
        return Fraction(value)
    if isinstance(value, str | Decimal | float) and re.fullmatch(NUMBER, spelled := str(value).strip()):
        return Fraction(Decimal(spelled))
    return None


def instant(value: object) -> date | None:
    """The date or timestamp that a value is, or spells in ISO 8601."""
    if isinstance(value, date):
        return value
    if not isinstance(value, str) or not (found := _INSTANT.fullmatch(value.strip())):
        return None
    day, clock, seconds, fraction, utc, hours, minutes = found.groups("")
    # Python 3.10 reads only the form that it writes.
    offset = "+00:00" if utc else f"{hours}:{minutes or '00'}" if hours else ""
    try:
        if not clock:
            return date.fromisoformat(day)
        return datetime.fromisoformat(f"{day}T{clock}{seconds or ':00'}.{fraction[:6]:0<6}{offset}")
    except ValueError:
        return None


def point(value: object) -> Point | None:
    found = number(value)
    return instant(value) if found is None else found


def as_datetime(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


def unquoted(value: str) -> str | None:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] == "'" else None


def exact_text(value: MetricValue | Scalar) -> str:
    """Every digit of a value; a fraction that never ends gets 40."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Fraction):
        ends = 10**400 % value.denominator == 0
        with localcontext() as context:
            context.prec = 800 if ends else 40
            return f"{Decimal(value.numerator) / value.denominator:f}"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(timezone.utc).isoformat()
    return value.isoformat() if isinstance(value, date) else str(value)


def json_value(value: MetricValue) -> int | float | str | None:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return exact_text(value)


def readable(value: MetricValue | int) -> str:
    if isinstance(value, Fraction | int) and not isinstance(value, bool):
        return f"{int(value):,}" if value.denominator == 1 else f"{float(value):,.12g}"
    return exact_text(value)


def percent(value: Fraction) -> str:
    """A percentage in few digits, which shows as 0 or 100 only when it is."""
    rounded = f"{float(value):,.1f}".removesuffix(".0")
    if rounded in ("0", "-0") and value:
        return f"{Decimal(f'{float(value):.1g}'):f}%"
    return ("99.9" if rounded == "100" and value < 100 else rounded) + "%"


def duration(seconds: Fraction) -> str:
    unit = next((unit for unit in "dhm" if abs(seconds) >= SECONDS[unit]), "s")
    return f"{float(seconds / SECONDS[unit]):,.1f}".removesuffix(".0") + unit


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

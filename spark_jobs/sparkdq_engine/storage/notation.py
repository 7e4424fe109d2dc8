"""Reads text as a number, a date or another plain type, and gives null where that would change its value."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.formats import read_formatted, read_number
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.values import DATE
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.suite import Source

_ZONE = "(?: ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?))?"
#: Up to here a float holds every whole number.
_WHOLE_LIMITS = {"float": 2**24, "double": 2**53}


@dataclass(frozen=True)
class Notation:
    """How a file spells its values. The methods take and give SQL."""

    decimal: str = "."
    thousands: str = ""
    #: Spark's datetime patterns; ISO 8601 without one.
    date_format: str | None = None
    timestamp_format: str | None = None
    #: Whether bytes are spelt in Base64, as JSON spells them.
    base64: bool = False

    @classmethod
    def of(cls, source: Source) -> Notation:
        decimal, thousands = source.option("decimal") or ".", source.option("thousands") or ""
        if decimal not in (".", ",") or decimal == thousands:
            raise SuiteError(f"{source.label}: the option decimal is '.' or ',', and differs from thousands")
        formats = source.option("dateFormat"), source.option("timestampFormat")
        return cls(decimal, thousands, *formats, base64=source.format == "json")

    def typed(self, text: str, type_name: str) -> str:
        """The text in a type that is not nested; null when it is no such value, or the type would change it."""
        target = Term("", type_name)
        if target.family == "text":
            return text
        if target.family == "float":
            return self._float(text, type_name)
        if target.base_type == "decimal":
            return self._decimal(text, target)
        if target.family == "exact":
            number = self.number(text)
            is_whole = sql.matches(number, r"[+-]?[0-9]+(?:\.0*)?")
            return sql.only_if(is_whole, f"try_cast(substring_index({number}, '.', 1) AS {type_name})")
        if target.family == "date":
            return self._date(f"trim({text})")
        if target.family == "timestamp":
            return self._timestamp(f"trim({text})", type_name)
        if type_name == "binary" and self.base64:
            return f"try_to_binary({text}, 'base64')"
        if type_name == "void":
            return "NULL"
        return f"try_parse_json({text})" if type_name == "variant" else f"try_cast({text} AS {type_name})"

    def number(self, text: str) -> str:
        """The text with a decimal point and no grouping. What is no number in this notation does not become one."""
        text = f"trim({text})"
        if self.decimal == "." and not self.thousands:
            return text
        grouped = f"|[0-9]{{1,3}}(?:{re.escape(self.thousands)}[0-9]{{3}})+" if self.thousands else ""
        fits = sql.matches(text, f"[+-]?(?:[0-9]*{grouped})(?:[{self.decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?")
        return sql.only_if(fits, f"replace(replace({text}, {sql.text(self.thousands)}, ''), '{self.decimal}', '.')")

    def _float(self, text: str, type_name: str) -> str:
        """A fraction takes the nearest float, which is what the type means. A whole number must stay itself, and
        nothing may become zero or infinite."""
        number = self.number(text)
        value, whole = f"try_cast({number} AS {type_name})", f"try_cast({number} AS DECIMAL(38,0))"
        printed = f"try_cast(CAST({value} AS STRING) AS DECIMAL(38,0))"
        stays = f"{whole} IS NULL OR {whole} IN ({printed}, try_cast({value} AS BIGINT))"
        fits = (
            f"CASE WHEN {value} = 0 THEN NOT {number} RLIKE '^[^eE]*[1-9]' "
            f"WHEN abs({value}) < {_WHOLE_LIMITS[type_name]} THEN true "
            f"ELSE abs({value}) < double('Infinity') AND ({number} RLIKE '[eE]|[.]0*[1-9]' OR {stays}) END"
        )
        special = sql.only_if(sql.matches(text, "NaN|[+-]?Inf(?:inity)?"), f"try_cast({text} AS {type_name})")
        return f"IF({fits}, {read_number(number, type_name)}, {special})"

    def _decimal(self, text: str, target: Term) -> str:
        number, scale = self.number(text), target.digits[1]
        is_short = sql.matches(number, rf"[+-]?(?=\.?[0-9])(?:[0-9]*(?:\.[0-9]{{0,{scale}}}0*)?|[0.]+[eE].[0-9]*)")
        # With an exponent, the places are the digits up to the last that is not 0, less those before the point.
        digits = f"length(regexp_replace({number}, '[0.]*[eE].*|[.]', ''))"
        before_point = f"length(regexp_extract({number}, '^[^.eE]*', 0))"
        exponent = f"try_cast(regexp_extract({number}, '^[+-]?[0-9.]+[eE]([+-]?[0-9][0-9]?[0-9]?)(?!.)') AS INT)"
        fits = f"{is_short} OR {digits} - {before_point} - {exponent} <= {scale}"
        return sql.only_if(fits, f"try_cast({number} AS {target.type})")

    def _date(self, text: str) -> str:
        if not self.date_format:
            is_day = sql.matches(text, rf"{DATE}(?:[T ]00:00(?::00(?:\.0+)?)?)?")
            return sql.only_if(is_day, f"try_cast(left({text}, 10) AS DATE)")
        moment = read_formatted(text, self.date_format)
        has_time = _replaced(self.date_format, "[HhKkmsS]", "") != self.date_format
        return sql.only_if(f"{moment} = date_trunc('DAY', {moment})" if has_time else "true", f"CAST({moment} AS DATE)")

    def _timestamp(self, text: str, type_name: str) -> str:
        """Spark would cut nanoseconds, drop the offset of a ``TIMESTAMP_NTZ``, and move a time that clocks skipped."""
        if self.timestamp_format:
            pattern = _replaced(self.timestamp_format, "S{7,9}", "SSSSSS['0']['0']['0']")
            instant = read_formatted(text, pattern)
            in_utc = read_formatted(f"concat({text}, '|Z')", _replaced(pattern, r"\[ ?[XxZzVO]+\]|[XxZzVO]", "") + "|X")
            local = local_time(f"unix_micros({in_utc})")
        else:
            instant = sql.only_if(sql.matches(text, _iso(_ZONE)), f"try_cast({text} AS TIMESTAMP)")
            local = sql.only_if(sql.matches(text, _iso("")), f"try_cast({text} AS TIMESTAMP_NTZ)")
        if type_name == "timestamp_ntz":
            return local
        exists = f"current_timezone() = 'UTC' OR coalesce(CAST({instant} AS TIMESTAMP_NTZ) = {local}, true)"
        return sql.only_if(exists, instant)


def local_time(microseconds: str) -> str:
    """The ``TIMESTAMP_NTZ`` that long after 1970, in any session's zone."""
    return f"(TIMESTAMP_NTZ'1970-01-01 00:00:00' + {microseconds} * INTERVAL '0.000001' SECOND)"


def _iso(zone: str) -> str:
    return rf"{DATE}(?:[T ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]{{1,6}}0{{0,3}})?{zone})?)?"


def _replaced(pattern: str, letters: str, replacement: str) -> str:
    """A datetime pattern with some of its letters replaced, outside its quoted text."""
    return re.sub(f"('[^']*')|{letters}", lambda found: found[1] or replacement, pattern)

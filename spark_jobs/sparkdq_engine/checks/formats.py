"""The named formats, and the strict reading of text as a number or a timestamp."""

from __future__ import annotations

import re
from collections.abc import Callable

from sparkdq_engine.checks.sql import matches, text
from sparkdq_engine.checks.values import DATE, NUMBER

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_HEX = "[0-9A-Fa-f]"
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_MAILBOX = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_ZONE = "(?: ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?))"


def time_pattern(most_decimals: int = 9) -> str:
    return rf"[T ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]{{1,{most_decimals}}})?{_ZONE}?)?"


def _ipv6() -> str:
    """RFC 3986's grammar: eight groups, or fewer around one ``::``; the last two may be an IPv4 address."""
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"

    def groups(count: int) -> str:
        return f"(?:{group}:){{{count - 2}}}{last_two}" if count > 1 else group * count

    def at_most(count: int) -> str:
        return f"(?:(?:{group}:){{0,{count - 1}}}{group})?" if count else ""

    return "|".join([groups(8), *(f"{at_most(7 - after)}::{groups(after)}" for after in range(8))])


def _pattern(pattern: str) -> Callable[[str], str]:
    return lambda value: matches(value, pattern)


def _existing(pattern: str, type_name: str) -> Callable[[str], str]:
    return lambda value: f"({matches(value, pattern)} AND try_cast({value} AS {type_name}) IS NOT NULL)"


def _email(value: str) -> str:
    # The standard's length limit also keeps Java's recursive matcher from overflowing its stack.
    pattern = rf"{_MAILBOX}(?:\.{_MAILBOX})*@(?:{_LABEL}\.)+[A-Za-z][A-Za-z0-9-]*[A-Za-z0-9]"
    return f"IF(octet_length({value}) > 254, false, {matches(value, pattern)})"


FORMATS: dict[str, Callable[[str], str]] = {
    "email": _email,
    "uuid": _pattern(f"{_HEX}{{8}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{12}}"),
    "phone": _pattern(r"\+?\(?[0-9](?:[ ().-]{0,2}[0-9]){6,14}"),
    "url": _pattern(r"(?i:https?|ftps?)://[^\s/?#:.][^\s/?#]*(?:[/?#]\S*)?"),
    "ip": _pattern(f"{_IPV4}|{_ipv6()}"),
    "ipv4": _pattern(_IPV4),
    "ipv6": _pattern(_ipv6()),
    "integer": _pattern("[+-]?[0-9]+"),
    "decimal": _pattern(_DECIMAL),
    "number": _pattern(NUMBER),
    "percentage": _pattern(f"{_DECIMAL} ?%"),
    "boolean": _pattern("(?i:true|false)"),
    "alphanumeric": _pattern("[A-Za-z0-9]+"),
    "date": _existing(DATE, "DATE"),
    "timestamp": _existing(DATE + time_pattern(), "TIMESTAMP"),
    "credit_card": _pattern("[0-9](?:[ -]?[0-9]){12,18}"),
    "cpf": _pattern(r"[0-9]{11}|[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}"),
    "cnpj": _pattern(r"[0-9A-Z]{12}[0-9]{2}|[0-9A-Z]{2}\.[0-9A-Z]{3}\.[0-9A-Z]{3}/[0-9A-Z]{4}-[0-9]{2}"),
}


def matches_format(name: str, value: str) -> str:
    """Whether a string expression has the named format; null for null."""
    return f"IF({value} IS NULL, NULL, {FORMATS[name](value)})"


def read_number(value: object, type_name: str) -> str:
    """Text as a number, or null. Spark's own cast also takes ``NaN``, ``1d`` and hexadecimal."""
    return f"IF({matches(value, f' *{NUMBER} *')}, try_cast({value} AS {type_name}), NULL)"


def read_instant(value: object, type_name: str = "TIMESTAMP") -> str:
    """ISO 8601 text as a timestamp, or null. Spark's own cast also takes ``2024`` and ``12:30``."""
    return f"IF({matches(value, f' *{DATE}(?:{time_pattern()})? *')}, try_cast({value} AS {type_name}), NULL)"


def read_formatted(value: object, pattern: str) -> str:
    """Text as a timestamp in one of Spark's datetime patterns, or null."""
    # Spark 3.5 throws on text that only its former parser took, such as 2024-1-5 for yyyy-MM-dd.
    return f"try_to_timestamp(IF({matches(value, _shape(pattern))}, {value}, NULL), {text(pattern)})"


def _shape(pattern: str) -> str:
    def piece(found: re.Match[str]) -> str:
        token = found[0]
        if token in "[]":
            return "(?:" if token == "[" else ")?"
        if token[0] == "'":
            return re.escape(token[1:-1] or "'")
        if not found[1]:
            return re.escape(token)
        if token[0] == "S":
            return f"[0-9]{{1,{len(token)}}}"
        if token[0] in "ydHhKkms" or token in ("M", "MM", "L", "LL"):
            return f"[0-9]{{{len(token)}}}" if len(token) > 1 else "[0-9]+" if token == "y" else "[0-9]{1,2}"
        return {"MMM": "[A-Za-z]{3}", "a": "[AaPp][Mm]"}.get(token, ".+")

    return re.sub(r"'[^']*'|([A-Za-z])\1*|.", piece, pattern, flags=re.DOTALL)

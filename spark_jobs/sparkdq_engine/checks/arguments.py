"""The types of argument that checks take. A check's annotations name them.

Argument checking, the JSON Schema and the reference page all derive from these.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date, timezone
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from sparkdq_engine.checks import user_sql, values
from sparkdq_engine.checks.formats import FORMATS
from sparkdq_engine.checks.rows import Drift
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.values import Pending, Point, Scalar
from sparkdq_engine.errors import did_you_mean

if TYPE_CHECKING:
    from pyspark.sql import Column
else:
    Column = object


class PendingValueError(Exception):
    """The value holds a variable that is not set yet."""


@dataclass(frozen=True)
class ArgumentType:
    label: str
    schema: Mapping[str, Any]
    #: Takes the value as written; raises ``ValueError`` with what is wrong.
    parse: Callable[[Any], Any]
    #: Whether text can be checked while its variables are unset.
    takes_pending: bool = False

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Pending) and not self.takes_pending:
            raise PendingValueError
        return self.parse(value)

    def __hash__(self) -> int:
        return id(self)


def expected(what: str, value: object) -> ValueError:
    names: dict[type, str] = {dict: "a map", list: "a list", type(None): "nothing"}
    found = next((name for each, name in names.items() if isinstance(value, each)), None)
    return ValueError(f"expected {what}, found {found or repr(str(getattr(value, 'shown', value))[:60])}")


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | Decimal | float | date):
        return values.exact_text(value)
    raise expected("text", value)


def _name(value: object) -> str:
    if not (name := _text(value)).strip():
        raise ValueError("must not be empty")
    return name


def _boolean(value: object) -> bool:
    if isinstance(value, bool | str) and (word := str(value).lower()) in ("true", "false"):
        return word == "true"
    raise expected("true or false", value)


def _amount(what: str, accept: Callable[[Fraction], bool]) -> Callable[[object], Fraction]:
    def parse(value: object) -> Fraction:
        if (amount := values.number(value)) is None or not accept(amount):
            raise expected(what, value)
        return amount

    return parse


def whole_number(least: int, most: int = 10**18) -> ArgumentType:
    what = f"a whole number from {least:,}" + (f" to {most:,}" if most < 10**18 else "")
    parse = _amount(what, lambda amount: amount.denominator == 1 and least <= amount <= most)
    return ArgumentType("integer", {"type": ["integer", "string"]}, lambda value: int(parse(value)))


def _scalar(value: object) -> Scalar:
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, bool | int | Decimal | str | date):
        return value
    raise expected("a single value", value)


def _bound(value: object) -> Point:
    if (found := values.point(value)) is None:
        raise expected("a number, or an ISO date or timestamp", value)
    return found


def _moment(value: object) -> date:
    if (found := values.instant(value)) is None:
        raise expected("an ISO date or timestamp", value)
    return found


def choice(options: Collection[str], aliases: Mapping[str, str] | None = None) -> ArgumentType:
    def parse(value: object) -> str:
        word = _text(value).strip().lower()
        word = (aliases or {}).get(word, word)
        if word not in options:
            raise ValueError(f"unknown value {_text(value)[:60]!r}{did_you_mean(word, options)}")
        return word

    spellings = [spell(word) for word in [*options, *(aliases or ())] for spell in (str.lower, str.upper, str.title)]
    schema = {"anyOf": [{"enum": list(options)}, {"enum": spellings}, {"type": "string", "pattern": r"\{\{"}]}
    return ArgumentType(" | ".join(options), schema, parse)


def list_of(item: ArgumentType, label: str, *, empty: bool = False, single: bool = True) -> ArgumentType:
    def parse(value: object) -> list[Any]:
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        if not isinstance(value, list | tuple):
            if not single:
                raise expected("a list", value)
            value = [value]
        if not value and not empty:
            raise ValueError("must not be empty")
        return [item(each) for each in value]

    array = {"type": "array", "items": item.schema}
    return ArgumentType(label, {"anyOf": [array, item.schema]} if single else array, parse, takes_pending=single)


def map_of(item: ArgumentType, label: str) -> ArgumentType:
    def parse(value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise expected("a map", value)
        return {_text(key): item(each) for key, each in value.items()}

    return ArgumentType(label, {"type": "object", "additionalProperties": item.schema}, parse)


def _known_keys(value: object, types: Mapping[str, ArgumentType]) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise expected("a map", value)
    parsed = {}
    for key, each in value.items():
        if key not in types:
            raise ValueError(f"unknown key {key!r}{did_you_mean(key, types)}")
        try:
            parsed[key] = types[key](each)
        except ValueError as problem:
            raise ValueError(f"{key}: {problem}") from None
    return parsed


def object_schema(types: Mapping[str, ArgumentType]) -> dict[str, Any]:
    properties = {name: each.schema for name, each in types.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _drift(value: object) -> Drift:
    given = _known_keys(value, _DRIFT_KEYS)
    last_runs = given.get("last_runs", Drift.last_runs)
    min_runs = given.get("min_runs", min(Drift.min_runs, last_runs))
    if min_runs > last_runs:
        raise ValueError("min_runs must not exceed last_runs")
    since = values.as_datetime(given["since"]) if "since" in given else None
    return Drift(last_runs, min_runs, since and since.replace(tzinfo=since.tzinfo or timezone.utc))


def _or_column(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: value if values.is_column(value) else parse(value)


def _type_ddl(kind: Any) -> str:
    """Unlike ``simpleString``, this quotes the names of fields and keeps ``NOT NULL``."""
    if hasattr(kind, "fields"):
        return f"struct<{_schema(kind)}>"
    if hasattr(kind, "elementType"):
        return f"array<{_type_ddl(kind.elementType)}>"
    if hasattr(kind, "keyType"):
        return f"map<{_type_ddl(kind.keyType)},{_type_ddl(kind.valueType)}>"
    return str(kind.simpleString())


def _schema(value: Any) -> str:
    if not hasattr(value, "fields"):
        return _name(value)
    return ", ".join(
        f"`{each.name.replace('`', '``')}` {_type_ddl(each.dataType)}{'' if each.nullable else ' NOT NULL'}"
        for each in value.fields
    )


def _ddl(value: Any) -> str:
    # A frame's schema cannot hold these.
    return re.sub(r"(?i)\b(var)?char\s*\(\s*\d+\s*\)", "STRING", _schema(value))


_STRING = {"type": "string"}
_NUMERIC = {"type": ["number", "string"]}
_ANY_SCALAR = {"type": ["string", "number", "boolean", "null"]}

TEXT = ArgumentType("text", _NUMERIC, _text, takes_pending=True)
NAME = ArgumentType("text", _NUMERIC, _name, takes_pending=True)
NAMES = list_of(NAME, "list of names")
BOOLEAN = ArgumentType("boolean", {"type": ["boolean", "string"]}, _boolean)
COLUMN = ArgumentType("column", _NUMERIC, _or_column(_name), takes_pending=True)
COLUMNS = list_of(COLUMN, "columns")
DDL = ArgumentType("Spark DDL", _STRING, _ddl, takes_pending=True)
SCHEMA = ArgumentType("Spark DDL", _STRING, _schema, takes_pending=True)
EXPRESSION = ArgumentType(
    "SQL expression",
    {"type": ["string", "boolean"]},
    _or_column(lambda value: user_sql.expression(_text(value))),
    takes_pending=True,
)
QUERY = ArgumentType("SQL query", _STRING, lambda value: user_sql.query(_text(value)), takes_pending=True)
#: Patterns are exempt from variables, since ``{{`` can be part of one.
PATTERN = ArgumentType("Java regex", _NUMERIC, _text)
THRESHOLD = ArgumentType("threshold", _NUMERIC, Threshold.parse)
_MOMENT = ArgumentType("date or timestamp", _STRING, _moment)
_SHARE = ArgumentType("number", _NUMERIC, _amount("a number from 0 to 1", lambda amount: 0 <= amount <= 1))
_ITEM = ArgumentType("value", _ANY_SCALAR, lambda value: None if value is None else _scalar(value), takes_pending=True)
_DRIFT_KEYS = {"last_runs": whole_number(1, 1000), "min_runs": whole_number(1, 1000), "since": _MOMENT}
_AGGREGATE_KEYS = {"percentile": _SHARE}

ColumnName: TypeAlias = Annotated[str | Column, COLUMN]
Columns: TypeAlias = Annotated[list[str | Column], COLUMNS]
MaybeColumns: TypeAlias = Annotated[list[str | Column], list_of(COLUMN, "columns", empty=True)]
Names: TypeAlias = Annotated[list[str], NAMES]
MaybeNames: TypeAlias = Annotated[list[str], list_of(NAME, "list of names", empty=True)]
TypeNames: TypeAlias = Annotated[dict[str, str], map_of(NAME, "map of column to type")]
Items: TypeAlias = Annotated[list[Scalar | None], list_of(_ITEM, "list of values", single=False)]
MaybeItems: TypeAlias = Annotated[list[Scalar | None], list_of(_ITEM, "list of values", empty=True, single=False)]
Bound: TypeAlias = Annotated[Point, ArgumentType("number, date or timestamp", _NUMERIC, _bound)]
Limit: TypeAlias = Annotated[
    Scalar | Column, ArgumentType("value, column or SQL", _ANY_SCALAR, _or_column(_scalar), True)
]
Natural: TypeAlias = Annotated[int, whole_number(0)]
Positive: TypeAlias = Annotated[int, whole_number(1, 10**9)]
Span: TypeAlias = Annotated[int, whole_number(-(10**9), 10**9)]
Margin: TypeAlias = Annotated[
    Fraction, ArgumentType("number", _NUMERIC, _amount("a number from 0", lambda each: each >= 0))
]
RelativeMargin: TypeAlias = Annotated[
    Fraction, ArgumentType("number", _NUMERIC, _amount("a number from 0 and below 1", lambda each: 0 <= each < 1))
]
Pattern: TypeAlias = Annotated[str, PATTERN]
FormatName: TypeAlias = Annotated[str, choice(FORMATS)]
Expression: TypeAlias = Annotated[str | Column, EXPRESSION]
Query: TypeAlias = Annotated[str, QUERY]
Ddl: TypeAlias = Annotated[str, DDL]
ThresholdArgument: TypeAlias = Annotated[Threshold, THRESHOLD]
CompareTo: TypeAlias = Annotated[
    Drift, ArgumentType("{last_runs, min_runs, since}", object_schema(_DRIFT_KEYS), _drift)
]
AggregateParameters: TypeAlias = Annotated[
    dict[str, Fraction],
    ArgumentType("{percentile}", object_schema(_AGGREGATE_KEYS), lambda value: _known_keys(value, _AGGREGATE_KEYS)),
]
Ipv4Network: TypeAlias = Annotated[
    ipaddress.IPv4Network,
    ArgumentType("CIDR block", _STRING, lambda value: ipaddress.IPv4Network(_text(value), strict=False)),
]
Ipv6Network: TypeAlias = Annotated[
    ipaddress.IPv6Network,
    ArgumentType("CIDR block", _STRING, lambda value: ipaddress.IPv6Network(_text(value), strict=False)),
]

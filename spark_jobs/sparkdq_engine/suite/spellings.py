"""Brings each entry of a rule list to one shape: a single rule, with its arguments under today's names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from sparkdq_engine.checks import values
from sparkdq_engine.checks.arguments import EXPRESSION, NAME, TEXT, ArgumentType, choice, expected
from sparkdq_engine.suite.classes import DQRule, built_in
from sparkdq_engine.suite.documents import Located
from sparkdq_engine.suite.model import Tolerance
from sparkdq_engine.suite.parsing import NESTED, Location, Reader, unknown_key

FORMER_FUNCTIONS = {
    "value_is_in_list": "is_in_list",
    "value_is_not_null_and_is_in_list": "is_not_null_and_is_in_list",
    "not_less_than": "is_not_less_than",
    "not_greater_than": "is_not_greater_than",
}
_REMOVED_TYPES = {
    "check": "type `check` is gone: make the metric the type, as in {type: row_count, must_be: '> 0'}",
    "custom_sql": "type `custom_sql` is now spelt `sql`",
}


def _tolerance(value: object) -> Tolerance:
    text = TEXT(value).strip()
    is_percent = text.endswith("%")
    amount = values.number(text.removesuffix("%")) if not isinstance(value, bool) else None
    if amount is None or amount < 0 or (amount > 100 if is_percent else amount.denominator != 1):
        raise expected('a number of rows such as 25, or a percentage such as "0.5%"', value)
    return Tolerance(Fraction(amount), is_percent, text if is_percent else values.counted(int(amount)))


def _metadata(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise expected("a map", value)
    return {
        str(key): getattr(item, "shown", None) or values.exact_text(item)
        for key, item in value.items()
        if item is not None
    }


TOLERANCE = ArgumentType("rows or percent", {"type": ["integer", "string"]}, _tolerance)
#: The keys that every rule has.
RULE_KEYS = {
    "name": TEXT,
    "code": NAME,
    "criticality": choice(("error", "warn"), {"warning": "warn"}),
    "filter": EXPRESSION,
    "tolerance": TOLERANCE,
    "user_metadata": ArgumentType("map", {"type": "object"}, _metadata),
    "description": NESTED,
    "metadata": NESTED,
    "table_name": NESTED,
    "run_config_name": NESTED,
}
CHECK_KEYS = ("function", "arguments", "for_each_column")


@dataclass(frozen=True)
class RawRule:
    """One rule as it was written."""

    #: A type, a function's name, or a user's function.
    kind: Any
    check_form: bool
    common: Mapping[str, Any]
    arguments: Mapping[str, Any]
    location: Location
    arguments_location: Location


def _located(items: Mapping[str, Any], *origins: object) -> Located:
    located = Located(items)
    located.key_lines = {key: line for origin in origins for key, line in getattr(origin, "key_lines", {}).items()}
    return located


def _split(raw: Mapping[str, Any], *origins: object) -> tuple[Located, Located]:
    common = {key: value for key, value in raw.items() if key in RULE_KEYS}
    rest = {key: value for key, value in raw.items() if key not in RULE_KEYS}
    return _located(common, *origins), _located(rest, *origins)


def single_rules(reader: Reader, raw: Any, location: Location) -> Iterator[RawRule]:
    """One rule for each of the entry's ``targets`` or ``for_each_column``, or else the entry itself."""
    if isinstance(raw, DQRule):
        raw = raw.as_metadata()
    if not reader.is_map(raw, location, "a rule"):
        return
    if raw.keys() >= {"type", "check"}:
        reader.refuse(location, "a rule has `type` or `check`, not both")
    elif "type" in raw:
        yield from _type_form(reader, raw, location)
    elif "check" in raw:
        yield from _check_form(reader, raw, location)
    else:
        reader.refuse(location, f"a rule needs `type` or `check`; this has {', '.join(map(str, raw)) or 'no keys'}")


def _type_form(reader: Reader, raw: Mapping[str, Any], location: Location) -> Iterator[RawRule]:
    kind = str(raw["type"])
    if kind in _REMOVED_TYPES:
        reader.refuse(location.at("type", raw), _REMOVED_TYPES[kind])
        return
    shared = {key: value for key, value in raw.items() if key not in ("type", "targets")}
    if "targets" not in raw:
        yield RawRule(kind, False, *_split(shared, raw), location, location)
        return
    for key in sorted(shared.keys() & {"code", "output"}):
        reader.refuse(location.at(key, raw), f"{key} belongs inside each target, or all of them would share it")
        del shared[key]
    if raw["targets"] == []:
        reader.refuse(location.at("targets", raw), "must not be empty")
    for target, here in reader.items(raw["targets"], location.at("targets", raw)):
        if not reader.is_map(target, here):
            continue
        if forbidden := sorted(target.keys() & {"type", "targets"}):
            reader.refuse(here.at(forbidden[0], target), f"a target cannot carry {forbidden[0]}")
            continue
        replaced = {"column", "columns"} if target.keys() & {"column", "columns"} else set()
        merged = {key: value for key, value in shared.items() if key not in replaced} | dict(target)
        yield RawRule(kind, False, *_split(merged, raw, target), here, here)


def _check_form(reader: Reader, raw: Mapping[str, Any], location: Location) -> Iterator[RawRule]:
    check, inside = raw["check"], location.at("check", raw)
    if not reader.is_map(check, inside):
        return
    for holder, known, here in ((raw, ["check"], location), (check, CHECK_KEYS, inside)):
        for key in holder.keys() - RULE_KEYS.keys() - {*known}:
            misplaced = key in CHECK_KEYS and f"unknown key {key!r}; it belongs inside `check`"
            reader.refuse(here.at(str(key), holder), misplaced or unknown_key(key, [*RULE_KEYS, *known]))
    outer, inner = ({key: held[key] for key in RULE_KEYS if held.get(key) is not None} for held in (raw, check))
    for key in outer.keys() & inner.keys():
        if repr(outer[key]) != repr(inner[key]):
            reader.refuse(inside.at(key, check), f"{key} is also given beside `check`, with another value")
    function, given, at = check.get("function"), check.get("arguments") or {}, inside.at("arguments", check)
    if not (isinstance(function, str) or callable(function)):
        reader.refuse(inside, "needs a function")
        return
    if not reader.is_map(given, at):
        return
    if known_check := built_in(function):
        function = known_check.name
    arguments = dict(given)
    if "col_name" in arguments and "column" not in arguments:
        arguments["column"] = arguments.pop("col_name")
    each = check.get("for_each_column")
    if each is None and "col_names" in arguments:
        each = arguments.pop("col_names")
    columns: list[dict[str, Any]] = [{}]
    if each is not None:
        listed = reader.items(each, inside.at("for_each_column", check))
        columns = [{"columns" if isinstance(item, list | tuple) else "column": item} for item, _ in listed]
        if each == [] or any(column.keys() & arguments.keys() for column in columns):
            reader.refuse(inside.at("for_each_column", check), "needs at least one column, and none in the arguments")
    kind = FORMER_FUNCTIONS.get(function, function) if isinstance(function, str) else function
    for column in columns:
        yield RawRule(
            kind, True, _located(outer | inner, raw, check), _located(column | arguments, given), location, at
        )

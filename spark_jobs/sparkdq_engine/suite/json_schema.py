"""The JSON Schema of suites, for editors. It derives from the tables that the loader reads by."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sparkdq_engine.checks.arguments import COLUMNS, NAME, ArgumentType, object_schema
from sparkdq_engine.checks.registry import FUNCTIONS, RULE_TYPES, Check
from sparkdq_engine.suite import places
from sparkdq_engine.suite.layouts import GROUP_KEYS
from sparkdq_engine.suite.loader import SUITE_KEYS, VALIDATIONS_KEYS
from sparkdq_engine.suite.rules import argument_types
from sparkdq_engine.suite.spellings import FORMER_FUNCTIONS, RULE_KEYS

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(types: Mapping[str, ArgumentType], required: Sequence[str] = (), /, **nested: Schema) -> Schema:
    schema = object_schema(types)
    schema["properties"] |= nested
    return schema | ({"required": list(required)} if required else {})


def _when(key: str, names: Sequence[str], then: Schema) -> Schema:
    return {"if": {"properties": {key: {"enum": list(names)}}, "required": [key]}, "then": then}


def _name(checks: Mapping[str, Check]) -> Schema:
    """Offers the built-in names, and allows a plugin's."""
    return {
        "anyOf": [
            *({"const": name, "description": checks[name].summary} for name in sorted(checks)),
            {"type": "string"},
        ]
    }


def _arguments(check: Check) -> dict[str, ArgumentType]:
    types = argument_types(check)
    return {"column": COLUMNS, "columns": COLUMNS} | types if types.keys() & {"column", "columns"} else types


def _type_rule(check: Check) -> Schema:
    types = _arguments(check)
    nested = {"output": _ref("sink")} if "output" in types else {}
    common = {name: _ref(f"key_{name}") for name in RULE_KEYS}
    target = _object(types, **nested, **common)
    return _object(types, type={}, targets=_array(target), **nested, **common)


def _function(check: Check) -> Schema:
    former = {"col_name": NAME, "col_names": COLUMNS} if "column" in check.parameters else {}
    return {"properties": {"arguments": _object(_arguments(check) | former)}}


def _place(keys: Mapping[str, ArgumentType]) -> Schema:
    return {"anyOf": [{"type": "string"}, _object(keys, transformations=_ref("transformations"))]}


def _definitions() -> Schema:
    common = {name: _ref(f"key_{name}") for name in RULE_KEYS}
    spellings = {name: [name, *(old for old, new in FORMER_FUNCTIONS.items() if new == name)] for name in FUNCTIONS}
    check = _object(
        {},
        ["function"],
        function=_name(FUNCTIONS),
        arguments={"type": "object"},
        for_each_column={"type": "array"},
        **common,
    )
    steps = [_when("type", [name], _object(keys, type={})) for name, keys in places.TRANSFORMATIONS.items()]
    return {
        **{f"key_{name}": dict(each.schema) for name, each in RULE_KEYS.items()},
        "type_rule": {
            "type": "object",
            "required": ["type"],
            "properties": {"type": _name(RULE_TYPES)},
            "allOf": [_when("type", [name], _type_rule(RULE_TYPES[name])) for name in sorted(RULE_TYPES)],
        },
        "check": check
        | {"allOf": [_when("function", spellings[name], _function(FUNCTIONS[name])) for name in sorted(FUNCTIONS)]},
        "rule": {
            "if": {"required": ["check"]},
            "then": _object({}, check=_ref("check"), **common),
            "else": _ref("type_rule"),
        },
        "rule_or_block": {
            "if": {"anyOf": [{"required": ["checks"]}, {"required": ["rules"]}]},
            "then": _object(GROUP_KEYS, checks=_array(_ref("rule")), rules=_array(_ref("rule"))),
            "else": _ref("rule"),
        },
        "rule_list": _array(_ref("rule_or_block")),
        "rules_by_table": {"type": "object", "additionalProperties": _array(_ref("rule"))},
        "rules": {"anyOf": [_ref("rule_list"), _object({"table": NAME}, ["table"]), _ref("rules_by_table")]},
        "transformations": _array(
            {
                "type": "object",
                "required": ["type"],
                "properties": {"type": {"enum": list(places.TRANSFORMATIONS)}},
                "allOf": steps,
            }
        ),
        "source": _place(places.SOURCE_KEYS),
        "sink": _place(places.SINK_KEYS),
        "row_sink": _place(places.ROW_SINK_KEYS),
        "sides": _object({}, valid=_ref("row_sink"), invalid=_place(places.INVALID_SINK_KEYS)),
    }


def schema_text() -> str:
    block = {"rules": _ref("rules"), "checks": _ref("rules"), "report": _ref("sink")}
    suite = _object(
        SUITE_KEYS | VALIDATIONS_KEYS,
        input=_ref("source"),
        references={"type": "object", "additionalProperties": _ref("source")},
        transformations=_ref("transformations"),
        validations={"anyOf": [_object(VALIDATIONS_KEYS, outputs=_ref("sides"), **block), _ref("rule_list")]},
        output=_ref("row_sink"),
        outputs={"anyOf": [_array(_ref("row_sink")), _ref("sides")]},
        **block,
    )
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A sparkdq suite, or a file of rules",
        "anyOf": [suite, _ref("rule_list"), _ref("rule_or_block"), _ref("rules_by_table")],
        "definitions": _definitions(),
    }
    return json.dumps(schema, separators=(",", ":")) + "\n"

"""Writes the files that derive from the code: the reference page of rules, and the JSON Schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from sparkdq_engine.checks.formats import FORMATS
from sparkdq_engine.checks.registry import FUNCTIONS, RULE_TYPES, Check, Parameter, parameters_of
from sparkdq_engine.checks.type_form.grading import against_thresholds
from sparkdq_engine.checks.values import exact_text
from sparkdq_engine.suite.json_schema import schema_text

ROOT = Path(__file__).parent.parent
_FLAGS = {"each": "yes; takes `tolerance`", "some": "yes", "none": "no"}
_METRIC_KEYS = parameters_of(against_thresholds)


def _argument(name: str, parameter: Parameter) -> str:
    kind = parameter.kind.label.replace(" | ", ", ")
    if parameter.required:
        return f"**`{name}`** ({kind})"
    return f"`{name}`" + ("" if parameter.default is None else f" = `{exact_text(parameter.default)}`") + f" ({kind})"


def _arguments(parameters: Mapping[str, Parameter], leaving_out: Iterable[str] = ()) -> str:
    return "<br>".join(_argument(name, each) for name, each in parameters.items() if name not in leaving_out)


def _shared(check: Check) -> Iterable[str]:
    return _METRIC_KEYS if check.finish else ["allow_nulls"]


def _table(checks: Iterable[Check]) -> str:
    rows = [
        f"| `{each.name}` | {each.summary} | {_arguments(each.parameters, _shared(each))} | {_FLAGS[each.flags_rows]} |"
        for each in sorted(checks, key=lambda each: each.name)
    ]
    return "\n".join(["| Name | Meaning | Arguments | Flags rows |", "|---|---|---|---|", *rows])


def reference_page() -> str:
    return f"""# Rule reference

<!-- Made by `make generate` from the checks' signatures. Edit those, not this page. -->

Arguments in bold are required. [Rules](rules.md) has the keys that every rule takes, and how values are compared.

## Type form

{_table(each for each in RULE_TYPES.values() if not each.finish)}

## Metrics

Each also takes {_arguments(_METRIC_KEYS).replace("<br>", ", ")}.

{_table(each for each in RULE_TYPES.values() if each.finish)}

The named formats are {", ".join(f"`{name}`" for name in FORMATS)}.

## Row functions

Null passes unless the name says otherwise, or `allow_nulls: false` is given.

{_table(each for each in FUNCTIONS.values() if each.level == "row")}

## Dataset functions

Each also takes `row_filter` (SQL expression), which applies together with `filter`.

{_table(each for each in FUNCTIONS.values() if each.level == "dataset")}
"""


GENERATED = {"docs/reference.md": reference_page, "docs/suite.schema.json": schema_text}

if __name__ == "__main__":
    for name, make in GENERATED.items():
        (ROOT / name).write_text(make(), encoding="utf-8")

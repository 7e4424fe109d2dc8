"""The rule language that the engine and Sparquet share."""

from typing import Any

from benchmarks.rules import AGGREGATES, Rule


def to_type_form(rule: Rule) -> dict[str, Any]:
    return {"code": rule.code, **_body(rule)}


def answer(rule: Rule, failed_count: int, metric_value: float | None) -> float | None:
    return metric_value if rule.kind in (*AGGREGATES, "row_count") else failed_count


def _body(rule: Rule) -> dict[str, Any]:
    match rule.kind:
        case "not_null" | "unique":
            return {"type": rule.kind, "columns": list(rule.columns)}
        case "range":
            return {"type": "range", "column": rule.column, "min": rule.arguments[0], "max": rule.arguments[1]}
        case "list":
            values = list(rule.arguments)
            return {"type": "invalid_count", "column": rule.column, "valid_values": values, "must_be": "= 0"}
        case "regex":
            return {"type": "regex", "column": rule.column, "pattern": rule.arguments[0]}
    subject = {"column": rule.column} if rule.columns else {}
    return {"type": rule.kind, **subject, "must_be": "between {} and {}".format(*rule.arguments)}

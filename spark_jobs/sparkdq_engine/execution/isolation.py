"""Keeps one rule's error from spoiling the others, and a crash from passing for a rule's error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sparkdq_engine.execution.planning import Plan
from sparkdq_engine.spark import failures

Item = TypeVar("Item")


def raise_unless_rule_error(plan: Plan, error: Exception) -> None:
    """Returns only if a rule's own expression can have caused the error."""
    if failures.is_crash(error):
        raise error
    if not failures.is_static(error):
        for table in (plan.table, *plan.references):
            table.read_whole()


def isolated(plan: Plan, take: Callable[[Sequence[Item]], Sequence[Any]], items: Sequence[Item]) -> dict[Item, Any]:
    """Takes the items' values together. When that throws, it halves them until each culprit stands alone, with its
    exception as its value."""
    try:
        return dict(zip(items, take(items), strict=True))
    except Exception as error:
        raise_unless_rule_error(plan, error)
        if len(items) == 1:
            return {items[0]: error}
    middle = len(items) // 2
    return isolated(plan, take, items[:middle]) | isolated(plan, take, items[middle:])

"""Users' own rules: functions that return a Column, and validator classes."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from sparkdq_engine.checks import values
from sparkdq_engine.checks.assessment import Assessment, Call, Measured, Offenders, Verdict
from sparkdq_engine.checks.registry import RULE_TYPES
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.errors import RuleError
from sparkdq_engine.results import ValidationResult

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class ValidatorRule:
    type: str
    #: The rule's keys, but for those that every rule has.
    params: Mapping[str, Any]


class BaseValidator(ABC):
    """A rule type of your own. It describes the table, and takes no part in the split of the rows."""

    def __init__(self, rule: ValidatorRule) -> None:
        self.rule = rule

    @abstractmethod
    def validate(self, df: DataFrame) -> ValidationResult:
        """Judges the rows that the rule's filter lets through."""


Validator = TypeVar("Validator", bound=type[BaseValidator])
VALIDATORS: dict[str, type[BaseValidator]] = {}


@overload
def register_validator(name: str) -> Callable[[Validator], Validator]: ...
@overload
def register_validator(name: str, validator: Validator) -> Validator: ...
def register_validator(name: str, validator: Any = None) -> Any:
    """Makes ``{type: name}`` run the validator. Without one, it is a class decorator."""
    from sparkdq_engine.checks import type_form  # noqa: F401  (registers the built-in names)

    if validator is None:
        return lambda decorated: register_validator(name, decorated)
    if name in RULE_TYPES:
        raise ValueError(f"{name!r} is a built-in rule type")
    if not (isinstance(validator, type) and issubclass(validator, BaseValidator)):
        raise TypeError("a validator is a subclass of BaseValidator")
    VALIDATORS[name] = validator
    return validator


def assess_validator(validator: type[BaseValidator], name: str, rows: Rows, params: Mapping[str, Any]) -> Assessment:
    frame = rows.frame()
    call = Call(lambda: validator(ValidatorRule(name, params)).validate(frame))

    def judge(measured: Measured) -> Verdict:
        result = measured[call]
        if not isinstance(result, ValidationResult):
            raise RuleError(f"the validator must return a ValidationResult, but returned {type(result).__name__}")
        metric = values.point(result.metric_value)
        return Verdict(
            result.severity,
            str(result.message or ""),
            metric,
            int(result.failed_count),
            is_whole_message=True,
            quotes_user=True,
        )

    return Assessment(f"must pass {name}", (call,), judge)


def assess_function(function: Callable[..., Any], rows: Rows, arguments: Mapping[str, Any]) -> Assessment:
    """A boolean is true for a good row; a string is the message, and null for a good row."""
    given = dict(arguments)
    parameter = inspect.signature(function).parameters.get("column")
    if parameter and isinstance(given.get("column"), str) and _wants_column(parameter.annotation):
        given["column"] = rows.as_column(given["column"])
    outcome = function(**given)
    if not values.is_column(outcome):
        raise RuleError(f"a check must return a Column, but this one returned {type(outcome).__name__}")
    term, required = rows.expression(outcome), f"must pass {getattr(function, '__name__', 'the check')}"
    if term.family == "boolean":
        return rows.demand(term.sql, required)
    if term.family != "text":
        raise RuleError(f"a check's Column must be a boolean or a string, but is {term.type}")
    return Assessment(required, offenders=Offenders(rows.within(f"{term} IS NOT NULL"), reason_sql=term.sql))


def _wants_column(annotation: object) -> bool:
    return str(getattr(annotation, "__name__", annotation)).rpartition(".")[2] == "Column"

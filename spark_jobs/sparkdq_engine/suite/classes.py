"""Rules as Python objects. They become the same dicts that a file holds."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from decimal import Decimal
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

from sparkdq_engine.checks import values
from sparkdq_engine.checks.arguments import DDL
from sparkdq_engine.checks.registry import FUNCTIONS, Check
from sparkdq_engine.errors import SuiteError

if TYPE_CHECKING:
    from pyspark.sql import Column

COLUMN_ARGUMENTS = ("column", "columns", "column1", "column2")


def built_in(function: object) -> Check | None:
    check = FUNCTIONS.get(getattr(function, "__name__", ""))
    return check if check and check.function is function else None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class _Settings:
    #: One of ``check_funcs``, or a function of your own that returns a Column.
    check_func: Callable[..., Any]
    name: str = ""
    criticality: Literal["error", "warn", "warning"] | str = "error"
    filter: str | Column | None = None
    #: The arguments that follow the column, in order.
    check_func_args: Sequence[Any] = ()
    check_func_kwargs: Mapping[str, Any] = field(default_factory=dict)
    user_metadata: Mapping[str, Any] | None = None
    tolerance: int | str | None = None

    def __repr__(self) -> str:
        # No memory address: Airflow makes a new version of a DAG whenever this text changes.
        shown = {each.name: getattr(self, each.name) for each in fields(self)}
        shown["check_func"] = getattr(self.check_func, "__name__", "")
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DQRule(_Settings):
    column: str | Column | None = None
    columns: Sequence[str | Column] | None = None
    code: str | None = None

    def as_metadata(self) -> dict[str, Any]:
        """The rule in check form. Columns and a function of your own stay the objects that they are."""
        check = built_in(self.check_func)
        given = {name: value for name in ("column", "columns") if (value := getattr(self, name)) is not None}
        parameters = check.parameters if check else inspect.signature(self.check_func).parameters
        if check and "column" in given and "column" not in parameters and next(iter(parameters)) == "columns":
            given = {"columns": [self.column]}
        free = [name for name in parameters if name not in given]
        if given and not check and not given.keys() & set(parameters) and free:
            given = {free.pop(0): next(iter(given.values()))}
        positional = dict(zip(free, self.check_func_args, strict=False))
        if len(positional) < len(self.check_func_args) or positional.keys() & self.check_func_kwargs.keys():
            raise SuiteError(f"{self._label}: too many check_func_args; it takes {', '.join(free) or 'none'}")
        arguments = given | positional | dict(self.check_func_kwargs)
        optional = {name: getattr(self, name) for name in ("name", "code", "filter", "tolerance", "user_metadata")}
        return {
            **{name: value for name, value in optional.items() if not isinstance(value, str | None) or value},
            "criticality": self.criticality,
            "check": {"function": check.name if check else self.check_func, "arguments": arguments},
        }

    def to_dict(self) -> dict[str, Any]:
        """The rule as plain data. Raises ``SuiteError`` with the reason when it cannot be."""
        try:
            return dict(_plain(self.as_metadata(), ""))
        except TypeError as problem:
            raise SuiteError(f"{self._label} cannot be serialised: {problem}") from None

    @property
    def _label(self) -> str:
        return f"the rule {self.name or getattr(self.check_func, '__name__', '')!r}"

    def __eq__(self, other: object) -> bool:
        # Positional and keyword arguments that mean the same are equal.
        return isinstance(other, DQRule) and _comparable(self.as_metadata()) == _comparable(other.as_metadata())

    def __hash__(self) -> int:
        return hash((self.check_func, self.name))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DQRowRule(DQRule):
    """A rule that judges each row by itself."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DQDatasetRule(DQRule):
    """A rule that judges rows together: keys, aggregates, references and queries."""


def rule_class(function: object) -> type[DQRule]:
    check = built_in(function)
    return DQDatasetRule if check and check.level == "dataset" else DQRowRule


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DQForEachColRule(_Settings):
    """The same rule for each of several columns. An item that is a list is a composite key."""

    columns: Sequence[str | Column | Sequence[str | Column]]

    def get_rules(self) -> list[DQRule]:
        shared = {each.name: getattr(self, each.name) for each in fields(_Settings)}
        make: Callable[..., DQRule] = rule_class(self.check_func)
        return [
            make(**shared, **{"columns" if isinstance(column, list | tuple) else "column": column})
            for column in self.columns
        ]


def expanded(rules: Sequence[Any]) -> list[Any]:
    return [each for rule in rules for each in (rule.get_rules() if isinstance(rule, DQForEachColRule) else [rule])]


def serialize_checks(checks: Sequence[DQRule | DQForEachColRule]) -> list[dict[str, Any]]:
    """Class rules as plain dicts, fit for YAML or JSON."""
    return [rule.to_dict() for rule in expanded(checks)]


def plain_data(value: Any) -> Any:
    """A suite, or a list of rules in any form, as data that JSON can hold."""
    try:
        return _plain(value, "")
    except TypeError as problem:
        raise SuiteError(f"the suite cannot be serialised: {problem}") from None


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, DQRule):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(name): _plain(item, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = expanded(value) if isinstance(value, Sequence) else sorted(value, key=str)
        return [_plain(item, key) for item in items]
    if isinstance(value, Decimal) and repr(float(value)) == str(value):
        return float(value)
    if isinstance(value, Decimal | date | PurePath):
        return value.isoformat() if isinstance(value, date) else str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if values.is_column(value):
        if key in COLUMN_ARGUMENTS and (name := re.fullmatch(r"Column<'([^\W\d][\w.]*)'>", repr(value))):
            return name[1]
        raise TypeError(f"{key} is a Column expression, which has no dependable text; write it as SQL text")
    if hasattr(value, "fields"):
        return DDL(value)
    if callable(value):
        return _importable_name(value)
    raise TypeError(f"{key} is a {type(value).__name__}, which is not plain data")


def _importable_name(function: Callable[..., Any]) -> str:
    if check := built_in(function):
        return check.name
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    # Airflow imports a DAG file under a made-up name, which the driver cannot import.
    importable = module != "__main__" and not module.startswith("unusual_prefix_")
    if not importable or getattr(sys.modules.get(module), name, None) is not function:
        raise TypeError(
            f"{name or 'its function'} cannot be imported by name; define it at the top of a module of its own"
        )
    return f"{module}:{name}"


def _comparable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    try:
        return _plain(value, "column")
    except TypeError:
        return repr(value)

"""The table of checks. A check is one typed function under ``@rule_type``, ``@row_function`` or their kin."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from sparkdq_engine.checks.arguments import BOOLEAN, TEXT, ArgumentType, choice
from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import any_of

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = dict[str, Any]
#: Checks the arguments as a whole, and may fill some in. Raises ``ValueError``.
Review = Callable[[Arguments], None]
#: ``each``: one bad row breaks the rule, so it takes a tolerance. ``some``: it flags rows. ``none``: it flags none.
FlagsRows = Literal["each", "some", "none"]
_SUBJECTS = ("column", "column1", "column2")


@dataclass(frozen=True)
class Parameter:
    kind: ArgumentType
    default: Any = inspect.Parameter.empty

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters that users set: not the positional-only ones, which the engine passes, nor the keyword-only
    ones, which a review fills in."""
    return {
        name: Parameter(_kind(parameter.annotation), parameter.default)
        for name, parameter in inspect.signature(function, eval_str=True).parameters.items()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    }


def _kind(annotation: Any) -> ArgumentType:
    if get_origin(annotation) is Annotated:
        kind: ArgumentType = annotation.__metadata__[0]
        return kind
    if get_origin(annotation) is Literal:
        return choice(get_args(annotation))
    if members := [member for member in get_args(annotation) if member is not type(None)]:
        return _kind(members[0])
    return {bool: BOOLEAN, str: TEXT}[annotation]


@dataclass(frozen=True)
class Check:
    name: str
    function: Callable[..., Any]
    level: Literal["type", "row", "dataset"]
    flags_rows: FlagsRows
    reviews: tuple[Review, ...] = ()
    #: Arguments that follow the columns in the default code.
    coded: tuple[str, ...] = ()
    #: Turns what the function returns into an assessment, with parameters of its own.
    finish: Callable[..., Assessment] | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        own = parameters_of(self.function)
        takes_allow_nulls = self.level == "row" and own.keys() & set(_SUBJECTS)
        return own | self._finishing | ({"allow_nulls": Parameter(BOOLEAN, True)} if takes_allow_nulls else {})

    @cached_property
    def _finishing(self) -> dict[str, Parameter]:
        return parameters_of(self.finish) if self.finish else {}

    @property
    def summary(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    def assess(self, rows: Rows, arguments: Arguments) -> Assessment:
        if self.level == "row":
            return rows.for_each_element(lambda: self._assess(rows, arguments))
        return self._assess(rows, arguments)

    def _assess(self, rows: Rows, arguments: Arguments) -> Assessment:
        own = {name: value for name, value in arguments.items() if name not in self._finishing}
        allow_nulls = own.pop("allow_nulls", True) if own.keys() & set(_SUBJECTS) else True
        outcome = self.function(rows, **own)
        if self.finish:
            outcome = self.finish(rows, outcome, **{name: arguments[name] for name in arguments.keys() - own.keys()})
        assessment: Assessment = outcome
        if allow_nulls or assessment.offenders is None:
            return assessment
        nulls = [f"{rows.column(own[name])} IS NULL" for name in _SUBJECTS if name in own]
        return rows.reject(any_of([*nulls, assessment.offenders.predicate]), f"{assessment.required}, and not be null")


#: By the ``type`` of the type form.
RULE_TYPES: dict[str, Check] = {}
#: By the ``function`` of the check form.
FUNCTIONS: dict[str, Check] = {}


def _registrar(table: dict[str, Check], names: tuple[str, ...] = (), **traits: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for name in names or [function.__name__]:
            table[name] = Check(name, function, **traits)
        return function

    return register


def rule_type(
    *names: str,
    flags_rows: FlagsRows,
    reviews: tuple[Review, ...] = (),
    coded: tuple[str, ...] = (),
    finish: Callable[..., Assessment] | None = None,
) -> Callable[[Function], Function]:
    return _registrar(
        RULE_TYPES, names, level="type", flags_rows=flags_rows, reviews=reviews, coded=coded, finish=finish
    )


def row_function(*reviews: Review) -> Callable[[Function], Function]:
    return _registrar(FUNCTIONS, level="row", flags_rows="each", reviews=reviews)


def dataset_function(*reviews: Review, flags_rows: FlagsRows = "some") -> Callable[[Function], Function]:
    return _registrar(FUNCTIONS, level="dataset", flags_rows=flags_rows, reviews=reviews)


def at_least_one(*names: str) -> Review:
    def review(arguments: Arguments) -> None:
        if not arguments.keys() & set(names):
            raise ValueError(f"needs at least one of: {', '.join(names)}")

    return review


def exactly_one(*names: str) -> Review:
    def review(arguments: Arguments) -> None:
        if len(arguments.keys() & set(names)) != 1:
            raise ValueError(f"needs exactly one of: {', '.join(names)}")

    return review

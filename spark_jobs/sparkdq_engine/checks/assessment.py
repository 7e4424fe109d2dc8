"""What a check hands to the executor: what to measure, how to judge it, and which rows offend."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.values import MetricValue
from sparkdq_engine.results import Severity

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Aggregate:
    """One SQL aggregate over the input."""

    sql: str


@dataclass(frozen=True)
class Count:
    """The number of rows for which a predicate is true."""

    predicate: str


@dataclass(frozen=True)
class Key:
    """Columns taken together, within a scope. Nulls equal each other."""

    terms: tuple[Term, ...]
    scope: str = "true"


@dataclass(frozen=True)
class Distinct:
    """The number of different values of a key."""

    key: Key


@dataclass(frozen=True)
class Repeats:
    """The number of rows whose key another row has too."""

    key: Key


@dataclass(frozen=True)
class GroupSum:
    """The sum, over the groups of the rows in scope, of an aggregate. Those with the same keys share one shuffle."""

    keys: tuple[Term, ...]
    scope: str
    sql: str


@dataclass(frozen=True, eq=False)
class FirstRows:
    """The first few rows of a frame that the check derived."""

    frame: DataFrame
    limit: int = 1


@dataclass(frozen=True, eq=False)
class Call:
    """Whatever a user's own code returns."""

    function: Callable[[], object]


Measurement: TypeAlias = Aggregate | Count | Distinct | Repeats | GroupSum | FirstRows | Call
Measured: TypeAlias = Mapping[Measurement, Any]


@dataclass(frozen=True)
class Verdict:
    severity: Severity
    #: What was found, in words. It holds no cell values, apart from the metric itself.
    found: str
    metric: MetricValue | None = None
    failed_count: int = 0
    failed_groups: int | None = None
    #: What to say in place of the assessment's ``required``.
    required: str | None = None
    #: Whether ``found`` is the whole message.
    is_whole_message: bool = False
    #: Whether ``found`` has text from the suite or from a user's code, in which there can be a secret.
    quotes_user: bool = False


@dataclass(frozen=True)
class Offenders:
    """The rows that a rule flags."""

    predicate: str
    #: How to count them, when there is a cheaper way than evaluating the predicate.
    counter: Measurement | None = None
    #: The reason stored with each row; by default, what the rule requires.
    reason: str | None = None
    #: An expression for the reason, when it differs from row to row.
    reason_sql: str | None = None
    only_if_broken: bool = False

    @property
    def count(self) -> Measurement:
        return self.counter or Count(self.predicate)


@dataclass(frozen=True)
class Assessment:
    #: What the rule asks for, such as "must not be null".
    required: str
    measurements: tuple[Measurement, ...] = ()
    #: Plain Python. Without one, a single offending row breaks the rule.
    judge: Callable[[Measured], Verdict] | None = None
    offenders: Offenders | None = None
    #: Whether ``required`` reads on from the columns' names, as in "id must not be null".
    is_about_columns: bool = False
    #: The rows that a query found, for the rule's own sink.
    failed_rows: DataFrame | None = None


def pass_if(holds: bool) -> Severity:
    return "pass" if holds else "fail"

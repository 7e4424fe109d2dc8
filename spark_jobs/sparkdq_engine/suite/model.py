"""A suite once it has been checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from sparkdq_engine.checks.assessment import Assessment
from sparkdq_engine.checks.registry import FlagsRows
from sparkdq_engine.checks.rows import Drift, Rows
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.secrets import Secrets

#: The driver's environment variable that holds the JDBC options of each ``conn_id``, as JSON.
CONNECTIONS_VARIABLE = "SPARKDQ_CONNECTIONS"
#: Formats that keep a log of their own, and so commit a write as a whole.
TABLE_FORMATS = ("delta", "iceberg", "hudi")

PlaceOverride = str | Mapping[str, Any]
#: Which rows a sink gets. ``output`` gets all of them.
Role = Literal["valid", "invalid", "output", "failed_rows", "report"]


@dataclass(frozen=True)
class Overrides:
    """What a caller sets over the suite. A place given as a string replaces only the path."""

    input: PlaceOverride | None = None
    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    references: Mapping[str, PlaceOverride] = field(default_factory=dict)
    report: PlaceOverride | None = None
    valid: PlaceOverride | None = None
    invalid: PlaceOverride | None = None
    on_failure: str | None = None
    select: str | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Transformation:
    type: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Place:
    #: None for a catalog table, whose format the catalog knows.
    format: str | None = None
    path: str | None = None
    table: str | None = None
    conn_id: str | None = None
    options: dict[str, str] = field(default_factory=dict, repr=False)
    transformations: tuple[Transformation, ...] = ()

    def option(self, *names: str) -> str | None:
        """Spark's option names ignore case."""
        wanted = {name.lower() for name in names}
        return next((value for name, value in self.options.items() if name.lower() in wanted), None)

    @property
    def label(self) -> str:
        return self.path or self.table or self.format or ""


@dataclass(frozen=True)
class Source(Place):
    schema: str | None = None


@dataclass(frozen=True)
class Sink(Place):
    role: Role = "output"
    #: None refuses a destination that holds another run's data.
    mode: str | None = None
    partition_by: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    write_on_failure: bool = False
    #: True for ``_errors`` and ``_warnings``, or the name of a column of codes.
    annotate: bool | str = False
    #: The codes whose rows an invalid sink keeps; empty for all.
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tolerance:
    amount: Fraction
    is_percent: bool
    text: str

    def allows(self, failed: int, total: int) -> bool:
        return failed <= (self.amount * total / 100 if self.is_percent else self.amount)


@dataclass(frozen=True)
class Rule:
    #: The type, or the function's name.
    kind: str
    code: str
    assess: Callable[[Rows], Assessment]
    flags_rows: FlagsRows
    name: str = ""
    columns: tuple[str, ...] = ()
    #: In check form, a column may also be an expression.
    check_form: bool = False
    warns: bool = False
    filters: tuple[Any, ...] = ()
    tolerance: Tolerance | None = None
    user_metadata: Mapping[str, str] = field(default_factory=dict)
    drift: Drift | None = None
    #: Where the rows of a ``failed_rows`` query go.
    output: Sink | None = None
    #: Added by the engine, and left out of the results when it passes.
    implicit: bool = False

    @property
    def splits_rows(self) -> bool:
        return self.flags_rows != "none" and not self.warns

    @property
    def output_name(self) -> str:
        return f"failed_rows:{self.code}"


@dataclass(frozen=True)
class Suite:
    name: str
    rules: tuple[Rule, ...]
    input: Source | None = None
    references: Mapping[str, Source] = field(default_factory=dict)
    transformations: tuple[Transformation, ...] = ()
    on_failure: str = "fail"
    tolerance: Tolerance | None = None
    samples: int = 0
    #: By name: ``failed_rows:CODE``, ``invalid``, ``valid``, ``output`` or ``outputs[N]``, ``report``. They are
    #: published in this order, so that no row leaves before the rejects are safe.
    sinks: Mapping[str, Sink] = field(default_factory=dict)
    #: The catalog tables that rules name.
    reference_tables: tuple[str, ...] = ()
    #: Where the suite itself is kept, if on this machine.
    file: Path | None = None
    #: The files and packages of users' own rules.
    modules: list[Path] = field(default_factory=list)
    #: Whether the rules are in a table that could not be read yet.
    incomplete: bool = False
    secrets: Secrets = field(default_factory=Secrets)

    def require_input(self) -> Source:
        if self.input is None:
            raise SuiteError(f"{self.name}: there is no input; set `input` in the suite, or pass one")
        return self.input

    @property
    def has_row_sinks(self) -> bool:
        return any(sink.role != "report" for sink in self.sinks.values())

    @property
    def places(self) -> list[Place]:
        return [*([self.input] if self.input else []), *self.references.values(), *self.sinks.values()]

    @property
    def connection_ids(self) -> set[str]:
        return {place.conn_id for place in self.places if place.conn_id}

"""What profiling finds. Its size depends on the number of columns, never on the number of rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Kind = Literal["integer", "fraction", "text", "time", "boolean", "other"]


@dataclass
class ColumnProfile:
    """One column, or one field of a struct. A statistic that does not apply to its kind keeps its default."""

    name: str
    type: str
    kind: Kind
    #: A field of a struct, whose ``name`` is a path.
    is_nested: bool = False
    #: Another column has this name too, so no rule can tell them apart.
    is_ambiguous: bool = False
    #: Values that are not null.
    present: int = 0
    #: An estimate, except for a column with ``value_counts`` and for a key.
    distinct: int | None = None
    #: As Spark prints them, so with every digit and in the session's time zone.
    lowest: str | None = None
    highest: str | None = None
    mean: float | None = None
    stddev: float | None = None
    #: NaN and infinities, which the other statistics leave out.
    not_finite: int = 0
    #: Empty texts, which lengths and formats leave out.
    empty: int = 0
    shortest: int | None = None
    longest: int | None = None
    #: The named format that fits the text best, and how many values do not have it.
    format: str | None = None
    off_format: int = 0
    #: Seconds since the epoch, for times and for text that holds them.
    oldest: float | None = None
    newest: float | None = None
    #: Every value of a column that has few, most frequent first.
    value_counts: dict[str, int] = field(default_factory=dict)

    @property
    def filled(self) -> int:
        """The values that the statistics are about."""
        return self.present - self.empty - self.not_finite


@dataclass
class Profile:
    now: datetime
    row_count: int
    columns: list[ColumnProfile]
    #: Likely keys that were checked and never repeat, the most likely first.
    keys: list[tuple[str, ...]] = field(default_factory=list)

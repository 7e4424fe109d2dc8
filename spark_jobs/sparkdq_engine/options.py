"""What can differ between two runs of one suite. It goes from the command or the operator to the run as it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    #: The clock that rules use. As text it is ISO 8601, and UTC when it has no offset.
    now: str | date | None = None
    #: The run's place in the history; by default, ``now``.
    as_of: str | date | None = None
    #: A later run with this id replaces what this one writes.
    run_id: str | None = None
    #: Where the run's page goes.
    html: str | None = None
    #: Turns every fast method off.
    plain: bool = False
    #: Set by a sensor: at any other severity no sink is written, whatever the suite says.
    write_only_on: Sequence[str] | None = None
    #: The same for all indexes of a mapped task in one DAG run, which may not overwrite each other's files.
    siblings: str | None = None

"""The instants that a run is given: ``now`` and ``as_of``."""

from __future__ import annotations

from datetime import date, datetime, timezone

from sparkdq_engine.checks import values
from sparkdq_engine.errors import SuiteError


def parse_instant(value: str | date) -> datetime:
    """An instant in UTC. A value with no offset is taken to be in UTC."""
    if (found := values.instant(value)) is None:
        raise SuiteError(f"{value!r} is not an ISO 8601 date or timestamp, such as 2027-01-02T06:00:00+00:00")
    moment = values.as_datetime(found)
    utc = moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
    return datetime.combine(utc.date(), utc.time(), timezone.utc)

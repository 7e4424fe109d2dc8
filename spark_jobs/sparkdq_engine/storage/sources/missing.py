"""Tells a source that is not there yet, which a sensor waits for, from one that cannot be read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sparkdq_engine.errors import InputMissingError, SparkDQError

_MISSING = re.compile(
    r"PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|Path does not exist"
    r"|DELTA_(PATH_DOES_NOT_EXIST|TABLE_NOT_FOUND|MISSING_DELTA_TABLE)"
    # Each database and Spark Connect server has its own words.
    r"|(?i:(relation|table|view|object) (\S+ )?(does not exist|doesn't exist|not found)|no such table)"
    r"|Invalid object name|SQLSTATE=42704|No (commit )?files (found|in log segment)|Invalid table location"
)


@contextmanager
def naming_missing(label: str) -> Iterator[None]:
    try:
        yield
    except SparkDQError:
        raise
    except Exception as error:
        if not _MISSING.search(str(error)):
            raise
        raise InputMissingError(f"{label} does not exist, or holds no files") from None

"""Helpers for users' own check functions."""

from __future__ import annotations

from pyspark.sql import Column
from pyspark.sql import functions as F


def make_condition(condition: Column, message: str | Column, alias: str | None = None) -> Column:
    """The message where the condition, which means "failed", is true; null elsewhere."""
    # A message built from a null cell is null, which would read as a good row.
    outcome = F.when(condition, F.coalesce(F.lit(message).cast("string"), F.lit("the check failed")))
    return outcome.alias(alias) if alias else outcome

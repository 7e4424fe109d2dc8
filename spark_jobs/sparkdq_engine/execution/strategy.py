"""Chooses what to cache and how to count, from a few facts about the run. Nothing here touches Spark."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from sparkdq_engine.spark.stability import Stability


class RowsWanted(Enum):
    """Whether the rows will be asked for after the verdict, and so must be the ones that were measured."""

    NEVER = auto()
    #: A caller of ``validate`` may ask for them later.
    PERHAPS = auto()
    CERTAINLY = auto()


class Caching(Enum):
    NONE = auto()
    #: Reading again would give the same rows, but slowly.
    FOR_SPEED = auto()
    #: Reading again could give other rows than were measured.
    FOR_RESULTS = auto()


@dataclass(frozen=True, kw_only=True)
class Facts:
    rows_wanted: RowsWanted
    input: Stability
    #: About how many queries would read the input, if each measurement were taken from it.
    passes: int = 1
    #: The suite has a tolerance, which is about the invalid rows of all rules together.
    has_tolerance: bool = False
    #: A rule's own expression could give another value for the same row, as ``rand()`` does.
    has_volatile_flags: bool = False
    #: The valid sink can take the rows as they are flagged, and every rule gives the same answer for its copy.
    can_write_early: bool = False
    plain: bool = False


@dataclass(frozen=True, kw_only=True)
class Strategy:
    rows_wanted: RowsWanted
    input: Caching
    #: Offending rows are counted from the very flags that split them, and not in the shared scan.
    counts_from_flags: bool
    #: ``FOR_SPEED`` keeps the rows that have a flag, and ``FOR_RESULTS`` all rows with their flags.
    flags: Caching
    #: The valid rows are staged in the pass that flags them, before the verdict is known.
    writes_early: bool


def choose_strategy(facts: Facts) -> Strategy:
    delivers_rows = facts.rows_wanted is RowsWanted.CERTAINLY
    pins_flags = facts.has_volatile_flags and facts.rows_wanted is not RowsWanted.NEVER
    counts_from_flags = delivers_rows or facts.has_tolerance or pins_flags
    is_repeatable = facts.input is Stability.STABLE and not pins_flags
    return Strategy(
        rows_wanted=facts.rows_wanted,
        input=caching_for(facts.input, facts.rows_wanted, is_read_again=counts_from_flags or facts.passes > 1),
        counts_from_flags=counts_from_flags,
        flags=Caching.FOR_RESULTS if pins_flags else Caching.FOR_SPEED if delivers_rows else Caching.NONE,
        writes_early=delivers_rows and is_repeatable and facts.can_write_early and not facts.plain,
    )


def caching_for(stability: Stability, rows_wanted: RowsWanted, *, is_read_again: bool) -> Caching:
    if stability is Stability.VOLATILE and (is_read_again or rows_wanted is not RowsWanted.NEVER):
        return Caching.FOR_RESULTS
    # A lake table is not cached just to be measured.
    if stability is Stability.LIVE and rows_wanted is RowsWanted.CERTAINLY:
        return Caching.FOR_RESULTS
    return Caching.FOR_SPEED if stability is Stability.COSTLY and is_read_again else Caching.NONE

"""Counts distinct and repeated keys exactly, without shuffling every key where that can be avoided.

A first pass finds the few groups that can hold a repeat; only their rows are then grouped by the real key.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks.assessment import Aggregate, Count, Key, Measured
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.execution.helpers import Expression, Helper, Lookup, RepeatTest, groups, with_helpers
from sparkdq_engine.execution.table import Table
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.spark.session import Session

#: Below this, the plain method's one query beats any two.
MANY_ROWS = 200_000
#: The most suspects that reach the driver, and the most keys that are broadcast.
MOST_SUSPECTS = 200_000
#: A bitmap pays while there is a key for every so many of its bits.
_BITS_A_KEY = 32
#: With 256 keys a group, the groups of ten million keys fit Spark's fast hash map.
_WORDS = 4
#: So many hashes fit a processor's cache.
_HASHES_A_PARTITION = 150_000
_PROBED_ROWS = 20_000
#: Hashing pays when more than this share of the probed rows differ.
LEAST_DISTINCT_SHARE = 0.99
#: Of a key as wide as a whole row, this many columns mostly tell the rows apart.
_FIRST_COLUMNS = 4


@dataclass(frozen=True)
class Suspects:
    """The groups of keys that may hold a repeat."""

    method: Literal["bitmap", "hash"]
    #: An expression that gives each row's group.
    group: str
    #: The groups, as text with commas.
    listed: str
    #: Rows minus distinct keys, where the first pass knows it.
    surplus: int | None = None
    #: Whether the first pass knows that no key has more than two rows.
    only_pairs: bool = False


@dataclass(frozen=True)
class KeyCounts:
    distinct: int
    #: Rows whose key another row has too; None when nobody asked.
    repeats: int | None
    #: None after the plain method, which groups all the rows.
    suspects: Suspects | None
    #: The repeated keys with their ``copies``, if they were cached.
    repeated: DataFrame | None = None


def preliminaries(key: Key) -> list[Aggregate | Count]:
    """What the shared scan finds out about a key, to choose the method by."""
    return [Count(key.scope), *_null_counts(key), *(end for term in _integers(key) for end in _ends(term))]


def _integers(key: Key) -> Sequence[Term]:
    # An expression's values could differ in the next pass, and so leave the range that was measured.
    return key.terms if all(term.type in INTEGER_BITS and term.is_column for term in key.terms) else ()


def _null_counts(key: Key) -> list[Count]:
    return [Count(f"{term} IS NULL") for term in _integers(key)]


def _ends(term: Term) -> tuple[Aggregate, Aggregate]:
    return Aggregate(f"min({term})"), Aggregate(f"max({term})")


class KeyCounter:
    """Works with one key, once the shared scan has taken its ``preliminaries``."""

    def __init__(self, session: Session, table: Table, key: Key, helpers: Sequence[Helper], measured: Measured) -> None:
        self._session, self._table, self._key, self._helpers, self._measured = session, table, key, helpers, measured
        self._rows: int = measured[Count(key.scope)]

    def count(self, *, with_repeats: bool, keep_repeated: bool) -> KeyCounts:
        """:param keep_repeated: rows are about to be flagged by the repeated keys, so those are cached."""
        suspects = None if self._session.plain or self._rows < MANY_ROWS else self._suspects()
        if suspects and not suspects.listed:
            return KeyCounts(self._rows, 0, suspects)
        repeated = self._session.cached(self._repeated(suspects)) if with_repeats and keep_repeated else None
        if suspects and suspects.surplus is not None and (suspects.only_pairs or not with_repeats):
            repeats = 2 * suspects.surplus if suspects.only_pairs else None
            return KeyCounts(self._rows - suspects.surplus, repeats, suspects, repeated)
        totals = (repeated or self._repeated(suspects)).selectExpr("count(*)", "coalesce(sum(copies), 0)")
        keys, copies = totals.collect()[0]
        return KeyCounts(self._rows - copies + keys, copies, suspects, repeated)

    def as_helper(self, test: RepeatTest, counts: KeyCounts) -> Helper:
        """The helper that computes the test, now that the key has been counted."""
        # A user's expression may give other values next time, so it is looked up even with no repeats seen.
        if not counts.repeats and not self._helpers:
            return Expression(F.lit(None), name=test.name)
        # A join on plain integers is several times faster than a null-safe one.
        nulls = [self._measured[each] for each in _null_counts(self._key)]
        repeated_keys = (counts.repeats or 0) - (self._rows - counts.distinct)
        lookup = Lookup((counts.repeated or self._repeated(counts.suspects)).drop("copies"), self._key.terms)
        return replace(
            lookup, nulls_match=not nulls or any(nulls), broadcast=repeated_keys <= MOST_SUSPECTS, name=test.name
        )

    def _in_scope(self) -> DataFrame:
        return self._table.rows(self._helpers, self._key.scope)

    def _repeated(self, suspects: Suspects | None) -> DataFrame:
        rows = self._in_scope()
        if suspects and suspects.listed:
            listed = self._session.spark.range(1).select(F.explode(F.split(F.lit(suspects.listed), ",")).alias("k0"))
            group = Term(suspects.group, "bigint")
            match = Lookup(listed.selectExpr("CAST(k0 AS BIGINT) AS k0"), [group], nulls_match=False, broadcast=True)
            rows = with_helpers(rows, [match]).where(f"{match.name} IS NOT NULL")
        return groups(rows, self._key.terms, {"copies": "count(*)"}).where("copies > 1")

    def _suspects(self) -> Suspects | None:
        if packed := self._packed():
            return self._by_bitmap(*packed)
        return next(filter(None, map(self._by_hash, self._telling_hashes())), None)

    def _packed(self) -> tuple[str, int] | None:
        """The key as one small number, and a bound on it, if its integers lie close together. Null is the digit 0."""
        digits, size = [], 1
        for term in _integers(self._key):
            low, high = (self._measured[end] or 0 for end in _ends(term))
            digits.append(
                f"coalesce(CAST({term} AS BIGINT) - CAST('{low}' AS BIGINT) + 1L, 0L)" + f" * {size}L" * (size > 1)
            )
            size *= high - low + 2
        return (f"({' + '.join(reversed(digits))})", size) if digits and size <= _BITS_A_KEY * self._rows else None

    def _by_bitmap(self, packed: str, size: int) -> Suspects | None:
        """Sets a bit for each key, 256 keys to a group. A group with more rows than bits holds a repeat."""
        shift = 6 + int(math.log2(_WORDS))
        keys = (
            self._in_scope()
            .selectExpr(f"{packed} AS k")
            .selectExpr(
                f"shiftright(k, {shift}) AS g",
                f"shiftleft(1L, CAST(shiftright(k, 6) & {_WORDS - 1} AS INT)) AS word",
                "CAST(k & 63 AS INT) AS bit",
            )
        )
        # Shifts, because the processor would mispredict an IF on every row.
        words = [f"bit_or(shiftleft(shiftright(word, {word}) & 1L, bit))" for word in range(_WORDS)]
        surplus = f"count(*) - ({' + '.join(f'bit_count({word})' for word in words)})"
        # Each key's first copy cancels out here, so there is a bit for each further copy only if no key has three.
        pairs = f"bit_count({' ^ '.join(words)} ^ bit_xor(shiftleft(1L, bit)))"
        crowded = aggregate(keys, ["g"], {"surplus": surplus, "pairs": pairs}).where("surplus > 0")
        totals = "coalesce(sum(surplus), 0)", "sum(surplus - pairs) = 0"
        if (found := _listed(crowded, *totals, are_few=size >> shift < MOST_SUSPECTS)) is None:
            return None
        return Suspects("bitmap", f"shiftright({packed}, {shift})", *found)

    def _telling_hashes(self) -> list[str]:
        """The hashes worth trying, cheapest first: that of the key's first columns, then that of all of them.

        A hash that often repeats in the first rows is left out. That only chooses between exact methods. So are
        columns whose equal values can hash differently, such as 0.0 and -0.0.
        """
        terms = [
            term.sql
            for term in self._key.terms
            if term.family not in ("other", "float") and " collate " not in term.type
        ]
        if not terms:
            return []
        hashes = list(dict.fromkeys(f"xxhash64({', '.join(part)})" for part in (terms[:_FIRST_COLUMNS], terms)))
        first = self._in_scope().selectExpr(f"array({', '.join(hashes)}) AS g").limit(_PROBED_ROWS)
        shares = (f"size(collect_set(g[{index}])) / greatest(count(*), 1)" for index in range(len(hashes)))
        found = first.coalesce(1).selectExpr(*shares).collect()[0]
        return [
            digest for digest, share in zip(hashes, found, strict=True) if share == found[-1] > LEAST_DISTINCT_SHARE
        ]

    def _by_hash(self, digest: str) -> Suspects | None:
        # Partitioning first leaves out the partial aggregation, which is wasted on keys that rarely repeat.
        partitions = min(math.ceil(self._rows / _HASHES_A_PARTITION), 10_000)
        hashes = self._in_scope().selectExpr(f"{digest} AS g").repartition(partitions, "g")
        found = _listed(aggregate(hashes, ["g"], {"copies": "count(*)"}).where("copies > 1"))
        return Suspects("hash", digest, found[0]) if found else None


def _listed(suspects: DataFrame, *totals: str, are_few: bool = False) -> tuple[Any, ...] | None:
    """The groups' ids and some totals, unless there are too many of them."""
    listed = "concat_ws(',', collect_list(CAST(g AS STRING)))"
    # A limit costs a further stage.
    bounded = suspects.coalesce(1) if are_few else suspects.limit(MOST_SUSPECTS + 1)
    size, *found = bounded.selectExpr("count(*)", listed, *totals).collect()[0]
    return tuple(found) if size <= MOST_SUSPECTS else None

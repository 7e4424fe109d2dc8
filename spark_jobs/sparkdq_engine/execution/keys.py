"""Counts distinct and repeated keys exactly, without shuffling every key where that can be avoided.

A first pass finds the few groups that can hold a repeat; only their rows are then grouped by the real key.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Aggregate, Count, Key, Measured
from sparkdq_engine.checks.sql import INTEGER_BITS, Term
from sparkdq_engine.execution.table import Derived, Lookup, Table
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
#: Of a key as wide as a whole row, this many columns mostly tell the rows apart.
_FIRST_COLUMNS = 4


@dataclass(frozen=True)
class KeyCounts:
    distinct: int
    #: Rows whose key another row has too; None when nobody asked.
    repeats: int | None


@dataclass(frozen=True)
class _Suspects:
    #: An expression that gives each row's group.
    group: str
    #: The groups that may hold a repeat, as text with commas.
    listed: str
    #: Rows minus distinct keys, where the first pass knows it.
    surplus: int | None = None
    only_pairs: bool = False


def preliminaries(key: Key) -> list[Aggregate | Count]:
    """What the shared scan finds out about a key, to choose the method by."""
    return [Count(key.scope), *_null_counts(key), *(end for term in _integers(key) for end in _ends(term))]


def _integers(key: Key) -> Sequence[Term]:
    # An expression's values could differ in the next pass, and so leave the range that was measured.
    return key.terms if all(term.type in INTEGER_BITS and term.sql[0] == "`" for term in key.terms) else ()


def _null_counts(key: Key) -> list[Count]:
    return [Count(f"{term} IS NULL") for term in _integers(key)]


def _ends(term: Term) -> tuple[Aggregate, Aggregate]:
    return Aggregate(f"min({term})"), Aggregate(f"max({term})")


class KeyCounter:
    def __init__(self, table: Table, session: Session, key: Key, measured: Measured) -> None:
        self._table, self._session, self._key, self._measured = table, session, key, measured
        self._rows: int = measured[Count(key.scope)]

    def count(self, *, keep_repeated: bool = False) -> KeyCounts:
        """Also gives the key's helper its meaning, if a rule flags rows by it."""
        helper = self._table.repeats.get(self._key)
        suspects = self._suspects() if self._rows >= MANY_ROWS else None

        @cache
        def repeated() -> DataFrame:
            frame = self._repeated(suspects)
            return self._session.cached(frame) if helper and keep_repeated else frame

        repeats: int | None
        if suspects and not suspects.listed:
            surplus = repeats = 0
        elif suspects and suspects.surplus is not None and (suspects.only_pairs or not helper):
            surplus, repeats = suspects.surplus, 2 * suspects.surplus if helper else None
        else:
            keys, copies = repeated().selectExpr("count(*)", "coalesce(sum(copies), 0)").collect()[0]
            surplus, repeats = copies - keys, copies
        if helper:
            # A join on plain integers is several times faster than a null-safe one.
            nulls = [self._measured[each] for each in _null_counts(self._key)]
            nulls_match = not nulls or any(nulls)
            is_few = (repeats or 0) - surplus <= MOST_SUSPECTS
            lookup = Lookup(lambda: repeated().drop("copies"), self._key.terms, nulls_match, is_few)
            # A user's expression may give other values next time, so it is looked up even with no repeats seen.
            fixed = not self._table.needed([self._key.scope, lookup.needs])
            self._table.helpers[helper] = Derived(F.lit(None), 0) if fixed and not repeats else lookup
        return KeyCounts(self._rows - surplus, repeats)

    def _repeated(self, suspects: _Suspects | None) -> DataFrame:
        where = self._key.scope
        if suspects and suspects.listed:
            groups = self._session.spark.range(1).select(F.explode(F.split(F.lit(suspects.listed), ",")).alias("k0"))
            groups = groups.selectExpr("CAST(k0 AS BIGINT) AS k0")
            group = Term(suspects.group, "bigint")
            match = self._table.add(Lookup(lambda: groups, [group], nulls_match=False, broadcast=True))
            where = sql.all_of([where, f"{match} IS NOT NULL"])
        return self._table.groups(self._key.terms, {"copies": "count(*)"}, where).where("copies > 1")

    def _suspects(self) -> _Suspects | None:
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

    def _by_bitmap(self, packed: str, size: int) -> _Suspects | None:
        shift = 6 + int(math.log2(_WORDS))
        keys = self._table.select([f"{packed} AS k"], self._key.scope).selectExpr(
            f"shiftright(k, {shift}) AS g",
            f"shiftleft(1L, CAST(shiftright(k, 6) & {_WORDS - 1} AS INT)) AS word",
            "CAST(k & 63 AS INT) AS bit",
        )
        # Shifts, because the processor would mispredict an IF on every row.
        words = [f"bit_or(shiftleft(shiftright(word, {word}) & 1L, bit))" for word in range(_WORDS)]
        surplus = f"count(*) - ({' + '.join(f'bit_count({word})' for word in words)})"
        # Each key's first copy cancels out here, so there is a bit for each further copy only if no key has three.
        pairs = f"bit_count({' ^ '.join(words)} ^ bit_xor(shiftleft(1L, bit)))"
        groups = aggregate(keys, ["g"], {"surplus": surplus, "pairs": pairs}).where("surplus > 0")
        totals = "coalesce(sum(surplus), 0)", "sum(surplus - pairs) = 0"
        if (found := _listed(groups, *totals, are_few=size >> shift < MOST_SUSPECTS)) is None:
            return None
        return _Suspects(f"shiftright({packed}, {shift})", *found)

    def _telling_hashes(self) -> list[str]:
        """Of the hashes of the key's first columns and of all that hash alike when equal, those that rarely repeat.

        A look at the first rows chooses between exact methods, and has no say in the result.
        """
        terms = [
            term.sql
            for term in self._key.terms
            if term.family not in ("other", "float") and " collate " not in term.type
        ]
        if not terms:
            return []
        hashes = list(dict.fromkeys(f"xxhash64({', '.join(part)})" for part in (terms[:_FIRST_COLUMNS], terms)))
        first = self._table.select([f"array({', '.join(hashes)}) AS g"], self._key.scope).limit(_PROBED_ROWS)
        shares = (f"size(collect_set(g[{index}])) / greatest(count(*), 1)" for index in range(len(hashes)))
        found = first.coalesce(1).selectExpr(*shares).collect()[0]
        return [digest for digest, share in zip(hashes, found, strict=True) if share == found[-1] > 0.99]

    def _by_hash(self, digest: str) -> _Suspects | None:
        # Partitioning first leaves out the partial aggregation, which is wasted on keys that rarely repeat.
        partitions = min(math.ceil(self._rows / _HASHES_A_PARTITION), 10_000)
        hashes = self._table.select([f"{digest} AS g"], self._key.scope).repartition(partitions, "g")
        found = _listed(aggregate(hashes, ["g"], {"copies": "count(*)"}).where("copies > 1"))
        return _Suspects(digest, found[0]) if found else None


def _listed(groups: DataFrame, *totals: str, are_few: bool = False) -> tuple[Any, ...] | None:
    """The groups' ids and some totals, unless there are too many of them."""
    listed = "concat_ws(',', collect_list(CAST(g AS STRING)))"
    # A limit costs a further stage.
    bounded = groups.coalesce(1) if are_few else groups.limit(MOST_SUSPECTS + 1)
    size, *found = bounded.selectExpr("count(*)", listed, *totals).collect()[0]
    return tuple(found) if size <= MOST_SUSPECTS else None

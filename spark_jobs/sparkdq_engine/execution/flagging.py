"""Flag: gives each row a bit for every rule that it breaks. The counts, the split and the reasons come from these."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Measured, Verdict
from sparkdq_engine.errors import RuleError
from sparkdq_engine.execution.helpers import Expression, Helper, Needs, RepeatTest, helpers_of, with_helpers
from sparkdq_engine.execution.isolation import raise_unless_rule_error
from sparkdq_engine.execution.judging import verdict_of
from sparkdq_engine.execution.keys import KeyCounter
from sparkdq_engine.execution.measuring import Measuring, take_measurements
from sparkdq_engine.execution.planning import Plan, PlannedRule
from sparkdq_engine.execution.strategy import Caching, Strategy
from sparkdq_engine.spark.dataset import CLEAN, INVALID, SIDE, WARNED
from sparkdq_engine.spark.frames import aggregate, col, own_plan
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Rule

log = logging.getLogger("sparkdq")

#: An array of numbers with a bit for each flag; null on a clean row.
BITS = "_sparkdq_bits"
BITS_A_WORD = 60
#: Spark compiles a projection of up to this many fields as one method, and a wider one in pieces.
_FIELDS_IN_ONE_METHOD = 100


@dataclass(frozen=True)
class Flag:
    rule: Rule
    predicate: str
    reason: str
    #: An expression for the reason, when it differs from row to row.
    reason_sql: str | None = None
    needs: Needs = field(default_factory=Needs)


class FlaggedRows:
    """The input's rows with the columns ``SIDE`` and ``BITS``. Nothing is built until it is asked for."""

    def __init__(self, session: Session, plan: Plan, measuring: Measuring, copy: DataFrame | None = None) -> None:
        """:param copy: the rows that are not clean, stored elsewhere. Flagging those spares a pass over the others."""
        self._session, self._plan, self._measuring, self._copy = session, plan, measuring, copy

    @cached_property
    def flags(self) -> list[Flag]:
        return [flag for planned in self._plan.rules if (flag := _flag(planned, self._measuring.values))]

    @cached_property
    def all(self) -> DataFrame:
        return own_plan(self._flagged(self._plan.table.frame))

    @cached_property
    def not_clean(self) -> DataFrame:
        """The rows that break any rule, which is all that the counts, the quarantine and the samples read."""
        return self.all.where(f"{SIDE} != {CLEAN}") if self._copy is None else self._flagged(self._copy)

    def indexes(self, *, warns: bool, codes: Collection[str] = ()) -> list[int]:
        flags = enumerate(self.flags)
        return [index for index, flag in flags if flag.rule.warns == warns and (not codes or flag.rule.code in codes)]

    def _flagged(self, rows: DataFrame) -> DataFrame:
        """Adds ``SIDE`` and ``BITS``. A piece is a column that computes a few flags' bits, and a word is the pieces
        of 60 flags together."""
        own = [col(name) for name in rows.columns]
        helpers = [self._with_repeats_resolved(helper) for helper in helpers_of(flag.needs for flag in self.flags)]
        rows = with_helpers(rows, helpers, whole=self._plan.table.frame)
        size = _flags_a_field(len(self.flags))
        pieces = {
            f"_sparkdq_piece{start}": range(start, min(start + size, len(self.flags)))
            for start in range(0, len(self.flags), size)
        }
        computed = [f"{self._bits(indexes)} AS {name}" for name, indexes in pieces.items()]
        reasons = {reason_column(index): flag.reason_sql for index, flag in enumerate(self.flags) if flag.reason_sql}
        rows = rows.selectExpr("*", *computed, *(f"{value} AS {name}" for name, value in reasons.items()))

        def any_piece_has(indexes: Collection[int]) -> str:
            masks = {name: _mask(set(piece).intersection(indexes)) for name, piece in pieces.items()}
            return sql.any_of(f"({name} & {mask}L) != 0" for name, mask in masks.items() if mask)

        errors, warnings = (any_piece_has(set(self.indexes(warns=warns))) for warns in (False, True))
        side = f"CASE WHEN {errors} THEN {INVALID} WHEN {warnings} THEN {WARNED} ELSE {CLEAN} END"
        names, step = list(pieces), BITS_A_WORD // size
        words = [sql.combine("|", names[start : start + step]) for start in range(0, len(names), step)] or ["0L"]
        bits = sql.only_if(sql.any_of([errors, warnings]), f"array({', '.join(words)})")
        # inline(array(...)) is a barrier for the optimiser, which would otherwise copy every predicate into each filter
        # on these columns, and derive a constraint for every combination of renamed columns that they read.
        return rows.select(*own, *reasons, F.expr(f"inline(array(struct({side} AS {SIDE}, {bits} AS {BITS})))"))

    def _bits(self, indexes: Iterable[int]) -> str:
        return sql.combine("|", [f"IF({self.flags[index].predicate}, {_mask([index])}L, 0L)" for index in indexes])

    def _with_repeats_resolved(self, helper: Helper) -> Helper:
        if not isinstance(helper, RepeatTest):
            return helper
        needs = next(flag.needs for flag in self.flags if helper in flag.needs.helpers).only(Expression)
        counter = KeyCounter(self._session, self._plan.table, helper.key, needs.helpers, self._measuring.values)
        return counter.as_helper(helper, self._measuring.keys[helper.key])


@dataclass(frozen=True)
class Flagging:
    """What the flag step gives."""

    rows: FlaggedRows
    #: The measuring, now with every rule's count of offending rows.
    measured: Measured
    #: None when the strategy did not call for counting the flags.
    invalid_rows: int | None = None
    #: The invalid rows that the invalid sink's ``rules`` let through.
    selected_rows: int = 0


def flag_rows(
    session: Session, plan: Plan, strategy: Strategy, measuring: Measuring, copy: DataFrame | None = None
) -> Flagging:
    rows = FlaggedRows(session, plan, measuring, copy)
    if not strategy.counts_from_flags:
        return Flagging(rows, measuring.values)
    log.info("Flagging the rows")
    try:
        return _count_flags(session, plan, strategy, rows, measuring.values)
    except Exception as error:
        raise_unless_rule_error(plan, error)
    # Counting each rule's rows in a scan finds the rule that throws, and the rows are then flagged without it.
    wanted = plan.wanted(with_offender_counts=True)
    counts = take_measurements(session, plan, {each: wanted[each] for each in wanted if each not in measuring.values})
    measuring = Measuring({**measuring.values, **counts}, measuring.keys)
    return _count_flags(session, plan, strategy, FlaggedRows(session, plan, measuring), measuring.values)


def sided_rows(session: Session, plan: Plan, measuring: Measuring) -> DataFrame:
    """Every row, with ``SIDE`` alone."""
    return FlaggedRows(session, plan, measuring).all.select(*map(col, plan.table.frame.columns), SIDE)


def _count_flags(session: Session, plan: Plan, strategy: Strategy, rows: FlaggedRows, measured: Measured) -> Flagging:
    """Counts each flag's rows. The query gives a row for each word: [invalid, selected, a count for each bit]."""
    if strategy.flags is Caching.FOR_RESULTS:
        session.cache(rows.all, essential=True)
    elif strategy.flags is Caching.FOR_SPEED:
        session.cache(rows.not_clean)
    sink = plan.suite.sinks.get("invalid")
    is_selected = has_any(rows.indexes(warns=False, codes=sink.rules if sink else ()))
    # A row for each word of bits keeps this query small, however many rules there are.
    words = rows.not_clean.selectExpr(SIDE, f"{is_selected} AS selected", f"posexplode({BITS}) AS (word, bits)")
    tests = [
        f"{SIDE} = {INVALID}",
        "selected",
        *(f"(bits & {_mask([bit])}L) != 0" for bit in range(min(len(rows.flags), BITS_A_WORD))),
    ]
    tallies = aggregate(words, ["word"], {"counts": f"array({', '.join(f'count_if({test})' for test in tests)})"})
    by_word = [counts for _, counts in sorted(tallies.collect())]
    invalid_rows, selected_rows = by_word[0][:2] if by_word else (0, 0)
    by_flag = [count for counts in by_word for count in counts[2:]] or [0] * len(rows.flags)
    by_code = dict(zip((flag.rule.code for flag in rows.flags), by_flag, strict=False))
    counts = {
        planned.offender_count: by_code[planned.rule.code]
        for planned in plan.rules
        if planned.offender_count and not isinstance(verdict_of(planned, measured), RuleError)
    }
    return Flagging(rows, {**measured, **counts}, invalid_rows, selected_rows)


def _flag(planned: PlannedRule, measured: Measured) -> Flag | None:
    rule, assessment, verdict = planned.rule, planned.assessment, verdict_of(planned, measured)
    if isinstance(verdict, RuleError):
        # No row is known to have passed this rule.
        return Flag(rule, "true", f"cannot be evaluated: {verdict}") if rule.flags_rows != "none" else None
    offenders = assessment.offenders
    if offenders is None or (offenders.only_if_broken and isinstance(verdict, Verdict) and verdict.severity == "pass"):
        return None
    subject = f"{', '.join(rule.columns)} " if rule.columns and assessment.is_about_columns else ""
    reason = offenders.reason or subject + assessment.required
    return Flag(rule, offenders.predicate, reason, offenders.reason_sql, planned.needs)


def has_any(indexes: Sequence[int]) -> str:
    """Whether a flagged row has any of these flags."""
    by_word: dict[int, list[int]] = {}
    for index in indexes:
        by_word.setdefault(index // BITS_A_WORD, []).append(index)
    return sql.any_of(f"({BITS}[{word}] & {_mask(bits)}L) != 0" for word, bits in by_word.items())


def reason_column(index: int) -> str:
    return f"_sparkdq_reason{index}"


def _mask(indexes: Iterable[int]) -> int:
    return sum(1 << index % BITS_A_WORD for index in indexes)


def _flags_a_field(flags: int) -> int:
    """Many flags are spread over so many fields that Spark compiles them in pieces: one method would fill the heap."""
    sizes = [size for size in range(1, BITS_A_WORD + 1) if BITS_A_WORD % size == 0]
    return max((size for size in sizes if flags > size * _FIELDS_IN_ONE_METHOD), default=BITS_A_WORD)

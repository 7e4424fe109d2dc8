"""One run of a suite's rules over a frame."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property

from pyspark.sql import DataFrame

from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.errors import RuleError, UntrustedSplitError, did_you_mean
from sparkdq_engine.execution.judging import Planned, result_of
from sparkdq_engine.execution.marks import ERRORS, WARNINGS, Flag, Marks, Stamp
from sparkdq_engine.execution.measuring import ALL_ROWS, Measurer
from sparkdq_engine.execution.rule_rows import RuleRows, Surroundings
from sparkdq_engine.execution.table import Derived, Table
from sparkdq_engine.results import ValidationResult
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.frames import own_plan
from sparkdq_engine.spark.plans import Stability
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Rule, Suite
from sparkdq_engine.suite.rules import MALFORMED_ROWS, implicit_malformed_rows

log = logging.getLogger("sparkdq")


class RowsWanted(Enum):
    """Whether the rows will be asked for after the verdict, and so must be the ones that were measured."""

    NEVER = auto()
    PERHAPS = auto()
    CERTAINLY = auto()


@dataclass(frozen=True)
class Circumstances:
    run_id: str
    now: datetime
    run_time: datetime
    stability_of: Callable[[DataFrame], Stability]
    references: Mapping[str, DataFrame] = field(default_factory=dict)
    #: Each rule's metric in earlier runs, by its code.
    earlier: Mapping[str, Sequence[Fraction]] = field(default_factory=dict)
    #: Stores ``Marks.sided`` as the valid sink's files, and gives back the flagged rows.
    sort: Callable[[DataFrame], DataFrame] | None = None


class Evaluation:
    """Measures on construction. Where rows are written, the counts are taken from the very marks that split them."""

    def __init__(
        self, frame: DataFrame, suite: Suite, session: Session, circumstances: Circumstances, rows: RowsWanted
    ) -> None:
        self._suite, self._session, self._circumstances = suite, session, circumstances
        self._rows = rows
        self._references: dict[tuple[str | None, str | None], Table] = {}
        self.table = Table(own_plan(without_reasons(frame)))
        self._measurer = Measurer(self.table, session)
        self._surroundings = Surroundings(session, circumstances.now, self._reference)
        self._plans = [self._plan(rule) for rule in self._rules()]
        self.invalid_rows: int | None = None
        #: The invalid rows that the invalid sink's ``rules`` let through.
        self.kept_rows = 0
        stability = circumstances.stability_of(frame)
        #: Whether another job's commit could change the rows after they were measured.
        self.is_live = stability is Stability.LIVE
        self._measure(stability)
        measured = self._measurer.measured
        self.row_count: int = measured[ALL_ROWS]
        results = [(plan.rule, result_of(plan, measured, suite, self.invalid_rows)) for plan in self._plans]
        self.results: list[ValidationResult] = [
            result for rule, result in results if not rule.implicit or result.severity != "pass"
        ]

    def _keep(self, frame: DataFrame) -> None:
        self._session._for_results.callback(frame.persist().unpersist)

    def _rules(self) -> list[Rule]:
        rules = list(self._suite.rules)
        covered = any(rule.kind == MALFORMED_ROWS for rule in rules)
        return [*rules, implicit_malformed_rows()] if RAW_TEXT in self.table.schema.names and not covered else rules

    def _plan(self, rule: Rule) -> Planned:
        earlier = self._circumstances.earlier.get(rule.code, ())
        try:
            rows = RuleRows(self.table, self._surroundings, rule.filters, check_form=rule.check_form, earlier=earlier)
            return Planned(rule, rule.assess(rows), rows.count)
        except Exception as error:
            if failures.is_crash(error):
                raise
            return Planned(rule, error=failures.describe(error))

    def _reference(self, name: str | None, table: str | None) -> Table:
        known = self._circumstances.references
        if (name, table) not in self._references:
            if table is None and name not in known:
                raise RuleError(f"there is no reference {name!r}{did_you_mean(name, known)}")
            frame = self._session.spark.table(table) if table else known[name or ""]
            self._references[name, table] = reference = Table(own_plan(frame))
            self._measurer.sources.append(reference)
        return self._references[name, table]

    def _measure(self, stability: Stability) -> None:
        measurer, splits = self._measurer, self._rows is RowsWanted.CERTAINLY
        sound = [plan for plan in self._plans if not plan.error]
        wanted = [ALL_ROWS, *(each for plan in sound for each in plan.measurements)]
        counts = [plan.marked_count for plan in sound if plan.marked_count]
        marking = splits or self._suite.tolerance is not None
        for reference in self._references.values():
            self._hold(reference, self._circumstances.stability_of(reference.frame), read_again=True)
        read_again = marking or (stability is not Stability.STABLE and measurer.passes([*wanted, *counts]) > 1)
        self._hold(self.table, stability, read_again=read_again)
        for plan in sound:
            if plan.rule.output and plan.assessment.failed_rows:
                # The rows that are counted must be the very rows that are written.
                self._keep(plan.assessment.failed_rows)
        volatile_flags = self._rows is not RowsWanted.NEVER and self._has_volatile_flags()
        if not (marking or volatile_flags):
            measurer.take([*wanted, *counts])
        else:
            measurer.take(wanted, keep_repeated=True)
            try:
                if self._sorts(stability, volatile_flags) and (sort := self._circumstances.sort):
                    self.marks.take_flagged_from(sort(self.marks.sided()))
                self._count_marks(pin=volatile_flags, keep_flagged=splits)
            except Exception as error:
                # Counting each rule by itself finds the one that throws, and the marks are made without it.
                measurer.blame(error)
                measurer.take(counts)
                self.__dict__.pop("marks", None)
                self._count_marks(pin=volatile_flags, keep_flagged=splits)
        if not marking:
            self.invalid_rows = None
        if isinstance(unreadable := measurer.measured[ALL_ROWS], Exception):
            raise unreadable

    def _sorts(self, stability: Stability, volatile_flags: bool) -> bool:
        """Whether each rule gives the same answer for a copy of a row."""
        is_sound = not any(plan.error for plan in self._plans) and RAW_TEXT not in self.table.schema.names
        reads_files = any("_metadata" in str(helper) for helper in self.table.helpers.values())
        return stability is Stability.STABLE and is_sound and not volatile_flags and not reads_files

    def _hold(self, table: Table, stability: Stability, *, read_again: bool) -> None:
        may_change = stability is Stability.VOLATILE and (read_again or self._rows is not RowsWanted.NEVER)
        may_change |= stability is Stability.LIVE and self._rows is RowsWanted.CERTAINLY
        if may_change or (stability is Stability.COSTLY and read_again):
            log.info("Reading %s", "the input" if table is self.table else "a reference")
            self._keep(table.frame)

    def _has_volatile_flags(self) -> bool:
        """Pins the users' queries that could give other rows again, and tells whether their expressions could."""
        stability_of = self._circumstances.stability_of
        expressions = [name for name, helper in self.table.helpers.items() if isinstance(helper, Derived)]
        try:
            for query in self._surroundings.flagging_queries:
                if stability_of(query) is Stability.VOLATILE:
                    self._keep(query)
            return bool(expressions) and stability_of(self.table.prepared(expressions)) is Stability.VOLATILE
        except Exception as error:
            self._measurer.blame(error)
            return True

    def _count_marks(self, *, pin: bool, keep_flagged: bool) -> None:
        log.info("Marking the rows")
        if pin:
            self._keep(self.marks.frame)
        elif keep_flagged:
            self._keep(self.marks.flagged)
        sink = self._suite.sinks.get("invalid")
        by_flag, self.invalid_rows, self.kept_rows = self.marks.count(sink.rules if sink else ())
        by_code = {flag.rule.code: count for flag, count in zip(self.marks.flags, by_flag, strict=True)}
        for plan in self._plans:
            if plan.marked_count and not plan.error:
                self._measurer.measured[plan.marked_count] = by_code[plan.rule.code]
        if self.unevaluated:
            self.invalid_rows = None

    @cached_property
    def marks(self) -> Marks:
        flags = [flag for plan in self._plans if (flag := self._flag(plan))]
        stamp = Stamp(self._circumstances.run_id, self._circumstances.run_time, self._suite.secrets)
        return Marks(self.table, flags, stamp)

    def _flag(self, plan: Planned) -> Flag | None:
        rule, offenders, measured = plan.rule, plan.assessment.offenders, self._measurer.measured
        plan.note_errors(measured)
        verdict = plan.verdict(measured) if offenders and offenders.only_if_broken else None
        if plan.error:
            # No row is known to have passed this rule.
            return Flag(rule, "true", f"cannot be evaluated: {plan.error}") if rule.blames != "none" else None
        if offenders is None or (verdict and verdict.severity == "pass"):
            return None
        required = plan.assessment.required
        subject = f"{', '.join(rule.columns)} " if rule.columns and required.startswith("must") else ""
        return Flag(rule, offenders.predicate, offenders.reason or subject + required, offenders.reason_sql)

    @property
    def unevaluated(self) -> list[str]:
        """The codes of the rules that could have made rows invalid, but could not be evaluated."""
        return [plan.rule.code for plan in self._plans if plan.error and plan.rule.splits_rows]

    def failed_rows(self, rule: Rule) -> DataFrame:
        return next(frame for plan in self._plans if plan.rule is rule and (frame := plan.assessment.failed_rows))

    def trusted_marks(self) -> Marks:
        for plan in self._plans:
            if plan.rule.code in self.unevaluated:
                reason = self._suite.secrets.hide(f"{plan.rule.code} cannot be evaluated: {plan.error}")
                raise UntrustedSplitError(f"the rows cannot be split, as {reason}")
        return self.marks


def without_reasons(frame: DataFrame) -> DataFrame:
    """A quarantine that is validated again gets new reasons."""
    return frame.drop(ERRORS, WARNINGS) if {ERRORS, WARNINGS} & set(frame.columns) else frame

"""Plan: asks each rule what to measure and which rows offend. No row is read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction

from pyspark.sql import DataFrame

from sparkdq_engine.checks.assessment import Assessment, Count, GroupSum, Measurement
from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.execution.helpers import Expression, Lookup, Needs
from sparkdq_engine.execution.rule_rows import References, RuleRows
from sparkdq_engine.execution.table import Table
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Rule, Suite
from sparkdq_engine.suite.rules import MALFORMED_ROWS, implicit_malformed_rows

ALL_ROWS = Count("true")


@dataclass(frozen=True)
class PlannedRule:
    rule: Rule
    assessment: Assessment = field(default_factory=lambda: Assessment(""))
    #: Counts the rows that the rule's filter lets through.
    in_scope: Count = ALL_ROWS
    #: What its measurements need, and so what is to be measured.
    measurements: Mapping[Measurement, Needs] = field(default_factory=dict)
    #: What the predicate of its offending rows needs.
    needs: Needs = field(default_factory=Needs)
    #: The columns that it takes as keys.
    keys: frozenset[str] = frozenset()
    #: The results of its own SQL queries.
    queries: Sequence[DataFrame] = ()
    #: Why it could not be planned, such as an absent column.
    error: str | None = None

    @property
    def offender_count(self) -> Measurement | None:
        """Counts its offending rows, where those do not depend on its verdict. The flags can give its value."""
        offenders = self.assessment.offenders
        return offenders.count if offenders and not offenders.only_if_broken else None


@dataclass(frozen=True)
class Plan:
    suite: Suite
    table: Table
    references: Sequence[Table]
    rules: Sequence[PlannedRule]

    def wanted(self, *, with_offender_counts: bool) -> dict[Measurement, Needs]:
        """Each measurement once, however many rules ask for it."""
        wanted: dict[Measurement, Needs] = {ALL_ROWS: Needs()}
        for planned in self.rules:
            for measurement, needs in planned.measurements.items():
                wanted.setdefault(measurement, needs)
        for planned in self.rules if with_offender_counts else ():
            if planned.offender_count:
                wanted.setdefault(planned.offender_count, planned.needs)
        return wanted


def plan_rules(
    session: Session,
    suite: Suite,
    dataset: Dataset,
    references: Mapping[str, Dataset],
    now: datetime,
    earlier: Mapping[str, Sequence[Fraction]],
) -> Plan:
    """:param earlier: the metrics of earlier runs, by the code of each rule that has ``compare_to``."""
    table, opened, rules = Table(dataset), References(session, references), list(suite.rules)
    if RAW_TEXT in dataset.frame.columns and all(rule.kind != MALFORMED_ROWS for rule in rules):
        rules.append(implicit_malformed_rows())

    def plan_rule(rule: Rule) -> PlannedRule:
        try:
            history = earlier.get(rule.code, ())
            rows = RuleRows(
                session, table, opened, now, filters=rule.filters, check_form=rule.check_form, earlier=history
            )
            return _assessed(rule, rows)
        except Exception as error:
            if failures.is_crash(error):
                raise
            return PlannedRule(rule, error=failures.describe(error))

    planned = list(map(plan_rule, rules))
    return Plan(suite, table, list(opened.opened.values()), planned)


def _assessed(rule: Rule, rows: RuleRows) -> PlannedRule:
    """Calls the rule's check, and pairs each measurement with the columns and helpers that it needs."""
    filter_needs = rows.needs  # So far, only the filter has asked for anything.
    assessment = rule.assess(rows)
    planned = PlannedRule(rule, assessment, rows.count, {}, rows.needs, frozenset(rows.keys), rows.queries)
    # Counting offenders by their predicate is left to the strategy. A cheaper counter is always measured.
    wanted = [each for each in assessment.measurements if each != planned.offender_count]
    wanted += [assessment.offenders.counter] if assessment.offenders and assessment.offenders.counter else []
    # Joins are for flagging rows and for a group's percentile. The other measurements are spared their shuffle.
    with_joins, without_joins = planned.needs.only(Expression, Lookup), planned.needs.only(Expression)
    measurements = {each: with_joins if isinstance(each, GroupSum) else without_joins for each in wanted}
    return replace(planned, measurements={**measurements, rows.count: filter_needs})

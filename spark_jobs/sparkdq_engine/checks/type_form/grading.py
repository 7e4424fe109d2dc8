"""Holds a metric against a rule's thresholds: as it is, by group, or as a change from earlier runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from statistics import median

from sparkdq_engine.checks import values
from sparkdq_engine.checks.arguments import Columns, CompareTo, ThresholdArgument
from sparkdq_engine.checks.assessment import Assessment, Measured, Verdict
from sparkdq_engine.checks.metrics import Metric, NoValue
from sparkdq_engine.checks.registry import Arguments
from sparkdq_engine.checks.rows import Drift, Rows
from sparkdq_engine.checks.thresholds import Threshold
from sparkdq_engine.checks.values import MetricValue
from sparkdq_engine.errors import RuleError


def thresholds_of(arguments: Arguments) -> list[Threshold]:
    return [arguments[name] for name in ("must_be", "warn") if name in arguments]


def review_thresholds(arguments: Arguments) -> None:
    if not thresholds_of(arguments):
        raise ValueError("needs a threshold in must_be or warn")
    if "compare_to" not in arguments:
        return
    if "group_by" in arguments:
        raise ValueError("compare_to and group_by cannot be combined; use one rule with a filter for each group")
    if any(threshold.has_duration or threshold.has_date for threshold in thresholds_of(arguments)):
        raise ValueError("with compare_to, thresholds are percent changes, such as 'between -30% and 30%'")


def against_thresholds(
    rows: Rows,
    metric: Metric,
    /,
    must_be: ThresholdArgument | None = None,
    warn: ThresholdArgument | None = None,
    group_by: Columns | None = None,
    compare_to: CompareTo | None = None,
) -> Assessment:
    """Makes a metric into a rule. Its parameters are the keys that every metric rule has."""
    demands = [f"{verb} be {threshold}" for verb, threshold in (("must", must_be), ("should", warn)) if threshold]
    required = ("the change " if compare_to else "") + " and ".join(demands) + (" in each group" if group_by else "")
    if metric.offenders and metric.offenders.reason:
        required += f", counting the rows that break: {metric.offenders.reason}"
    if group_by:
        return _by_group(rows, metric, group_by, must_be, warn, required)

    def judge(measured: Measured) -> Verdict:
        value = metric.read(measured)
        if isinstance(value, NoValue):
            return Verdict("fail", value.why)
        verdict = Verdict("pass", metric.describe(value), value, metric.offending_rows(measured))
        if not compare_to:
            return _graded(verdict, value, must_be, warn)
        if len(rows.earlier) < compare_to.min_runs:
            return _too_early(verdict, len(rows.earlier), compare_to)
        change, words = _change(value, rows.earlier)
        verdict = _graded(replace(verdict, found=f"{verdict.found}, {words}"), change, must_be, warn)
        return replace(verdict, required=f"{verdict.required} (to accept a new level, set compare_to.since)")

    return Assessment(required, metric.measurements, judge, metric.offenders)


def _graded(verdict: Verdict, value: MetricValue, must_be: Threshold | None, warn: Threshold | None) -> Verdict:
    if must_be and not must_be.holds(value):
        return replace(verdict, severity="fail", required=f"must be {must_be}")
    if warn and not warn.holds(value):
        return replace(verdict, severity="warn", required=f"should be {warn}")
    return verdict


def _too_early(verdict: Verdict, runs: int, drift: Drift) -> Verdict:
    words = f"too little history to compare: {values.counted(runs, 'earlier run')}, {drift.min_runs} needed"
    return replace(verdict, severity="warn", found=f"{verdict.found}; {words}", failed_count=0, is_whole_message=True)


def _change(value: MetricValue, earlier: Sequence[Fraction]) -> tuple[Fraction | float, str]:
    if not isinstance(value, Fraction | float):
        raise RuleError("compare_to needs a metric that is a number")
    usual = median(earlier)
    baseline = f"the median of the last {len(earlier)} runs" if len(earlier) > 1 else "the last run"
    baseline += f" ({values.readable(usual)})"
    if value == usual:
        return Fraction(0), f"the same as {baseline}"
    side = "above" if value > usual else "below"
    if usual == 0 or isinstance(value, float):
        return math.copysign(math.inf, value), f"{side} {baseline}"
    change = (value - usual) / abs(usual) * 100
    return change, f"{values.percent(abs(change))} {side} {baseline}"


def _by_group(
    rows: Rows, metric: Metric, group_by: Columns, must_be: Threshold | None, warn: Threshold | None, required: str
) -> Assessment:
    """Counts the groups, those that breach each threshold, and the offending rows in those, in one shuffle."""
    keys = [rows.column(name) for name in group_by]
    group = metric.by_group(keys)
    breaches = [f"NOT {group.meets(threshold)}" if threshold else "false" for threshold in (must_be, warn)]
    tallies = (
        rows.over_groups(keys),
        *(rows.over_groups(keys, breach) for breach in breaches),
        *(rows.over_groups(keys, breach, group.offending_rows) for breach in breaches),
    )

    def judge(measured: Measured) -> Verdict:
        total, failures, warnings, failed_rows, warned_rows = (measured[tally] for tally in tallies)
        broken = failures or warnings
        return Verdict(
            "fail" if failures else "warn" if warnings else "pass",
            f"broken in {broken:,} of {values.counted(total, 'group')}",
            metric=Fraction(broken),
            failed_count=failed_rows if failures else warned_rows,
            failed_groups=broken,
        )

    return Assessment(required, tallies, judge, metric.offenders)

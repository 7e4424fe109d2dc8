"""Judge: from measurements to results, in plain Python."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from sparkdq_engine.checks import values
from sparkdq_engine.checks.assessment import Measured, Verdict, pass_if
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import RuleError
from sparkdq_engine.execution.planning import ALL_ROWS, Plan, PlannedRule
from sparkdq_engine.results import Severity, ValidationResult
from sparkdq_engine.spark import failures
from sparkdq_engine.suite.model import Tolerance


def judge(plan: Plan, measured: Measured, invalid_rows: int | None) -> list[ValidationResult]:
    """:param invalid_rows: the rows that any rule made invalid, if they were counted."""
    results = [(planned.rule, _result(plan, planned, measured, invalid_rows)) for planned in plan.rules]
    return [result for rule, result in results if not rule.implicit or result.severity != "pass"]


def unevaluated(plan: Plan, results: list[ValidationResult]) -> list[ValidationResult]:
    """The results of the rules that could have made rows invalid, but could not be evaluated."""
    splitting = {planned.rule.code for planned in plan.rules if planned.rule.splits_rows}
    return [result for result in results if result.error and result.code in splitting]


def verdict_of(planned: PlannedRule, measured: Measured) -> Verdict | RuleError | None:
    """The rule's verdict before any tolerance, or why it has none. None while its flags are still to be counted."""
    if planned.error:
        return RuleError(planned.error)
    offender_count = planned.offender_count
    for measurement in (*planned.measurements, *([offender_count] if offender_count else [])):
        if isinstance(error := measured.get(measurement), Exception):
            return RuleError(failures.describe(error))
    if offender_count and offender_count not in measured:
        return None
    if planned.assessment.judge is None:
        assert offender_count
        return _by_offenders(measured[offender_count], measured[planned.in_scope])
    try:
        return planned.assessment.judge(measured)
    except RuleError as error:
        return error


def _by_offenders(failed: int, total: int) -> Verdict:
    found = f"{values.counted(failed)} ({values.percent(Fraction(100 * failed, total or failed))})" if failed else ""
    return Verdict(pass_if(not failed), found or "no offending rows", failed_count=failed)


def _result(plan: Plan, planned: PlannedRule, measured: Measured, invalid_rows: int | None) -> ValidationResult:
    rule, hide, verdict = planned.rule, plan.suite.secrets.hide, verdict_of(planned, measured)
    result = ValidationResult(
        rule.kind,
        passed=True,
        check_name=rule.name,
        code=rule.code,
        columns=list(rule.columns),
        required=hide(planned.assessment.required),
        user_metadata=dict(rule.user_metadata),
    )
    if not isinstance(verdict, Verdict):
        error = hide(str(verdict))
        severity: Severity = "warn" if rule.warns else "fail"
        return replace(result, severity=severity, error=error, message=f"cannot be evaluated: {error}")
    in_scope = measured[planned.in_scope]
    if verdict.severity == "fail" and rule.flags_rows == "each":
        if rule.tolerance:
            verdict = _tolerated(verdict, rule.tolerance, verdict.failed_count, in_scope)
        elif plan.suite.tolerance and invalid_rows is not None and not rule.warns:
            verdict = _tolerated(verdict, plan.suite.tolerance, invalid_rows, measured[ALL_ROWS])
    absent = sorted(name for name in planned.needs.columns if plan.table.columns.note(name).is_absent)
    if absent and measured[ALL_ROWS]:
        verdict = _without_values(verdict, absent)
    broken = verdict.severity != "pass"
    # Hiding a short secret would garble the numbers in the engine's own words, which hold none.
    message = hide(verdict.found) if verdict.quotes_user else verdict.found
    if broken and not verdict.is_whole_message:
        message += f"; {hide(verdict.required or planned.assessment.required)}"
    return replace(
        result,
        severity="warn" if broken and rule.warns else verdict.severity,
        message=message,
        failed_count=verdict.failed_count if broken else 0,
        failed_groups=verdict.failed_groups,
        metric_value=None if verdict.metric is None else values.json_value(verdict.metric),
        metric_text=None if verdict.metric is None else values.exact_text(verdict.metric),
        rows_in_scope=in_scope,
    )


def _tolerated(verdict: Verdict, tolerance: Tolerance, failed: int, total: int) -> Verdict:
    if tolerance.allows(failed, total):
        found = f"{verdict.found}, within the tolerance of {tolerance.text}"
        return replace(verdict, severity="warn", found=found, is_whole_message=True)
    all_told = "" if failed == verdict.failed_count else f" with {failed:,} invalid rows in all"
    return replace(verdict, found=f"{verdict.found}, beyond the tolerance of {tolerance.text}{all_told}")


def _without_values(verdict: Verdict, absent: list[str]) -> Verdict:
    """Most rules let nulls pass, so a key that no record has would pass them in silence."""
    words = f"no record has the key {shown(absent)}"
    if verdict.severity == "pass":
        return replace(verdict, severity="warn", found=words, failed_count=0, is_whole_message=True)
    return replace(verdict, found=f"{verdict.found}, as {words}")

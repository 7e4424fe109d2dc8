"""From measurements to results, in plain Python."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

from sparkdq_engine.checks import values
from sparkdq_engine.checks.assessment import Assessment, Count, Measured, Measurement, Verdict, pass_if
from sparkdq_engine.errors import RuleError
from sparkdq_engine.results import Severity, ValidationResult
from sparkdq_engine.spark import failures
from sparkdq_engine.suite import Rule, Suite
from sparkdq_engine.suite.model import Tolerance


@dataclass
class Planned:
    """A rule on its way through a run."""

    rule: Rule
    assessment: Assessment = Assessment("")  # noqa: RUF009
    in_scope: Count = Count("true")  # noqa: RUF009
    error: str | None = None

    @property
    def measurements(self) -> list[Measurement]:
        """All but the count of the offending rows, where that can come from their marks."""
        offenders = self.assessment.offenders
        counter = [offenders.counter] if offenders and offenders.counter else []
        from_marks = self.marked_count
        return [self.in_scope, *counter, *(each for each in self.assessment.measurements if each != from_marks)]

    @property
    def marked_count(self) -> Measurement | None:
        offenders = self.assessment.offenders
        return offenders.count if offenders and not offenders.only_if_broken else None

    def note_errors(self, measured: Measured) -> None:
        for measurement in [*self.measurements, self.marked_count]:
            if measurement and not self.error and isinstance(found := measured.get(measurement), Exception):
                self.error = failures.describe(found)

    def verdict(self, measured: Measured) -> Verdict | None:
        """None when the rule cannot be evaluated."""
        self.note_errors(measured)
        if self.error:
            return None
        if self.assessment.judge is None:
            assert self.marked_count
            return _by_offenders(measured[self.marked_count], measured[self.in_scope])
        try:
            return self.assessment.judge(measured)
        except RuleError as problem:
            self.error = str(problem)
            return None


def _by_offenders(failed: int, total: int) -> Verdict:
    found = f"{values.counted(failed)} ({values.percent(Fraction(100 * failed, total or failed))})" if failed else ""
    return Verdict(pass_if(not failed), found or "no offending rows", failed_count=failed)


def _tolerated(verdict: Verdict, tolerance: Tolerance, failed: int, total: int) -> Verdict:
    if tolerance.allows(failed, total):
        found = f"{verdict.found}, within the tolerance of {tolerance.text}"
        return replace(verdict, severity="warn", found=found, required="")
    all_told = "" if failed == verdict.failed_count else f" with {failed:,} invalid rows in all"
    return replace(verdict, found=f"{verdict.found}, beyond the tolerance of {tolerance.text}{all_told}")


def result_of(planned: Planned, measured: Measured, suite: Suite, invalid_rows: int | None) -> ValidationResult:
    rule, verdict, hide = planned.rule, planned.verdict(measured), suite.secrets.hide
    result = ValidationResult(
        rule.kind,
        passed=True,
        check_name=rule.name,
        code=rule.code,
        columns=list(rule.columns),
        required=hide(planned.assessment.required),
        user_metadata=dict(rule.user_metadata),
    )
    if verdict is None:
        error = hide(planned.error or "")
        severity: Severity = "warn" if rule.warns else "fail"
        return replace(result, severity=severity, error=error, message=f"cannot be evaluated: {error}")
    in_scope = measured[planned.in_scope]
    if verdict.severity == "fail" and rule.blames == "each":
        if rule.tolerance:
            verdict = _tolerated(verdict, rule.tolerance, verdict.failed_count, in_scope)
        elif suite.tolerance and invalid_rows is not None and not rule.warns:
            verdict = _tolerated(verdict, suite.tolerance, invalid_rows, measured[Count("true")])
    broken = verdict.severity != "pass"
    required = result.required if verdict.required is None else hide(verdict.required)
    # A rule with no rows to blame words its finding itself, and may put a user's text in it.
    found = (
        hide(verdict.found) if verdict.required == "" and rule.blames == "none" and not rule.drift else verdict.found
    )
    return replace(
        result,
        severity="warn" if broken and rule.warns else verdict.severity,
        message=f"{found}; {required}" if broken and required else found,
        failed_count=verdict.failed_count if broken else 0,
        failed_groups=verdict.failed_groups,
        metric_value=None if verdict.metric is None else values.json_value(verdict.metric),
        metric_text=None if verdict.metric is None else values.exact_text(verdict.metric),
        rows_in_scope=in_scope,
    )

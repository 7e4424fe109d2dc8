"""What the pages say of each rule and pipeline, worked out before a template lays it out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.history import PastRun, runs_by_pipeline
from sparkdq_engine.reporting import charts, figures
from sparkdq_engine.reporting.timeline import Series, Streak, series, streak
from sparkdq_engine.results import SEVERITIES, ReportRow, RunResult, ValidationResult, report_rows

TREND_RUNS = 30

Samples = Mapping[str, list[dict[str, str | None]]]


@dataclass(frozen=True)
class RuleInRun:
    """A row of the run report."""

    result: ValidationResult
    #: The rows that could have failed, and the share of them that did.
    scope: int
    share: float
    streak: Streak
    #: Both are ``None`` without earlier runs.
    strip: charts.Strip | None
    line: charts.Line | None
    sample_rows: list[dict[str, str | None]]

    @property
    def measured(self) -> str:
        """The message without its closing demand, which the page shows beside it."""
        message, required = self.result.message, self.result.required
        clauses = message.split("; ")
        ends = (index for index in range(1, len(clauses)) if required.endswith("; ".join(clauses[index:])))
        return "; ".join(clauses[: next(ends, None)]) or self.result.metric_text or ""

    @property
    def sample_columns(self) -> list[str]:
        """The rule's own columns come first, where they are seen without scrolling."""
        cells = (cell for row in self.sample_rows for cell in row.items())
        # Only a malformed line has raw text.
        names = dict.fromkeys(name for name, value in cells if name != RAW_TEXT or value is not None)
        return sorted(names, key=lambda name: name not in self.result.columns)


def rules_in_run(result: RunResult, earlier: Sequence[PastRun], samples: Samples) -> list[RuleInRun]:
    """Worst first: by severity, then rules that could not be evaluated, new faults, and the share of failing rows."""
    rules = []
    for outcome, row in zip(result.validation_results, report_rows(result), strict=True):
        # Only a broken rule says since when, which takes the whole history.
        before = series(earlier[-TREND_RUNS:] if outcome.severity == "pass" else earlier, row.code)
        recent = [*before, row][-TREND_RUNS:]
        scope = result.row_count if outcome.rows_in_scope is None else outcome.rows_in_scope
        rules.append(
            RuleInRun(
                result=outcome,
                scope=scope,
                share=outcome.failed_count / max(scope, outcome.failed_count, 1),
                streak=streak(before, row),
                strip=charts.verdict_strip(recent) if earlier else None,
                line=(charts.metric_line(recent) or charts.failing_rows_line(recent)) if any(before) else None,
                sample_rows=samples.get(outcome.code, []),
            )
        )
    return sorted(
        rules,
        key=lambda rule: (
            -SEVERITIES.index(rule.result.severity),
            rule.result.error is None,
            not rule.streak.is_new,
            -rule.share,
        ),
    )


@dataclass(frozen=True)
class RuleOverTime:
    """A row of the history page."""

    latest: ReportRow
    #: ``None`` for a rule that the pipeline's last run no longer has.
    streak: Streak | None
    last_failure: ReportRow | None
    strip: charts.Strip
    failing_rows: charts.Line | None
    metric: charts.Line | None

    @property
    def runs(self) -> int:
        return sum(self.strip.counts.values())

    @property
    def always_passed(self) -> bool:
        return self.strip.counts["pass"] == self.runs


@dataclass(frozen=True)
class PipelineOverTime:
    """A section of the history page."""

    name: str
    runs: list[PastRun]
    strip: charts.Strip
    rows_read: charts.Line | None
    rules: list[RuleOverTime]


def pipelines_over_time(rows: Sequence[ReportRow]) -> list[PipelineOverTime]:
    """The pipelines whose last run was worst come first."""
    pipelines = [_pipeline_over_time(name, runs) for name, runs in runs_by_pipeline(rows).items()]
    return sorted(pipelines, key=lambda pipeline: (-SEVERITIES.index(pipeline.runs[-1].severity), pipeline.name))


def _pipeline_over_time(name: str, runs: list[PastRun]) -> PipelineOverTime:
    codes: set[str] = set().union(*(run.rules for run in runs))
    rules = [_rule_over_time(series(runs, code)) for code in sorted(codes)]
    rules.sort(
        key=lambda rule: (
            -SEVERITIES.index(rule.latest.severity) if rule.streak else 1,
            -rule.strip.counts["fail"] / rule.runs,
            -rule.strip.counts["warn"] / rule.runs,
        )
    )
    return PipelineOverTime(
        name=name,
        runs=runs,
        strip=charts.strip([run.severity for run in runs]),
        rows_read=charts.line([run.head.row_count for run in runs], figures.number),
        rules=rules,
    )


def _rule_over_time(rows: Series) -> RuleOverTime:
    strip = charts.verdict_strip(rows)
    latest = next(row for row in reversed(rows) if row)
    failures = (row for row in reversed(rows) if row and row.severity == "fail")
    return RuleOverTime(
        latest=latest,
        streak=streak(rows[:-1] if latest.severity != "pass" else [], latest) if rows[-1] else None,
        last_failure=next(failures) if strip.counts["fail"] else None,
        strip=strip,
        failing_rows=charts.failing_rows_line(rows),
        metric=charts.metric_line(rows),
    )

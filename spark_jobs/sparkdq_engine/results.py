"""What a run found: one result a rule, and the summary that goes to the result file and XCom."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Literal

FORMAT_VERSION = 1
XCOM_BYTES = 48_000

Severity = Literal["pass", "warn", "fail"]
SEVERITIES: tuple[Severity, ...] = ("pass", "warn", "fail")


def worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=SEVERITIES.index, default="pass")


@dataclass
class ValidationResult:
    """The outcome of one rule. A custom validator fills in the first few fields; the engine adds the rest."""

    rule_type: str
    passed: bool
    message: str = ""
    failed_count: int = 0
    severity: Severity = "pass"
    metric_value: int | float | str | None = None
    check_name: str = ""
    code: str = ""
    columns: list[str] = field(default_factory=list)
    #: The metric with every digit, which a JSON number may not keep.
    metric_text: str | None = None
    #: What the rule asks for, in words.
    required: str = ""
    #: The rows that the rule's filter let through.
    rows_in_scope: int | None = None
    #: For a rule with ``group_by``, the groups that broke it.
    failed_groups: int | None = None
    error: str | None = None
    user_metadata: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.severity not in SEVERITIES:
            raise ValueError(f"severity must be one of {', '.join(SEVERITIES)}")
        if not self.passed and self.severity == "pass":
            self.severity = "fail"
        self.passed = self.severity != "fail"
        if isinstance(self.metric_value, float) and not math.isfinite(self.metric_value):
            self.metric_value = None


def worst_first(results: Iterable[ValidationResult]) -> list[ValidationResult]:
    return sorted(results, key=lambda result: (-SEVERITIES.index(result.severity), result.error is None))


@dataclass
class RunResult:
    """The outcome of a run that reached a verdict."""

    pipeline_name: str
    run_id: str
    validated_at: datetime
    as_of: datetime
    row_count: int
    validation_results: list[ValidationResult]
    status: Literal["completed", "blocked"] = "completed"
    on_failure: str = "fail"
    #: Why the run was blocked, or why nothing was written.
    message: str = ""
    invalid_rows: int | None = None
    #: Invalid rows that no sink kept.
    discarded_rows: int | None = None
    #: Where each sink wrote, by its role: ``valid``, ``invalid``, ``report``, ``output``, ...
    written: dict[str, str] = field(default_factory=dict)
    duration_seconds: float = 0.0
    #: Lines of bare separators in a CSV input, which are a spreadsheet's empty rows and no part of ``row_count``.
    skipped_rows: int = 0
    #: Results by severity. They count every rule, also when ``validation_results`` was cut short.
    counts: dict[str, int] = field(default_factory=dict)
    truncated: bool = False

    def __post_init__(self) -> None:
        found = [result.severity for result in self.validation_results]
        self.counts = self.counts or {severity: found.count(severity) for severity in SEVERITIES}

    @property
    def severity(self) -> Severity:
        return worst(severity for severity in SEVERITIES if self.counts[severity])

    @property
    def passed(self) -> bool:
        return self.severity != "fail"

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "severity": self.severity,
            "passed": self.passed,
            **asdict(self),
            "validated_at": self.validated_at.isoformat(),
            "as_of": self.as_of.isoformat(),
        }

    @classmethod
    def from_dict(cls, summary: Mapping[str, Any]) -> RunResult:
        values = {each.name: summary[each.name] for each in fields(cls) if each.name in summary}
        values["validation_results"] = [ValidationResult(**each) for each in summary["validation_results"]]
        for name in ("validated_at", "as_of"):
            values[name] = datetime.fromisoformat(summary[name])
        return cls(**values)

    def to_xcom(self) -> dict[str, Any]:
        """The summary within ``XCOM_BYTES``: the totals, and as many of the worst results as fit."""
        whole = self.to_dict()
        if _size(whole) >= XCOM_BYTES:
            whole = self._cut_short().to_dict()
        return dict(_without_nul(whole))

    def _cut_short(self) -> RunResult:
        written = {_clip(role, 60): _clip(place, 200) for role, place in list(self.written.items())[:20]}
        short = replace(
            self,
            pipeline_name=_clip(self.pipeline_name),
            run_id=_clip(self.run_id),
            message=_clip(self.message),
            written=written,
            validation_results=[],
            truncated=True,
        )
        room = XCOM_BYTES - _size(short.to_dict())
        for result in map(_clipped, worst_first(self.validation_results)):
            room -= _size(asdict(result)) + len(", ")
            if room <= 0:
                break
            short.validation_results.append(result)
        return short


@dataclass(frozen=True)
class ReportRow:
    """One rule in one run, as the report stores it. The fields are the report's columns, in order."""

    pipeline: str
    rule_type: str
    check_name: str
    severity: Severity
    passed: bool
    failed_count: int
    metric_value: float | None
    message: str
    validated_at: datetime
    code: str
    columns: list[str]
    metric_text: str | None
    row_count: int
    run_id: str
    as_of: datetime
    error: str | None
    user_metadata: dict[str, str]


def report_rows(run: RunResult) -> list[ReportRow]:
    return [
        ReportRow(
            pipeline=run.pipeline_name,
            rule_type=result.rule_type,
            check_name=result.check_name,
            severity=result.severity,
            passed=result.passed,
            failed_count=result.failed_count,
            metric_value=float(result.metric_value) if isinstance(result.metric_value, int | float) else None,
            message=result.message,
            validated_at=run.validated_at,
            code=result.code,
            columns=result.columns,
            metric_text=result.metric_text,
            row_count=run.row_count,
            run_id=run.run_id,
            as_of=run.as_of,
            error=result.error,
            user_metadata=result.user_metadata,
        )
        for result in run.validation_results
    ]


def _size(value: object) -> int:
    return len(json.dumps(value))


def _clip(text: str, length: int = 400) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def _clipped(result: ValidationResult) -> ValidationResult:
    return replace(
        result,
        message=_clip(result.message),
        required=_clip(result.required),
        code=_clip(result.code),
        check_name=_clip(result.check_name),
        error=result.error and _clip(result.error),
        columns=[_clip(column, 100) for column in result.columns[:20]],
        user_metadata=result.user_metadata if _size(result.user_metadata) < 1000 else {},
    )


def _without_nul(value: Any) -> Any:
    """PostgreSQL, where XComs usually live, refuses U+0000 in JSON."""
    if isinstance(value, dict):
        return {_without_nul(key): _without_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nul(item) for item in value]
    return value.replace("\0", "?") if isinstance(value, str) else value

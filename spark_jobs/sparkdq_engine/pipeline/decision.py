"""Decides whether a run is blocked and which sinks are written. Nothing here touches Spark."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.values import counted
from sparkdq_engine.results import RunResult, ValidationResult
from sparkdq_engine.suite import Sink, Suite
from sparkdq_engine.suite.rules import MALFORMED_ROWS

DISCARDED_ROWS = "discarded_rows"


@dataclass(frozen=True)
class RowTally:
    """How the rows fell into valid and invalid."""

    #: None when they were not counted.
    invalid_rows: int | None = None
    #: Those that the invalid sink would keep.
    quarantined_rows: int = 0
    #: The rules that could have made rows invalid, but could not be evaluated. With any, no row is known to be valid.
    unevaluated: Sequence[ValidationResult] = ()


def decide(
    suite: Suite, result: RunResult, tally: RowTally, write_only_on: Collection[str] | None = None
) -> tuple[RunResult, list[str]]:
    """The result with its status, and the names of the sinks to write."""
    is_counted = (suite.has_row_sinks or suite.tolerance) and not tally.unevaluated
    result = replace(result, on_failure=suite.on_failure, invalid_rows=tally.invalid_rows if is_counted else None)
    errored = {each.code for each in result.validation_results if each.error}
    unwritable = {rule.output_name for rule in suite.rules if rule.code in errored}
    needing_split = {name for name, sink in suite.sinks.items() if _needs_split(sink)}
    if tally.unevaluated and needing_split:
        codes = shown([each.code for each in tally.unevaluated])
        result = replace(
            result, status="blocked", message=f"The rows cannot be split, as {codes} could not be evaluated."
        )
        unwritable |= needing_split
    elif result.severity == "fail" and suite.on_failure == "fail":
        result = replace(result, status="blocked", message="The data failed its rules, and on_failure is fail.")
    allowed = [name for name, sink in suite.sinks.items() if result.status != "blocked" or sink.write_on_failure]
    chosen = [name for name in allowed if name not in unwritable]
    expected = {name: tally.quarantined_rows if name == "invalid" else result.row_count for name in chosen}
    if result.severity == "pass" and (lost := _discarded(suite, result, expected)):
        result = replace(result, validation_results=[*result.validation_results, _warning(lost)], counts={})
    return result, chosen if write_only_on is None or result.severity in write_only_on else []


def with_written(suite: Suite, result: RunResult, written: Mapping[str, int]) -> RunResult:
    """:param written: how many rows each sink got."""
    outcome = f" Written all the same: {shown(list(written))}." if written else " Nothing was written."
    return replace(
        result,
        written={name: suite.secrets.openable(suite.sinks[name].label) for name in written},
        discarded_rows=_discarded(suite, result, written),
        message=result.message + outcome if result.status == "blocked" else result.message,
    )


def _needs_split(sink: Sink) -> bool:
    return sink.role in ("valid", "invalid") or bool(sink.annotate)


def _discarded(suite: Suite, result: RunResult, written: Mapping[str, int]) -> int | None:
    """The invalid rows that are split off, and that no sink keeps."""
    if result.invalid_rows is None:
        return None
    not_quarantined = max(result.invalid_rows - written.get("invalid", 0), 0)
    if any(suite.sinks[name].role == "output" and rows == result.row_count for name, rows in written.items()):
        # That sink has every row, but only the quarantine keeps a malformed line's text.
        malformed = sum(each.failed_count for each in result.validation_results if each.rule_type == MALFORMED_ROWS)
        return min(malformed, not_quarantined)
    # A run that wrote neither side has left every row where it was.
    return not_quarantined if written.keys() & {"valid", "invalid"} else 0


def _warning(rows: int) -> ValidationResult:
    """The warning for invalid rows that no sink keeps. A rule such as ``missing_percent`` can pass and make some."""
    required = "invalid rows should be kept; add an invalid sink that takes them all"
    message = f"{counted(rows, 'invalid row')} kept nowhere; {required}"
    return ValidationResult(DISCARDED_ROWS, True, message, rows, "warn", code=DISCARDED_ROWS, required=required)

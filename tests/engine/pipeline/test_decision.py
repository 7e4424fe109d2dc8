from datetime import datetime, timezone

import pytest

from sparkdq_engine import RunResult, ValidationResult
from sparkdq_engine.pipeline.decision import RowTally, decide, with_written
from sparkdq_engine.suite import load_suite

NOW = datetime(2027, 1, 1, tzinfo=timezone.utc)
REPORT = {"path": "/report", "write_on_failure": True}
BOTH = {"outputs": {"valid": "/valid", "invalid": "/invalid"}, "report": REPORT}


def decided(severity, tally, write_only_on=None, **keys):
    suite = load_suite({"rules": [{"type": "not_null", "column": "id"}], **keys})
    result = RunResult("orders", "run", NOW, NOW, 4, [ValidationResult("not_null", True, severity=severity)])
    return suite, *decide(suite, result, tally, write_only_on)


@pytest.mark.parametrize(
    ("severity", "keys", "status", "sinks"),
    [
        ("warn", {}, "completed", ["invalid", "valid", "report"]),
        ("fail", {}, "blocked", ["report"]),
        ("fail", {"on_failure": "skip"}, "completed", ["invalid", "valid", "report"]),
        ("warn", {"write_only_on": ["pass"]}, "completed", []),
    ],
)
def test_which_sinks_are_written(severity, keys, status, sinks):
    _, result, chosen = decided(severity, RowTally(1, 1), **BOTH, **keys)
    assert (result.status, chosen, result.invalid_rows) == (status, sinks, 1)


def test_rows_that_cannot_be_split_block_the_run_whatever_on_failure_says():
    broken = ValidationResult("not_null", False, code="not_null(id)", error="no column")
    suite, result, chosen = decided("fail", RowTally(4, 4, [broken]), on_failure="warn", **BOTH)
    assert (result.status, chosen, result.invalid_rows) == ("blocked", ["report"], None)
    assert with_written(suite, result, {"report": 1}).message == (
        "The rows cannot be split, as not_null(id) could not be evaluated. Written all the same: report."
    )


@pytest.mark.parametrize(
    ("keys", "quarantined", "lost"),
    [
        ({"outputs": {"valid": "/valid"}}, 0, 2),
        (BOTH, 1, 1),
        (BOTH, 2, 0),
        ({"outputs": {"valid": "/valid"}, "output": "/all"}, 0, 0),
        ({"tolerance": 5}, 0, 0),
    ],
)
def test_a_passing_run_that_keeps_rows_nowhere_warns(keys, quarantined, lost):
    _, result, _ = decided("pass", RowTally(2, quarantined), **keys)
    added = [(each.code, each.failed_count) for each in result.validation_results[1:]]
    assert (result.severity, added) == (("warn", [("discarded_rows", lost)]) if lost else ("pass", []))

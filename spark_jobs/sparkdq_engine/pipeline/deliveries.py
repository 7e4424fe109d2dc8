"""Which rows each sink and the run's page get."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparkdq_engine.execution.flagging import Flagging
from sparkdq_engine.execution.marking import MarkedRows
from sparkdq_engine.results import RunResult, ValidationResult, worst_first
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.history.report import report_delivery
from sparkdq_engine.storage.publishing import Delivery, Sinks
from sparkdq_engine.storage.transformations import transformed
from sparkdq_engine.suite.model import Place

_SAMPLED_RULES = 50
_NOTATION_OPTIONS = ("decimal", "thousands", "dateFormat", "timestampFormat")


def deliveries(
    session: Session, sinks: Sinks, names: Sequence[str], marked: MarkedRows, flagging: Flagging, result: RunResult
) -> dict[str, Delivery]:
    suite = marked.plan.suite

    def delivery(name: str) -> Delivery:
        sink = suite.sinks[name]
        # Text goes to text as it came, unless the suite asks for it to be converted.
        as_text = sinks.stores_text(name) and not (sink.transformations or _has_notation(sink, suite.input))
        if sink.role == "report":
            return report_delivery(session.spark, result, sink)
        if sink.role == "valid":
            return Delivery(marked.valid(sink.annotate, as_text=as_text), result.row_count - (result.invalid_rows or 0))
        # These sinks can hold rejected rows, so a partitioned overwrite replaces only the partitions with valid ones.
        is_quarantine = sink.role == "invalid"
        valid = marked.valid(sink.annotate, as_text=as_text, raw_text=is_quarantine) if sink.partition_by else None
        if is_quarantine:
            return Delivery(marked.invalid(sink.annotate, sink.rules, as_text=as_text), flagging.selected_rows, valid)
        if sink.role == "output":
            return Delivery(marked.everything(sink.annotate, as_text=as_text), result.row_count, valid)
        planned = next(each for each in marked.plan.rules if each.rule.output_name == name)
        rows = next(each.failed_count for each in result.validation_results if each.code == planned.rule.code)
        assert planned.assessment.failed_rows
        return Delivery(planned.assessment.failed_rows, rows, valid)

    return {name: delivery(name) for name in names}


def quarantined_rows(session: Session, marked: MarkedRows, flagging: Flagging) -> int:
    """How many rows the invalid sink would keep, after its ``rules`` and its transformations."""
    sink = marked.plan.suite.sinks.get("invalid")
    if sink and sink.transformations and flagging.selected_rows:
        return transformed(marked.invalid(sink.annotate, sink.rules), sink.transformations, session).count()
    return flagging.selected_rows if sink else 0


def samples(marked: MarkedRows, results: Sequence[ValidationResult], size: int) -> dict[str, list[dict[str, Any]]]:
    broken = [result.code for result in worst_first(results) if result.failed_count and size]
    return {code: marked.sample(code, size) for code in broken[:_SAMPLED_RULES]}


def _has_notation(*places: Place | None) -> bool:
    return any(place and place.option(*_NOTATION_OPTIONS) for place in places)

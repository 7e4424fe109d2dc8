"""``run_suite``: read, validate, decide and write. The job is a shell around this."""

from __future__ import annotations

import logging
import os
import time
import uuid
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import BlockedError
from sparkdq_engine.execution.evaluation import Circumstances, Evaluation, RowsWanted
from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import ReportRow, RunResult, worst_first
from sparkdq_engine.spark.failures import without_values
from sparkdq_engine.spark.plans import stability_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.connectors import connected
from sparkdq_engine.storage.documents import check_writable, fetched, write_text
from sparkdq_engine.storage.history import report
from sparkdq_engine.storage.publishing import Delivery, Sinks
from sparkdq_engine.storage.reading import read_input, read_reference
from sparkdq_engine.storage.rule_store import read_rule_table
from sparkdq_engine.storage.sinks import overlaps
from sparkdq_engine.storage.transformations import transformed_input
from sparkdq_engine.suite import Overrides, Sink, Source, Suite, load_suite
from sparkdq_engine.suite.documents import SuiteSource
from sparkdq_engine.suite.instants import parse_instant
from sparkdq_engine.suite.rules import MALFORMED_ROWS

log = logging.getLogger("sparkdq")

_RUNS_ON_A_PAGE = 60
_SAMPLED_RULES = 50


def run_suite(
    suite: SuiteSource,
    spark: SparkSession,
    *,
    now: str | date | None = None,
    as_of: str | date | None = None,
    run_id: str | None = None,
    html: str | os.PathLike[str] | None = None,
    **overrides: Any,
) -> RunResult:
    """All that the job does. Raises ``BlockedError``, which carries the result, when the run is blocked.

    :param suite: a path, a URI or a dict.
    :param overrides: ``input``, ``format``, ``options``, ``references``, ``report``, ``valid``, ``invalid``,
        ``on_failure``, ``select`` and ``variables``.
    """
    loaded = load_with_spark(spark, suite, Overrides(**overrides))
    result = Pipeline(loaded, spark, now, as_of, run_id, os.fspath(html) if html else None).run()
    if result.status == "blocked":
        raise BlockedError(summary_text(result, limit=20), result)
    return result


def load_with_spark(spark: SparkSession, suite: SuiteSource, overrides: Overrides, folder: Path | None = None) -> Suite:
    return load_suite(
        fetched(Session(spark), suite), overrides, folder=folder, read_table=lambda name: read_rule_table(spark, name)
    )


def _splits(role: str, sink: Sink) -> bool:
    return role in ("valid", "invalid") or bool(sink.annotate)


@dataclass
class Pipeline:
    suite: Suite
    spark: SparkSession
    now: str | date | None = None
    as_of: str | date | None = None
    run_id: str | None = None
    html: str | None = None
    #: The severities at which sinks may be written at all.
    write_only_on: Collection[str] | None = None
    #: Names the runs that share one job of work, and so may not overwrite each other's rows.
    siblings: str | None = None
    started: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    def run(self) -> RunResult:
        with without_values(self.suite.secrets), closing(Session(self.spark)) as session, ExitStack() as cleanup:
            return self._run(session, cleanup)

    def _run(self, session: Session, cleanup: ExitStack) -> RunResult:
        suite, clock = self.suite, time.monotonic()
        now = parse_instant(self.now or self.started)
        as_of, run_id = parse_instant(self.as_of or now), self.run_id or uuid.uuid4().hex
        source = connected(suite.require_input(), suite.secrets)
        references = {name: connected(place, suite.secrets) for name, place in suite.references.items()}
        sinks = {role: connected(place, suite.secrets) for role, place in suite.sinks.items()}

        read = {"the input": source} | {f"the reference {name}": place for name, place in references.items()}
        read |= {f"the reference {table}": Source(table=table) for table in suite.reference_tables}
        own_files = [path.resolve() for path in (suite.file, *suite.modules) if path]
        read |= {f"the suite's {path.name}": Source(path=f"file:{path}") for path in own_files}
        overlaps.refuse_overlaps(session, sinks, read)
        writers = cleanup.enter_context(closing(Sinks(session, sinks, suite.name, run_id, self.siblings)))

        if self.html:
            check_writable(session, self.html)
        dataset = transformed_input(read_input(source, session), suite.transformations, session)
        frame = dataset.frame.drop(*(note.text_column for note in dataset.notes.values() if note.text_column))
        if source.table or any(step.type == "sql" for step in (*source.transformations, *suite.transformations)):
            overlaps.refuse_hidden_overlaps(session, sinks, frame)
        history = report.read_history(session, sinks.get("report"), suite, run_id, as_of, for_page=bool(self.html))
        circumstances = Circumstances(
            run_id,
            now,
            self.started,
            stability_of,
            {name: read_reference(place, session).frame for name, place in references.items()},
            history.metrics,
            # Staging before the verdict bets on a pass, which a sensor does not expect.
            writers.split if self.write_only_on is None and writers.can_split(frame.schema) else None,
        )
        has_row_sinks = any(role != "report" for role in sinks)
        rows = RowsWanted.CERTAINLY if has_row_sinks or self._sampled else RowsWanted.NEVER
        evaluation = Evaluation(frame, suite, session, circumstances, rows)
        result = RunResult(
            suite.name,
            run_id,
            self.started,
            as_of,
            evaluation.row_count,
            evaluation.results,
            on_failure=suite.on_failure,
            skipped_rows=dataset.skipped_rows,
        )
        result.invalid_rows = evaluation.invalid_rows if has_row_sinks or suite.tolerance else None
        samples = self._samples(evaluation)

        roles = self._decide(result, evaluation, sinks)
        written = writers.stage({role: self._delivery(role, sinks[role], evaluation, result) for role in roles})
        writers.publish()
        result.written = {role: suite.secrets.openable(sinks[role].label) for role in written}
        result.discarded_rows = _discarded(result, written)
        if result.status == "blocked":
            result.message += f" Written all the same: {shown(list(written))}." if written else " Nothing was written."
        result.duration_seconds = round(time.monotonic() - clock, 3)
        if self.html:
            self._write_page(result, history.rows, samples)
        return result

    @property
    def _sampled(self) -> int:
        return self.suite.samples if self.html else 0

    def _samples(self, evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
        broken = [result.code for result in worst_first(evaluation.results) if result.failed_count and self._sampled]
        return {code: evaluation.marks.sample(code, self._sampled) for code in broken[:_SAMPLED_RULES]}

    def _decide(self, result: RunResult, evaluation: Evaluation, sinks: Mapping[str, Sink]) -> list[str]:
        """Sets the status, and gives the sinks that may be written."""
        errored = {each.code for each in result.validation_results if each.error}
        unwritable = {rule.output_name for rule in self.suite.rules if rule.code in errored}
        split_roles = {role for role, sink in sinks.items() if _splits(role, sink)}
        if evaluation.unevaluated and split_roles:
            result.status = "blocked"
            result.message = f"The rows cannot be split, as {shown(evaluation.unevaluated)} could not be evaluated."
            unwritable |= split_roles
        elif result.severity == "fail" and self.suite.on_failure == "fail":
            result.status, result.message = "blocked", "The data failed its rules, and on_failure is fail."
        if self.write_only_on is not None and result.severity not in self.write_only_on:
            return []
        allowed = [role for role, sink in sinks.items() if result.status != "blocked" or sink.write_on_failure]
        return [role for role in allowed if role not in unwritable]

    def _delivery(self, role: str, sink: Sink, evaluation: Evaluation, result: RunResult) -> Delivery:
        if role == "report":
            return report.report_delivery(self.spark, result, sink)
        if role == "valid":
            return Delivery(evaluation.marks.valid(sink.annotate), result.row_count - (result.invalid_rows or 0))
        if role == "invalid":
            return Delivery(
                evaluation.marks.invalid(sink.annotate, sink.rules),
                evaluation.kept_rows,
                evaluation.marks._shaped(
                    evaluation.marks.frame.where(
                        f"NOT ({evaluation.marks._any(evaluation.marks._indexes(warns=False))})"
                    ),
                    sink.annotate,
                    evaluation.marks._raw,
                ),
            )
        if rule := next((rule for rule in self.suite.rules if rule.output_name == role), None):
            rows = next(each.failed_count for each in result.validation_results if each.code == rule.code)
            return Delivery(evaluation.failed_rows(rule), rows)
        return Delivery(
            evaluation.marks.everything(sink.annotate), result.row_count, evaluation.marks.valid(sink.annotate)
        )

    def _write_page(
        self, result: RunResult, history: list[ReportRow], samples: dict[str, list[dict[str, Any]]]
    ) -> None:
        from sparkdq_engine.reporting.pages import run_page

        write_text(Session(self.spark), self.html or "", run_page(result, history, samples))


def _discarded(result: RunResult, written: Mapping[str, int]) -> int | None:
    if result.invalid_rows is None:
        return None
    kept_whole = any(role.startswith("output") and rows == result.row_count for role, rows in written.items())
    if kept_whole:
        # Only the quarantine keeps a malformed line's text.
        malformed = sum(each.failed_count for each in result.validation_results if each.rule_type == MALFORMED_ROWS)
        return min(malformed, max(result.invalid_rows - written.get("invalid", 0), 0))
    # A run that wrote neither side has left every row where it was.
    if not written.keys() & {"valid", "invalid"}:
        return 0
    return max(result.invalid_rows - written.get("invalid", 0), 0)

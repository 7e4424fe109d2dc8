"""The report: one row a rule and run. It is also the history that drift and the pages read."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from fractions import Fraction
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.rows import Drift
from sparkdq_engine.errors import InputMissingError, SparkDQError, StorageError
from sparkdq_engine.history import (
    StoredRun,
    batches_for_drift,
    earlier,
    is_comparable,
    last_metrics,
    newest,
    runs_by_pipeline,
)
from sparkdq_engine.results import ReportRow, RunResult, report_rows, worst
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.spark.frames import aggregate, frame_of, project, rows_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.formats import format_of
from sparkdq_engine.storage.history import names
from sparkdq_engine.storage.publishing import Delivery, owner_of
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sources.missing import naming_missing
from sparkdq_engine.storage.sources.partitions import folders_as_text
from sparkdq_engine.suite import Sink, Source, Suite
from sparkdq_engine.suite.instants import parse_instant
from sparkdq_engine.suite.model import Place

_TYPES = {
    "passed": "boolean",
    "failed_count": "bigint",
    "metric_value": "double",
    "validated_at": "timestamp",
    "columns": "array<string>",
    "row_count": "bigint",
    "as_of": "timestamp",
    "user_metadata": "map<string,string>",
}
COLUMNS = {field.name: _TYPES.get(field.name, "string") for field in fields(ReportRow)}
_ABSENT: dict[str, Any] = {
    **dict.fromkeys(COLUMNS),
    **dict.fromkeys(("rule_type", "check_name", "message", "code", "run_id"), ""),
    **dict.fromkeys(("failed_count", "row_count"), 0),
    "passed": True,
    "columns": [],
    "user_metadata": {},
}
_MOST_PAGE_ROWS = 300_000
_RUNS_ON_A_PAGE = 60


@dataclass(frozen=True)
class History:
    #: The earlier runs that a page shows.
    rows: list[ReportRow]
    #: The metrics that each rule with ``compare_to`` is compared with, by its code.
    metrics: dict[str, list[Fraction]]


def report_delivery(spark: SparkSession, run: RunResult, sink: Sink) -> Delivery:
    rows = [asdict(row) for row in report_rows(run)]
    frame = frame_of(spark, rows, ", ".join(f"`{name}`: {kind}" for name, kind in COLUMNS.items()))
    return Delivery(frame, len(rows), tag=names.tag(run, has_every_rule=not sink.transformations))


def read_report(session: Session, sink: Place) -> list[ReportRow]:
    """The newest rows, as many as a page can take."""
    newest_first = F.desc("as_of"), F.desc("validated_at"), F.col("run_id")
    return _collected(_read(session, sink).orderBy(*newest_first).limit(_MOST_PAGE_ROWS))


def read_history(
    session: Session, sink: Sink | None, suite: Suite, run_id: str, as_of: datetime, *, for_page: bool
) -> History:
    drifts = {rule.code: rule.drift for rule in suite.rules if rule.drift}
    if sink is None or not (drifts or for_page):
        return History([], {code: [] for code in drifts})
    try:
        report = _StoredReport(session, sink, suite.name)
        runs = earlier(report.runs, report.owner(run_id), as_of)
        rows = report.rows(newest(runs, _RUNS_ON_A_PAGE)) if for_page else []
        return History(rows, _metrics(report, runs, drifts) if drifts else {})
    except SparkDQError as error:
        if drifts:
            # A file that another run has just replaced is no missing input.
            raise StorageError(str(error)) if isinstance(error, InputMissingError) else error from None
        logging.getLogger("sparkdq").warning("The page will show no trends: %s", suite.secrets.hide(str(error)))
        return History([], {})


class _StoredReport:
    """One pipeline's part of a report. Its runs are known at once, and their rows are read on demand."""

    def __init__(self, session: Session, sink: Sink, pipeline: str) -> None:
        self._session, self._sink, self.pipeline = session, sink, pipeline
        self._files: dict[StoredRun, list[str]] = {}
        untagged = None
        if format_of(sink).is_folder and session.has_jvm:
            files = session.files(sink.path or "").direct()
            self._files, untagged = names.by_run(files.walk(files.uri), pipeline)
        #: A table, or the files whose names tell nothing.
        self._rest: DataFrame | None = None
        if untagged != []:
            with suppress(InputMissingError):
                self._rest = _read(session, sink, untagged).where(f"pipeline = {sql.text(pipeline)}")
        self._run_ids = {} if self._rest is None else self._tries_in(self._rest)
        self.runs = [*self._files, *self._run_ids]

    def owner(self, run_id: str) -> str:
        return owner_of(self.pipeline, run_id, "report")

    def rows(self, runs: Sequence[StoredRun], codes: Collection[str] | None = None) -> list[ReportRow]:
        """:param codes: of the rules to read; None for all."""

        def collected(frame: DataFrame) -> list[ReportRow]:
            return _collected(frame if codes is None else frame.where(F.col("code").isin(*codes)))

        files = [file for run in runs for file in self._files.get(run, ())]
        rows = collected(_read(self._session, self._sink, files)) if files else []
        tries = {(self._run_ids[run], run.validated_at) for run in runs if run in self._run_ids}
        if tries and self._rest is not None:
            found = collected(self._rest.where(F.col("run_id").isin([run_id for run_id, _ in tries])))
            rows += [row for row in found if (row.run_id, row.validated_at) in tries]
        return rows

    def _tries_in(self, rows: DataFrame) -> dict[StoredRun, str]:
        """Each try, with its ``run_id``."""
        measured = sql.only_if(sql.matches("metric_text", values.NUMBER), "code")
        facts = {
            "severities": "collect_set(severity)",
            "rule_set": f"md5(to_json(array_sort(collect_set({measured}))))",
        }
        tries = {}
        for each in rows_of(aggregate(rows, ["run_id", "as_of", "validated_at"], facts)):
            run_id, times = each.get("run_id", ""), (parse_instant(each["as_of"]), parse_instant(each["validated_at"]))
            tries[StoredRun(self.owner(run_id), *times, worst(each["severities"]), each["rule_set"])] = run_id
        return tries


def _metrics(
    report: _StoredReport, runs: Sequence[StoredRun], drifts: Mapping[str, Drift]
) -> dict[str, list[Fraction]]:
    """Reads back in time until each rule has its last runs, or there are no more."""
    metrics: dict[str, list[Fraction]] = {code: [] for code in drifts}
    rows: list[ReportRow] = []
    short = list(drifts)
    for batch in batches_for_drift(runs, list(drifts.values())):
        short = [code for code in short if is_comparable(batch[-1], drifts[code])]
        if not short:
            break
        rows += report.rows(batch, short)
        read = runs_by_pipeline(rows).get(report.pipeline, [])
        metrics |= {code: last_metrics(read, code, drifts[code]) for code in short}
        short = [code for code in short if len(metrics[code]) < drifts[code].last_runs]
    return metrics


def _read(session: Session, sink: Place, files: Sequence[str] | None = None) -> DataFrame:
    """The report with its own types, whatever the format kept of them.

    :param files: of a folder, relative to it; None for all.
    """
    format = format_of(sink)
    if format.is_folder:
        reader = session.spark.read.format(format.name).options(**format.read_back_options).options(**sink.options)
        paths: str | list[str] | None = sink.path
        if files is not None:
            base = session.files(sink.path or "").uri
            reader, paths = reader.option("basePath", base), [without_globbing(f"{base}/{file}") for file in files]
        # Otherwise the partition run_id=007 would be the run 7.
        with naming_missing(sink.label), folders_as_text(session):
            frame = reader.load(paths)
    else:
        frame = read_raw(Source(sink.format, sink.path, sink.table, options=sink.options), session).frame
    stored = {name.lower(): kind for name, kind in frame.dtypes}
    if missing := {"pipeline", "severity", "validated_at", "code", "run_id", "as_of"} - stored.keys():
        raise StorageError(f"{sink.label} is not a report: it lacks {', '.join(sorted(missing))}")

    def restored(name: str, kind: str) -> str:
        column = sql.column(name) if name in stored else "NULL"
        if "<" in kind and name in stored:
            return f"from_json({column}, '{kind}')" if stored[name] == "string" else column
        if kind == "string" and format.stores_text:
            # The apostrophe that keeps a spreadsheet from running the text.
            return f"regexp_replace({column}, {sql.text(chr(94) + chr(39))}, '')"
        return f"CAST({column} AS {kind})"

    return project(frame, {name: restored(name, kind) for name, kind in COLUMNS.items()})


def _collected(frame: DataFrame) -> list[ReportRow]:
    rows = [_ABSENT | row for row in rows_of(frame)]
    for row in rows:
        row.update({name: parse_instant(row[name]) for name in ("validated_at", "as_of")})
    return [ReportRow(**row) for row in rows]

"""The report: one row a rule and run. It is also the history that drift and the pages read."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.rows import Drift
from sparkdq_engine.errors import InputMissingError, SparkDQError, StorageError
from sparkdq_engine.results import ReportRow, RunResult, report_rows
from sparkdq_engine.spark.files import without_globbing
from sparkdq_engine.spark.frames import aggregate, frame_of, rows_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.formats import format_of
from sparkdq_engine.storage.publishing import Delivery
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sinks.base import digest
from sparkdq_engine.storage.sources.missing import naming_missing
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
_TAG = re.compile(r"part-(?P<owner>\w+)-\w+-(?P<pipeline>\w{20})_(?P<as_of>\d+)_(?P<severity>pass|warn|fail)-")
_MOST_PAGE_ROWS = 300_000


def _ticks(moment: datetime) -> int:
    return (moment - datetime.min.replace(tzinfo=timezone.utc)) // timedelta(microseconds=1)


def report_delivery(spark: SparkSession, run: RunResult, sink: Sink) -> Delivery:
    rows = [asdict(row) for row in report_rows(run)]
    frame = frame_of(spark, rows, ", ".join(f"`{name}`: {kind}" for name, kind in COLUMNS.items()))
    tag = f"{digest(run.pipeline_name)}_{_ticks(run.as_of)}_{run.severity}"
    return Delivery(frame, len(rows), tag=tag)


def _read(session: Session, sink: Place, files: Sequence[str] | None = None) -> DataFrame:
    """The report with its own types, whatever the format kept of them."""
    spark = session.spark
    if not format_of(sink).is_folder:
        frame = read_raw(Source(sink.format, sink.path, sink.table, options=sink.options), session).frame
    else:
        reader = spark.read.format(sink.format or "").options(header=True, multiLine=sink.format == "csv", escape='"')
        reader = reader.options(**sink.options)
        with naming_missing(sink.label):
            if files is None:
                frame = reader.load(sink.path)
            else:
                base = session.files(sink.path or "").uri
                frame = reader.option("basePath", base).load([without_globbing(f"{base}/{file}") for file in files])
    stored = {name.lower(): kind for name, kind in frame.dtypes}
    if missing := {"pipeline", "severity", "validated_at", "code", "run_id", "as_of"} - stored.keys():
        raise StorageError(f"{sink.label} is not a report: it lacks {', '.join(sorted(missing))}")

    def restored(name: str, kind: str) -> str:
        column = sql.column(name)
        if "<" in kind:
            return f"from_json({column}, '{kind}')" if stored[name] == "string" else column
        if kind == "string" and sink.format == "csv":
            return f"regexp_replace({column}, {sql.text(chr(94) + chr(39))}, '')"
        return f"CAST({column} AS {kind})"

    return frame.selectExpr(
        *(f"{restored(name, kind)} AS `{name}`" for name, kind in COLUMNS.items() if name in stored)
    )


def _collected(frame: DataFrame) -> list[ReportRow]:
    rows = [_ABSENT | row for row in rows_of(frame)]
    for row in rows:
        row.update({name: parse_instant(row[name]) for name in ("validated_at", "as_of")})
    return [ReportRow(**row) for row in rows]


def read_report(session: Session, sink: Place) -> list[ReportRow]:
    """The newest rows, as many as a page can take."""
    return _collected(_read(session, sink).orderBy(F.desc("as_of"), "run_id").limit(_MOST_PAGE_ROWS))


@dataclass(frozen=True)
class History:
    #: The earlier runs that a page shows.
    rows: list[ReportRow]
    #: The metrics that each rule with ``compare_to`` is compared with, by its code.
    metrics: dict[str, list[Fraction]]


def read_history(
    session: Session, sink: Sink | None, suite: Suite, run_id: str, as_of: datetime, *, for_page: bool
) -> History:
    passing = max((rule.drift.last_runs for rule in suite.rules if rule.drift), default=0)
    rows = []
    if sink and (passing or for_page):
        try:
            rows = earlier_runs(session, sink, suite.name, run_id, as_of, passing=passing, recent=60 * for_page)
        except SparkDQError as error:
            if passing:
                raise
            logging.getLogger("sparkdq").warning("The page will show no trends: %s", suite.secrets.hide(str(error)))
    return History(
        rows, {rule.code: earlier_metrics(rows, rule.code, rule.drift) for rule in suite.rules if rule.drift}
    )


def earlier_runs(
    session: Session, sink: Sink, pipeline: str, run_id: str, as_of: datetime, *, passing: int, recent: int
) -> list[ReportRow]:
    """The rows of the last ``passing`` runs before ``as_of`` that did not fail, and of the last ``recent`` runs."""
    files = None
    if format_of(sink).is_folder and session.has_jvm:
        system = session.files(sink.path or "")
        files = _worth_reading(system.data_files(system.uri), pipeline, run_id, as_of, passing, recent)
        if not files:
            return []
    try:
        report = _read(session, sink, files)
    except InputMissingError:
        return []
    own = report.where(f"pipeline = {sql.text(pipeline)} AND run_id != {sql.text(run_id)}")
    tries = aggregate(own, ["run_id", "validated_at", "as_of"], {"failed": "bool_or(severity = 'fail')"})
    newest_first = "ORDER BY as_of DESC, validated_at DESC"
    runs = (
        tries.selectExpr("*", "row_number() OVER (PARTITION BY run_id ORDER BY validated_at DESC) AS try")
        .where(f"try = 1 AND as_of < {sql.timestamp(as_of)}")
        .selectExpr(
            "*",
            f"row_number() OVER (PARTITION BY try {newest_first}) AS place",
            f"row_number() OVER (PARTITION BY failed {newest_first}) AS place_among_like",
        )
        .where(f"place <= {recent} OR (NOT failed AND place_among_like <= {passing})")
    )
    return _collected(own.join(runs.select("run_id", "validated_at").hint("broadcast"), ["run_id", "validated_at"]))


def _worth_reading(
    files: Sequence[str], pipeline: str, run_id: str, as_of: datetime, passing: int, recent: int
) -> list[str]:
    """Chooses by name, so thousands of runs cost one listing. Files that others wrote or compacted are all read."""
    untagged, own, before = [], digest(pipeline, run_id, "report"), _ticks(as_of)
    runs: dict[tuple[int, str, bool], list[str]] = {}
    for file in files:
        if not (tag := _TAG.match(file.rpartition("/")[2])):
            untagged.append(file)
        elif tag["pipeline"] == digest(pipeline) and tag["owner"] != own and int(tag["as_of"]) < before:
            runs.setdefault((int(tag["as_of"]), tag["owner"], tag["severity"] == "fail"), []).append(file)
    newest = sorted(runs, reverse=True)
    chosen = {*newest[:recent], *[run for run in newest if not run[2]][:passing]}
    return [*untagged, *(file for run in sorted(chosen) for file in runs[run])]


def earlier_metrics(history: Sequence[ReportRow], code: str, drift: Drift) -> list[Fraction]:
    failed = {row.run_id for row in history if row.severity == "fail"}
    usable = [row for row in history if row.run_id not in failed and (not drift.since or row.as_of >= drift.since)]
    runs = list(dict.fromkeys(row.run_id for row in sorted(usable, key=lambda row: (row.as_of, row.validated_at))))
    metrics = {row.run_id: values.number(row.metric_text) for row in usable if row.code == code}
    return [metric for run in runs[-drift.last_runs :] if (metric := metrics.get(run)) is not None]

"""One run of a suite, from top to bottom. ``docs/internals.md`` walks through it."""

from __future__ import annotations

import time
import uuid
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from pyspark.sql import DataFrame, SparkSession

from sparkdq_engine.execution.facts import facts_of
from sparkdq_engine.execution.flagging import flag_rows, sided_rows
from sparkdq_engine.execution.isolation import raise_unless_rule_error
from sparkdq_engine.execution.judging import judge, unevaluated
from sparkdq_engine.execution.marking import MarkedRows
from sparkdq_engine.execution.measuring import Measuring, measure
from sparkdq_engine.execution.planning import Plan, plan_rules
from sparkdq_engine.execution.reasons import without_reasons
from sparkdq_engine.execution.strategy import RowsWanted, choose_strategy
from sparkdq_engine.options import RunOptions
from sparkdq_engine.pipeline.decision import RowTally, decide, with_written
from sparkdq_engine.pipeline.deliveries import deliveries, quarantined_rows, samples
from sparkdq_engine.results import RunResult
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.failures import without_values
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.versions import FileVersions
from sparkdq_engine.storage.connectors import connected
from sparkdq_engine.storage.documents import check_writable, write_text
from sparkdq_engine.storage.history.report import read_history
from sparkdq_engine.storage.publishing import Sinks
from sparkdq_engine.storage.reading import read_input, read_reference
from sparkdq_engine.storage.sinks import overlaps
from sparkdq_engine.storage.transformations import transformed_input
from sparkdq_engine.suite import Source, Suite
from sparkdq_engine.suite.instants import parse_instant


@dataclass(frozen=True)
class PreparedSuite:
    """A suite that is ready to run any number of times, on its own input or on any frame."""

    spark: SparkSession
    #: With each connection's options filled in.
    suite: Suite

    def run(self, options: RunOptions, frame: DataFrame | None = None) -> RunResult:
        """:param frame: takes the place of the suite's input."""
        suite, run_id = self.suite, options.run_id or uuid.uuid4().hex
        with (
            without_values(suite.secrets),
            Session(self.spark, plain=options.plain) as session,
            session.without_constraint_propagation(),
            session.with_standard_timestamps(),
            closing(Sinks(session, suite.sinks, suite.name, run_id, options.siblings)) as sinks,
        ):
            return _run(session, suite, sinks, options, run_id, frame)


def prepare(spark: SparkSession, suite: Suite) -> PreparedSuite:
    """Resolves the suite's connections, and refuses sinks that would write over what it reads."""
    with without_values(suite.secrets):
        suite = replace(
            suite,
            input=suite.input and connected(suite.input, suite.secrets),
            references={name: connected(place, suite.secrets) for name, place in suite.references.items()},
            sinks={name: connected(place, suite.secrets) for name, place in suite.sinks.items()},
        )
        overlaps.refuse_overlaps(Session(spark), suite.sinks, _places_read(suite))
    return PreparedSuite(spark, suite)


def _run(
    session: Session, suite: Suite, sinks: Sinks, options: RunOptions, run_id: str, frame: DataFrame | None
) -> RunResult:
    started, clock = datetime.now(timezone.utc), time.monotonic()
    now = parse_instant(options.now or started)
    as_of = parse_instant(options.as_of or now)
    if options.html:
        check_writable(session, options.html)

    # Read
    dataset, references, versions = _read(session, suite, frame)
    history = read_history(session, suite.sinks.get("report"), suite, run_id, as_of, for_page=bool(options.html))

    # Plan
    plan = plan_rules(session, suite, dataset, references, now, history.metrics)
    sample_size = suite.samples if options.html else 0
    rows_wanted = RowsWanted.CERTAINLY if suite.has_row_sinks or sample_size else RowsWanted.NEVER
    # A sensor mostly finds data that is not ready, so staging it before the verdict would be wasted.
    can_write_early = options.write_only_on is None and sinks.can_write_early(dataset.frame.schema)
    strategy = choose_strategy(facts_of(session, plan, rows_wanted, sink_can_write_early=can_write_early))

    # Measure
    measuring = measure(session, plan, strategy)

    # Flag the rows, and perhaps stage the valid ones in the same pass
    staged_copy = _write_early(session, plan, measuring, sinks) if strategy.writes_early else None
    flagging = flag_rows(session, plan, strategy, measuring, staged_copy)

    # Judge
    results = judge(plan, flagging.measured, flagging.invalid_rows)
    result = RunResult(suite.name, run_id, started, as_of, measuring.row_count, results)

    # Mark
    marked = MarkedRows(plan, flagging.rows, run_id, started)
    page_samples = samples(marked, results, sample_size)

    # Decide
    tally = RowTally(flagging.invalid_rows, quarantined_rows(session, marked, flagging), unevaluated(plan, results))
    result, chosen = decide(suite, replace(result, skipped_rows=dataset.skipped_rows), tally, options.write_only_on)

    # Publish
    written = sinks.stage(deliveries(session, sinks, chosen, marked, flagging, result))
    versions.confirm()
    sinks.publish()
    result = replace(with_written(suite, result, written), duration_seconds=round(time.monotonic() - clock, 3))
    if options.html:
        # Jinja2 takes long to import, and most runs have no page.
        from sparkdq_engine.reporting.pages import run_page

        write_text(session, options.html, run_page(result, history.rows, page_samples))
    return result


def _places_read(suite: Suite) -> dict[str, Source]:
    places = {"the input": suite.input} if suite.input else {}
    places |= {f"the reference {name}": place for name, place in suite.references.items()}
    places |= {f"the reference {table}": Source(table=table) for table in suite.reference_tables}
    own_files = [path.resolve() for path in (suite.file, *suite.modules) if path]
    return places | {f"the suite's {path.name}": Source(path=f"file:{path}") for path in own_files}


def _read(
    session: Session, suite: Suite, frame: DataFrame | None
) -> tuple[Dataset, Mapping[str, Dataset], FileVersions]:
    """The input after its transformations, the references, and the versions of the files behind them."""
    opened_at = time.time()
    dataset = read_input(suite.require_input(), session) if frame is None else Dataset(frame)
    dataset = without_reasons(transformed_input(dataset, suite.transformations, session))
    steps = (*(suite.input.transformations if suite.input else ()), *suite.transformations)
    if frame is not None or suite.require_input().table or any(step.type == "sql" for step in steps):
        overlaps.refuse_hidden_overlaps(session, suite.sinks, dataset.frame)
    references = {name: read_reference(place, session) for name, place in suite.references.items()}
    versions = FileVersions.of(session, [each.frame for each in (dataset, *references.values())], opened_at)
    return dataset, references, versions


def _write_early(session: Session, plan: Plan, measuring: Measuring, sinks: Sinks) -> DataFrame | None:
    """Stages the valid rows in the pass that flags them, and gives the staged copy of the rows that are not clean.

    None if a rule throws. The flag step then finds out which.
    """
    try:
        return sinks.write_early(sided_rows(session, plan, measuring))
    except Exception as error:
        raise_unless_rule_error(plan, error)
        return None

"""``validate``: rules over a frame, with nothing written."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timezone
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.errors import StorageError, UntrustedSplitError
from sparkdq_engine.execution.facts import facts_of
from sparkdq_engine.execution.flagging import flag_rows
from sparkdq_engine.execution.judging import judge, unevaluated
from sparkdq_engine.execution.marking import MarkedRows
from sparkdq_engine.execution.measuring import measure
from sparkdq_engine.execution.planning import plan_rules
from sparkdq_engine.execution.reasons import without_reasons
from sparkdq_engine.execution.strategy import RowsWanted, choose_strategy
from sparkdq_engine.results import Severity, ValidationResult, worst
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.failures import without_values
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.stability import Stability
from sparkdq_engine.spark.versions import FileVersions
from sparkdq_engine.storage.documents import fetched
from sparkdq_engine.storage.rule_store import read_rule_table
from sparkdq_engine.suite import Overrides, Suite, load_rules
from sparkdq_engine.suite.documents import SuiteSource
from sparkdq_engine.suite.instants import parse_instant


@dataclass(frozen=True)
class _Evaluation:
    results: list[ValidationResult]
    row_count: int
    rows: MarkedRows
    stability: Stability


class Run:
    """The results of ``validate``, and the rows by outcome.

    Close it, or use it in a ``with`` block, once the rows have been used: that releases what it cached.
    """

    def __init__(
        self,
        df: DataFrame,
        suite: Suite,
        references: Mapping[str, DataFrame],
        now: str | date | None = None,
        *,
        plain: bool = False,
    ) -> None:
        self.run_id, self._started = uuid.uuid4().hex, datetime.now(timezone.utc)
        self._suite, self._now = suite, parse_instant(now or self._started)
        self._session = Session(df.sparkSession, plain=plain)
        self._files = FileVersions.of(self._session, [df, *references.values()])
        self._dataset = without_reasons(Dataset(df))
        self._references = {name: Dataset(frame) for name, frame in references.items()}
        try:
            self._evaluation = self._evaluate(RowsWanted.PERHAPS)
        except BaseException:
            self.close()
            raise
        self.validation_results: list[ValidationResult] = self._evaluation.results
        self.row_count: int = self._evaluation.row_count

    def _evaluate(self, rows_wanted: RowsWanted) -> _Evaluation:
        session = self._session
        with without_values(self._suite.secrets), session.without_constraint_propagation():
            plan = plan_rules(session, self._suite, self._dataset, self._references, self._now, earlier={})
            facts = facts_of(session, plan, rows_wanted)
            strategy = choose_strategy(facts)
            measuring = measure(session, plan, strategy)
            flagging = flag_rows(session, plan, strategy, measuring)
        session.trim()
        self._files.confirm()
        results = judge(plan, flagging.measured, flagging.invalid_rows)
        marked = MarkedRows(plan, flagging.rows, self.run_id, self._started)
        return _Evaluation(results, measuring.row_count, marked, facts.input)

    @cached_property
    def _rows(self) -> MarkedRows:
        """The rows that were judged. A lake table was not cached just to be measured, so it is judged again now."""
        self._files.confirm()
        if self._evaluation.stability is not Stability.LIVE:
            return self._evaluation.rows
        again = self._evaluate(RowsWanted.CERTAINLY)
        if _outcome(again) != _outcome(self._evaluation):
            raise StorageError(
                "the table has changed since it was validated, and so have the results; validate it again"
            )
        return again.rows

    @property
    def _split_rows(self) -> MarkedRows:
        for result in unevaluated(self._rows.plan, self.validation_results):
            raise UntrustedSplitError(f"the rows cannot be split, as {result.code} {result.message}")
        return self._rows

    @property
    def severity(self) -> Severity:
        return worst(result.severity for result in self.validation_results)

    @property
    def passed(self) -> bool:
        return self.severity != "fail"

    @property
    def valid(self) -> DataFrame:
        """The rows that break no rule of criticality error, in the input's schema.

        Raises ``UntrustedSplitError`` when such a rule could not be evaluated.
        """
        return self._split_rows.valid()

    @property
    def invalid(self) -> DataFrame:
        """All the other rows, with ``_errors`` and ``_warnings``."""
        return self._split_rows.invalid()

    @property
    def annotated(self) -> DataFrame:
        """Every row, with ``_errors`` and ``_warnings``. A rule that could not be evaluated flags them all."""
        return self._rows.everything(annotate=True)

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _outcome(evaluation: _Evaluation) -> tuple[int, list[tuple[Severity, int]]]:
    return evaluation.row_count, [(result.severity, result.failed_count) for result in evaluation.results]


def validate(
    df: DataFrame,
    rules: SuiteSource,
    references: Mapping[str, DataFrame] | None = None,
    now: str | date | None = None,
    *,
    select: str | None = None,
    variables: Mapping[str, Any] | None = None,
    plain: bool = False,
) -> Run:
    """Validates a frame. Writes nothing, and raises ``SuiteError`` on wrong rules.

    :param rules: a list of rules in any form, a suite or its ``validations`` block, or the path of a file.
    :param references: frames that rules name with ``ref_df_name`` or ``{{ name }}``.
    :param now: the clock that rules use; UTC when it has no offset.
    :param plain: turn every fast method off.
    """
    spark, overrides = df.sparkSession, Overrides(select=select, variables=variables or {})
    suite = load_rules(
        fetched(Session(spark), rules),
        references or {},
        overrides=overrides,
        read_table=lambda table: read_rule_table(spark, table),
    )
    return Run(df, suite, references or {}, now, plain=plain)

"""``validate``: rules over a frame, with nothing written."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from datetime import date, datetime, timezone
from functools import cached_property, partial
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.execution.evaluation import Circumstances, Evaluation, RowsWanted
from sparkdq_engine.results import Severity, ValidationResult, worst
from sparkdq_engine.spark.plans import stability_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.documents import fetched
from sparkdq_engine.storage.rule_store import read_rule_table
from sparkdq_engine.suite import Overrides, Suite, load_rules
from sparkdq_engine.suite.documents import SuiteSource
from sparkdq_engine.suite.instants import parse_instant


class Run:
    """The results of ``validate``, and the rows by outcome.

    Close it, or use it in a ``with`` block, once the rows have been used: that releases what it cached.
    """

    def __init__(
        self, df: DataFrame, suite: Suite, references: Mapping[str, DataFrame], now: str | date | None = None
    ) -> None:
        started = datetime.now(timezone.utc)
        self.run_id = uuid.uuid4().hex
        circumstances = Circumstances(self.run_id, parse_instant(now or started), started, stability_of, references)
        self._session = Session(df.sparkSession)
        self._evaluate = partial(Evaluation, df, suite, self._session, circumstances)
        try:
            self._evaluation = self._evaluate(RowsWanted.PERHAPS)
        except BaseException:
            self.close()
            raise
        self._session.trim()
        self.validation_results: list[ValidationResult] = self._evaluation.results
        self.row_count: int = self._evaluation.row_count

    @cached_property
    def _with_rows(self) -> Evaluation:
        """A lake table is not cached just to be measured. Its rows must come from one version, with its own keys."""
        return self._evaluate(RowsWanted.CERTAINLY) if self._evaluation.is_live else self._evaluation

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
        return self._with_rows.trusted_marks().valid()

    @property
    def invalid(self) -> DataFrame:
        """All the other rows, with ``_errors`` and ``_warnings``."""
        return self._with_rows.trusted_marks().invalid()

    @property
    def annotated(self) -> DataFrame:
        """Every row, with ``_errors`` and ``_warnings``. A rule that could not be evaluated flags them all."""
        return self._with_rows.marks.everything(annotate=True)

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def validate(
    df: DataFrame,
    rules: SuiteSource,
    references: Mapping[str, DataFrame] | None = None,
    now: str | date | None = None,
    *,
    select: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Run:
    """Validates a frame. Writes nothing, and raises ``SuiteError`` on wrong rules.

    :param rules: a list of rules in any form, a suite or its ``validations`` block, or the path of a file.
    :param references: frames that rules name with ``ref_df_name`` or ``{{ name }}``.
    :param now: the clock that rules use; UTC when it has no offset.
    """
    spark, overrides = df.sparkSession, Overrides(select=select, variables=variables or {})
    suite = load_rules(
        fetched(Session(spark), rules),
        references or {},
        overrides=overrides,
        read_table=lambda table: read_rule_table(spark, table),
    )
    return Run(df, suite, references or {}, now)

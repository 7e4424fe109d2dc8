"""The check form's engine class: a thin front on ``validate``."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.suite import load_rules

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from sparkdq_engine.api.validation import Run
    from sparkdq_engine.suite.classes import DQRule

Functions = Mapping[str, Callable[..., Any]]
Metadata = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ValidationStatus:
    errors: list[str]

    @property
    def has_errors(self) -> bool:
        return bool(self.errors)

    def __str__(self) -> str:
        return "\n".join(self.errors) or "No errors found"


class DQEngine:
    """It needs no workspace; one that is given is not used."""

    def __init__(self, workspace_client: object = None, spark: SparkSession | None = None) -> None:
        self.spark = spark

    @staticmethod
    def validate_checks(
        checks: Metadata | Sequence[DQRule], custom_check_functions: Functions | None = None
    ) -> ValidationStatus:
        """Checks the rules without Spark or data."""
        try:
            load_rules(checks, functions=custom_check_functions)
        except SuiteError as error:
            return ValidationStatus(error.problems)
        return ValidationStatus([])

    def apply_checks(
        self, df: DataFrame, checks: Sequence[DQRule], ref_dfs: Mapping[str, DataFrame] | None = None
    ) -> DataFrame:
        """Every row, with ``_errors`` and ``_warnings``."""
        return _run(df, checks, None, ref_dfs).annotated

    def apply_checks_and_split(
        self, df: DataFrame, checks: Sequence[DQRule], ref_dfs: Mapping[str, DataFrame] | None = None
    ) -> tuple[DataFrame, DataFrame]:
        """The valid rows, and the invalid ones with their reasons."""
        run = _run(df, checks, None, ref_dfs)
        return run.valid, run.invalid

    def apply_checks_by_metadata(
        self,
        df: DataFrame,
        checks: Metadata,
        custom_check_functions: Functions | None = None,
        ref_dfs: Mapping[str, DataFrame] | None = None,
    ) -> DataFrame:
        return _run(df, checks, custom_check_functions, ref_dfs).annotated

    def apply_checks_by_metadata_and_split(
        self,
        df: DataFrame,
        checks: Metadata,
        custom_check_functions: Functions | None = None,
        ref_dfs: Mapping[str, DataFrame] | None = None,
    ) -> tuple[DataFrame, DataFrame]:
        run = _run(df, checks, custom_check_functions, ref_dfs)
        return run.valid, run.invalid

    def get_valid(self, df: DataFrame) -> DataFrame:
        """The annotated rows that have no errors, without the annotations. Warnings alone leave a row valid."""
        return df.where("_errors IS NULL").drop("_errors", "_warnings")

    def get_invalid(self, df: DataFrame) -> DataFrame:
        return df.where("_errors IS NOT NULL")


def _run(
    df: DataFrame, checks: Sequence[Any], functions: Functions | None, references: Mapping[str, DataFrame] | None
) -> Run:
    from sparkdq_engine.api.validation import Run

    return Run(df, load_rules(checks, references or {}, functions), references or {})

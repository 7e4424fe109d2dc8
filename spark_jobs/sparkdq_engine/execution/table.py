"""The input or a reference, as all the rules share it. It need not be a catalog's table."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from sparkdq_engine.checks.assessment import Key
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.execution.columns import Columns
from sparkdq_engine.execution.helpers import Expression, Helper, RepeatTest, with_helpers
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.frames import col, own_plan


class Table:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        #: Every query starts from this frame, so caching it serves those that were built before, too.
        self.frame = own_plan(dataset.frame)
        self.columns = Columns(dataset)
        #: Rules with an equal expression or key get the same helper, and so share what is measured of it.
        self.expressions: dict[object, tuple[Expression, Term]] = {}
        self.repeat_tests: dict[Key, RepeatTest] = {}

    def rows(self, helpers: Sequence[Helper], where: str = "true") -> DataFrame:
        frame = with_helpers(self.frame, helpers)
        return frame if where == "true" else frame.where(where)

    def type_of(self, column: Column) -> str:
        # Beside a column an aggregate is refused, and inside a function so is a generator, which would add rows.
        beside = [col(name) for name in self.frame.columns[:1]]
        return self.frame.select(*beside, F.coalesce(column)).schema[-1].dataType.simpleString()

    @cached_property
    def blank(self) -> DataFrame:
        """The same columns with no source behind them, for asking about an expression alone."""
        no_rows = F.lit(None).cast(ArrayType(self.frame.schema))
        return self.frame.sparkSession.range(0).select(F.inline(no_rows))

    def read_whole(self) -> None:
        """Raises if the data throws with no rule at work, as from a transformation."""
        _ = self._longest_row

    @cached_property
    def _longest_row(self) -> object:
        return self.frame.selectExpr("max(length(CAST(struct(*) AS STRING)))").collect()

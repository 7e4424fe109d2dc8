"""What every kind of sink does, and how rows are fitted to a format."""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F

from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.frames import TIMESTAMP_FORMAT, col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Sink

_EXACT_TIMES = {"timestampFormat": TIMESTAMP_FORMAT, "timestampNTZFormat": TIMESTAMP_FORMAT.removesuffix("XXX")}
#: Spark's defaults trim text, cut timestamps to milliseconds, and drop a column that is all null.
_UNCHANGED_VALUES = {
    "csv": {"header": "true", "escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
    | _EXACT_TIMES,
    "json": {"ignoreNullFields": "false"} | _EXACT_TIMES,
}


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def is_flat(sink: Sink) -> bool:
    """Whether the format has no arrays, maps or structs, which then go as JSON text."""
    return sink.format in ("csv", "jdbc")


@dataclass
class Writer(ABC):
    """Writes one sink in steps, so that all sinks are checked before any work, and staged before any is published."""

    session: Session
    sink: Sink
    role: str
    #: The same for every try of one run of one pipeline.
    owner: str

    @property
    def spark(self) -> SparkSession:
        return self.session.spark

    @abstractmethod
    def prepare(self) -> None:
        """Refuses a destination that cannot be written as asked."""

    @abstractmethod
    def stage(self, frame: DataFrame) -> int:
        """Does what can be done unseen, and counts the rows."""

    @abstractmethod
    def publish(self) -> None: ...

    def discard(self) -> None:  # noqa: B027
        """Removes what was staged."""

    def writer(self, frame: DataFrame) -> DataFrameWriter:
        if is_flat(self.sink):
            nested = [name for name, kind in frame.dtypes if Term("", kind).base_type in ("array", "map", "struct")]
            frame = (
                frame.withColumns({name: F.to_json(col(name), _EXACT_TIMES) for name in nested}) if nested else frame
            )
        writer = frame.write.format(self.sink.format) if self.sink.format else frame.write
        if self.sink.format == "csv" and len(frame.columns) - len(self.sink.partition_by) == 1:
            # A lone null would be an empty line, which Spark does not write.
            writer = writer.option("quoteAll", True)
        writer = writer.options(**_UNCHANGED_VALUES.get(self.sink.format or "", {})).options(**self.sink.options)
        partitioned = self.sink.partition_by and self.sink.format != "jdbc"
        return writer.partitionBy(*self.sink.partition_by) if partitioned else writer

    def refusal(self, problem: str) -> SuiteError:
        return SuiteError(f"{self.role}: {self.sink.label} {problem}")

    def occupied(self) -> SuiteError:
        return self.refusal("holds another run's data; set mode to append or overwrite")


class DirectWriter(Writer):
    """For destinations that commit a write as a whole, or know no staging."""

    frame: DataFrame

    def stage(self, frame: DataFrame) -> int:
        self.frame = frame
        return frame.count()

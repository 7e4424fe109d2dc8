"""What every kind of sink does: prepare, stage, publish, undo and discard."""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Sink

if TYPE_CHECKING:
    from sparkdq_engine.storage.formats.base import Format


#: Why a sink with no ``mode`` is refused.
OCCUPIED = "holds another run's data; set mode to append or overwrite"


def refusal(name: str, sink: Sink, problem: str) -> SuiteError:
    return SuiteError(f"{name}: {sink.label} {problem}")


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Batch:
    """One run's rows for one sink, in the columns that it stores."""

    frame: DataFrame
    #: For a partitioned overwrite that gets rejected rows: the values of the partitions to replace. Rows of other
    #: partitions are added. With None, the partitions of ``frame`` are replaced.
    replaced: DataFrame | None = None
    #: Goes into the names of files, for readers that choose files without opening them.
    tag: str | None = None


@dataclass
class Writer(ABC):
    """Writes one sink in steps, so that all sinks are checked before any work, and staged before any is published."""

    can_undo: ClassVar[bool] = False

    session: Session
    sink: Sink
    format: Format
    #: The sink's name in the suite, such as ``valid`` or ``outputs[1]``.
    name: str
    #: The same for every try of one run of one pipeline.
    owner: str
    #: The same for all indexes of one mapped task, which may not overwrite each other's rows.
    siblings: str | None = None

    @property
    def spark(self) -> SparkSession:
        return self.session.spark

    @abstractmethod
    def prepare(self) -> None:
        """Refuses a destination that cannot be written as asked."""

    @abstractmethod
    def stage(self, batch: Batch) -> int:
        """Does what can be done unseen, and counts the rows."""

    @abstractmethod
    def publish(self) -> None:
        """Makes the staged rows visible."""

    def undo(self) -> bool:
        """Takes back what ``publish`` did, and tells whether the destination is as it was before."""
        return False

    def discard(self) -> None:  # noqa: B027
        """Removes what was staged, and with it the means to undo."""

    def spark_writer(self, frame: DataFrame) -> DataFrameWriter:
        writer = frame.write.format(self.sink.format) if self.sink.format else frame.write
        return writer.options(**self.format.write_options(frame, self.sink)).options(**self.sink.options)

    def refusal(self, problem: str) -> SuiteError:
        return refusal(self.name, self.sink, problem)

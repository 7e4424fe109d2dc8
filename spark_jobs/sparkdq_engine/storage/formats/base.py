"""All that the engine knows of one format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sinks.base import Writer
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.suite import Sink, Source


@dataclass(frozen=True)
class Format:
    #: Spark's name for it; empty for a catalog table that names none.
    name: str
    read: Callable[[Source, Session], Dataset]
    writer: type[Writer]
    #: Puts a sink's rows into types that the format can hold.
    encode: Callable[[DataFrame, Sink], DataFrame] = lambda frame, _: frame
    #: Spark's options for writing those rows unchanged. The sink's own come on top.
    write_options: Callable[[DataFrame, Sink], Mapping[str, str]] = lambda *_: {}
    #: Spark's options for reading files that were written so.
    read_back_options: Mapping[str, str] = field(default_factory=dict)
    #: Whether every value is stored as text.
    stores_text: bool = False
    #: Whether ``read`` and ``writer`` take a ``table`` too. Otherwise a table is left to the catalog.
    takes_tables: bool = False
    #: Whether its tables are a database's, and not the catalog's.
    is_database: bool = False
    #: Whether Spark looks its name up among the connectors.
    has_connector: bool = True

    @property
    def is_folder(self) -> bool:
        return issubclass(self.writer, FolderWriter)

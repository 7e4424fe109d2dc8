"""Files of plain lines, as one column of text."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType

from sparkdq_engine.checks import sql
from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import cell_fields, unless, with_values
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.storage.sources.files import read_plain_lines
from sparkdq_engine.suite import Sink


def _encode(frame: DataFrame, sink: Sink) -> DataFrame:
    """Spark would write a null as an empty line, and a value with a line break as two rows."""
    breaks = [separator] if (separator := sink.option("lineSep")) else ["\n", "\r"]

    def checked(name: str) -> str:
        value = sql.column(name)
        is_lost = sql.any_of([f"{value} IS NULL", *(f"contains({value}, {sql.text(each)})" for each in breaks)])
        return unless(name, is_lost, f"a line of text cannot hold a null or a line break of {name}; use csv or json")

    lines = [field.name for field in cell_fields(frame, sink) if isinstance(field.dataType, StringType)]
    return with_values(frame, {name: checked(name) for name in lines})


TEXT = Format("text", read=read_plain_lines, writer=FolderWriter, encode=_encode)

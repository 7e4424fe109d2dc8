"""CSV files."""

from __future__ import annotations

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, NullType, StringType, StructField

from sparkdq_engine.checks import sql, values
from sparkdq_engine.storage.fitting import in_order_of
from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import EXACT_TIMES, cell_fields, nested_as_json, with_values, within_charset
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.storage.sources.files import with_listing
from sparkdq_engine.storage.sources.text.csv_reader import read_csv
from sparkdq_engine.suite import Sink

#: By default Spark trims text, and escapes a quote in a way of its own.
_DIALECT = {"header": "true", "escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
#: What a spreadsheet would run, and the apostrophe that stops it, so that the guard can be taken off again.
_FORMULA = r"\A(?:\s*[=+@-]|[\t\r'])"
_SPACES = r"\s+"


def _encode(frame: DataFrame, sink: Sink) -> DataFrame:
    if sink.role == "report":
        frame = with_values(frame, {name: _without_formula(name) for name, kind in frame.dtypes if kind == "string"})
    texts = {}
    for field in cell_fields(frame, sink):
        if isinstance(field.dataType, BinaryType):
            # As in JSON. Spark breaks long Base64 into lines.
            texts[field.name] = f"replace(base64({sql.column(field.name)}), {sql.text(chr(13) + chr(10))})"
        elif isinstance(field.dataType, NullType):
            texts[field.name] = "CAST(NULL AS STRING)"
    return within_charset(nested_as_json(with_values(frame, texts)), sink)


def _without_formula(name: str) -> str:
    value = sql.column(name)
    is_risky = f"{value} RLIKE {sql.text(_FORMULA)} AND NOT {sql.matches(value, values.NUMBER)}"
    return f"IF({is_risky}, concat({sql.text(chr(39))}, {value}), {value})"


def _is_blank(field: StructField) -> str:
    """SQL for a cell that Spark writes as nothing, or as spaces without quotes."""
    value = sql.column(field.name)
    if not isinstance(field.dataType, StringType):
        return f"{value} IS NULL"
    return f"({value} IS NULL OR ({value} < '!' AND {sql.matches(value, _SPACES)}))"


def _quotes_all(frame: DataFrame, sink: Sink) -> bool:
    """A lone null would be an empty line, and a space before a name would be taken for padding of every cell."""
    fields = cell_fields(frame, sink)
    return len(fields) == 1 or any(field.name != field.name.strip() for field in fields)


def _write_options(frame: DataFrame, sink: Sink) -> dict[str, str]:
    return _DIALECT | EXACT_TIMES | {"quoteAll": str(_quotes_all(frame, sink))}


class CsvWriter(FolderWriter):
    def fitted(self, frame: DataFrame, file: str) -> DataFrame:
        if (self.sink.option("header") or "true").lower() != "true":
            return frame
        header = self.spark.read.options(**self.format.read_back_options).options(**self.sink.options).csv(file).columns
        return in_order_of(frame, [*header, *self.sink.partition_by], self.sink.label) if header else frame

    def write(self, frame: DataFrame, folder: str) -> int:
        """Readers skip a line of bare separators, so rows of blank cells go into a file with every cell quoted."""
        if _quotes_all(frame, self.sink):
            return super().write(frame, folder)
        is_blank = sql.all_of(map(_is_blank, cell_fields(frame, self.sink)))
        seen = Observation()
        observed = frame.observe(seen, F.expr("count(*) AS rows"), F.expr(f"count_if({is_blank}) AS blank"))
        self.spark_writer(observed.where(f"NOT ({is_blank})")).save(folder)
        rows, blank = seen.get["rows"], seen.get["blank"] or 0
        if not blank:
            return int(rows)
        quoted = Observation()
        blank_rows = frame.where(is_blank).observe(quoted, F.expr("count(*) AS rows"))
        self.spark_writer(blank_rows).option("quoteAll", True).save(folder, mode="append")
        return int(rows - blank + quoted.get["rows"])


CSV = Format(
    "csv",
    read=with_listing(read_csv),
    writer=CsvWriter,
    encode=_encode,
    write_options=_write_options,
    read_back_options=_DIALECT | {"multiLine": "true"},
    stores_text=True,
)

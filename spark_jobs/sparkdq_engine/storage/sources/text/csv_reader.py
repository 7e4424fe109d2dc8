"""Reads CSV. A line that cannot be read whole keeps its text and the reason."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.text import lines as text_lines
from sparkdq_engine.storage.sources.text.cell_types import CellTypes
from sparkdq_engine.storage.sources.text.dialect import Dialect, column_names, declared_dialect, settled_dialect
from sparkdq_engine.storage.sources.text.lines import LINE, declared_schema, with_raw_text
from sparkdq_engine.storage.sources.text.records import Batch, batches
from sparkdq_engine.suite import Source

_PASSED_ON = ("nullvalue", "emptyvalue", "ignoretrailingwhitespace", "maxcolumns")
_BAD_QUOTES = "has text after a closing quote (if quotes are escaped with a backslash, set escape in the options)"


def read_csv(source: Source, session: Session) -> Dataset:
    return Dataset(_read(source, session))


def _read(source: Source, session: Session) -> DataFrame:
    spark = session.spark
    lines = text_lines.read_lines(session, source)
    folders = text_lines.partition_columns(lines)
    schema = declared_schema(spark, source)
    declared_types = {field.name: field.dataType.simpleString() for field in schema or ()}
    declared = [name for name in declared_types if name not in folders]
    head = text_lines.head(lines, source, declared_dialect(source).skipped)
    dialect = settled_dialect(source, head, declared) if head else None
    found = batches(lines, head, dialect, source, session) if dialect and dialect.cells(head) else []
    if not (dialect and found):
        return text_lines.empty(lines, source, schema)

    layouts = [_layout(batch, dialect, declared, head) for batch in found]
    names = list(dict.fromkeys([*declared, *filter(None, layouts[0])]))
    for batch, layout in zip(found, layouts, strict=True):
        if {name.lower() for name in layout if name} != {name.lower() for name in names}:
            raise StorageError(f"{batch.file} and {found[0].file} have different columns; read them apart")
    folders = [name for name in folders if name.lower() not in map(str.lower, names)]
    parsed = [
        _cells(batch, layout, names, folders, dialect, source) for batch, layout in zip(found, layouts, strict=True)
    ]
    cells = reduce(DataFrame.union, parsed)

    by_cell = {f"_cell{index}": name for index, name in enumerate([*names, *folders])}
    types = CellTypes(source)
    if declared:
        cells, columns = types.as_declared(cells, by_cell, declared_types)
    elif (source.option("inferSchema") or "").lower() == "false":
        columns = {cell: cell for cell in by_cell}
    else:
        cells = session.cached(cells, essential=True)
        open_cells = {cell: name for cell, name in by_cell.items() if name != RAW_TEXT}
        # Misplaced cells of malformed lines must not turn a column into text.
        inferred = types.inferred(cells.where("_reason IS NULL"), open_cells, dialect.separator, session)
        columns = {cell: inferred.get(cell, cell) for cell in by_cell}
    return with_raw_text(cells, LINE, "_reason", [(columns[cell], name) for cell, name in by_cell.items()])


def _layout(batch: Batch, dialect: Dialect, declared: Sequence[str], head: Sequence[str]) -> Sequence[str | None]:
    if batch.header is None:
        return declared or [f"_c{index}" for index in range(len(dialect.cells(head)[0]))]
    return column_names(dialect.cells(batch.header.split("\n"))[0], declared, batch.file)


def _cells(
    batch: Batch,
    layout: Sequence[str | None],
    names: Sequence[str],
    folders: Sequence[str],
    dialect: Dialect,
    source: Source,
) -> DataFrame:
    """The records' cells as text, in the order of ``names``."""
    options = {name: value for name, value in source.options.items() if name.lower() in _PASSED_ON}
    options |= dialect.parser_options | {"columnNameOfCorruptRecord": "misshapen"}
    fields = ", ".join([*(f"f{index} STRING" for index in range(len(layout))), "misshapen STRING"])
    settings = ", ".join(sql.text(part) for pair in options.items() for part in pair)
    carried = [sql.column(name) for name in folders]
    parsed = batch.records.selectExpr(f"from_csv({LINE}, '{fields}', map({settings})) AS _parsed", LINE, *carried)
    position = {name.lower(): index for index, name in enumerate(layout) if name}
    stray = [f"_parsed.f{index} IS NOT NULL" for index, name in enumerate(layout) if name is None]
    misshapen = sql.any_of(["_parsed.misshapen IS NOT NULL", *stray])
    repeats_header = f"{LINE} = {sql.text(batch.header)}" if batch.header and len(layout) > 1 else "false"
    expected = f"does not have {values.counted(len(layout), 'field')} with {dialect.separator!r} between them"
    return parsed.selectExpr(
        *(f"_parsed.f{position[name.lower()]} AS _cell{index}" for index, name in enumerate(names)),
        f"CASE WHEN NOT {dialect.is_well_quoted(LINE)} THEN {sql.text(_BAD_QUOTES)} "
        f"WHEN {repeats_header} THEN 'repeats the header' WHEN {misshapen} THEN {sql.text(expected)} END AS _reason",
        LINE,
        *(f"{name} AS _cell{index}" for index, name in enumerate(carried, len(names))),
    )

"""Reads CSV. A line that cannot be read whole keeps its text and the reason."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql, values
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.schemas import declared_schema
from sparkdq_engine.storage.sources.text import columns
from sparkdq_engine.storage.sources.text.columns import REASON, Cells, computed_once
from sparkdq_engine.storage.sources.text.csv_dialect import Layout, column_names, layout_of, skipped_lines
from sparkdq_engine.storage.sources.text.csv_records import Batch, records_of
from sparkdq_engine.storage.sources.text.inference import inferred
from sparkdq_engine.storage.sources.text.lines import BYTE_ORDER_MARK, FOLDERS, LINE, head, read_lines
from sparkdq_engine.suite import Source

_CELLS = "_cells"
_BAD_QUOTES = "has text after a closing quote (if quotes are escaped with a backslash, set escape in the options)"


def read_csv(source: Source, session: Session) -> Dataset:
    lines, schema, notation = read_lines(source, session), declared_schema(source, session), Notation.of(source)
    in_folders = {name.lower() for name in lines.folders}
    declared = [field.name for field in schema or () if field.name.lower() not in in_folders]
    if not (first_lines := head(lines, source, skipped_lines(source))):
        return columns.no_rows(lines, schema, source)
    layout = layout_of(source, first_lines, declared)
    records = records_of(lines, layout, source, session)
    if not records.batches:
        return replace(columns.no_rows(lines, schema, source), skipped_rows=records.empty_rows)

    fields = [_field_names(batch, layout, declared) for batch in records.batches]
    names = _shared_names(records.batches, fields, declared)
    columns.check_names([*names, *lines.folders], source, session)
    parsed = [_parsed(batch, own, names, layout, session) for batch, own in zip(records.batches, fields, strict=True)]
    frame = reduce(DataFrame.union, parsed)

    cells = Cells(_CELLS, dict(enumerate(names)))
    folders = columns.folder_cells(lines, names)
    if schema:
        found = columns.as_declared(cells.texts | folders.texts, schema, notation)
    else:
        # Misplaced cells of malformed lines must not turn a column into text.
        whole = frame.where(f"{REASON} IS NULL")
        is_guessed = source.option("decimal", "thousands") is None
        points_may_group = is_guessed and layout.dialect.separator == ";"
        found = [
            *inferred(
                whole, cells, source, rows=0 if session.plain else records.lines, points_may_group=points_may_group
            ),
            *inferred(lines.frame, folders, source),
        ]
    return replace(columns.dataset(frame, found, raw_text=LINE), skipped_rows=records.empty_rows)


def _field_names(batch: Batch, layout: Layout, declared: Sequence[str]) -> Sequence[str | None]:
    """The name of each field of the batch's records."""
    if layout.has_header:
        return column_names(layout.dialect.padded_like(batch.first).cells(batch.first), declared, batch.file)
    return declared or [f"_c{index}" for index in range(len(layout.dialect.cells(layout.first or batch.first)))]


def _shared_names(
    batches: Sequence[Batch], fields: Sequence[Sequence[str | None]], declared: Sequence[str]
) -> list[str]:
    names = list(dict.fromkeys([*declared, *filter(None, fields[0])]))
    for batch, own in zip(batches, fields, strict=True):
        if {name.lower() for name in own if name} != {name.lower() for name in names}:
            raise StorageError(f"{batch.file} and {batches[0].file} have different columns; read them apart")
    return names


def _parsed(
    batch: Batch, fields: Sequence[str | None], names: Sequence[str], layout: Layout, session: Session
) -> DataFrame:
    """Each record with its cells, in the order of ``names``, and the reason why it is malformed."""
    dialect = layout.dialect.padded_like(batch.first) if layout.has_header else layout.dialect
    place = {name.lower(): index for index, name in enumerate(fields) if name}
    order = [place[name.lower()] for name in names]
    is_in_order = order == list(range(len(order)))
    cells = "_fields" if is_in_order else f"array({', '.join(f'get(_fields, {index})' for index in order)})"

    strays = (f"get(_fields, {index}) IS NOT NULL" for index in range(len(names), len(fields)))
    is_misshapen = sql.any_of([f"size(_fields) != {len(fields)}", *strays])
    expected = f"does not have {values.counted(len(fields), 'field')} with {dialect.separator!r} between them"
    # Files that were joined end to end bring their byte-order marks along.
    headers = [batch.first, BYTE_ORDER_MARK + batch.first] if layout.has_header and len(fields) > 1 else []
    is_badly_quoted = "false" if batch.is_well_quoted and not session.plain else dialect.is_badly_quoted(LINE)
    reason = (
        f"CASE WHEN {is_badly_quoted} THEN {sql.text(_BAD_QUOTES)} "
        f"WHEN {sql.any_of(f'{LINE} = {sql.text(header)}' for header in headers)} THEN 'repeats the header' "
        f"WHEN {is_misshapen} THEN {sql.text(expected)} END"
    )
    split = batch.frame.selectExpr(LINE, FOLDERS, computed_once(dialect.split(LINE, plain=session.plain), "_fields"))
    return split.selectExpr(LINE, FOLDERS, f"{cells} AS {_CELLS}", f"{reason} AS {REASON}")

"""The last step of both readers: parsed text becomes named, typed columns, beside the malformed lines' text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import InputMissingError, StorageError
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import fit, null_of
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.listing import files_read
from sparkdq_engine.storage.sources.text.lines import FOLDERS, Lines
from sparkdq_engine.suite import Source

#: The column of a parsed frame that says why a line is malformed, before its values are typed.
REASON = "_reason"

_WRITTEN_BY_A_SINK = re.compile(r"/part-[0-9a-f]{20}-[^/]*$")


@dataclass(frozen=True)
class Column:
    name: str
    #: SQL over the parsed frame, as are ``misfit`` and ``text``.
    value: str
    #: Why the value is null, if that makes the line malformed.
    misfit: str | None = None
    #: The file's text, where the type was inferred from it.
    text: str | None = None
    note: ColumnNote = field(default_factory=ColumnNote)


@dataclass(frozen=True)
class Cells:
    """Columns of text that a frame holds in one array, so that a plan over all of them stays small."""

    array: str
    #: The columns' names, by their places in the array.
    names: Mapping[int, str]

    @property
    def texts(self) -> dict[str, str]:
        return {name: f"get({self.array}, {place})" for place, name in self.names.items()}


def computed_once(value: str, name: str) -> str:
    """Spark would copy a plain column's expression into every filter above it, and parse a line once for each."""
    return f"explode(array({value})) AS {name}"


def folder_cells(lines: Lines, names: Iterable[str]) -> Cells:
    """The partition folders' values, but for those that the files hold themselves."""
    taken = {name.lower() for name in names}
    return Cells(FOLDERS, {place: name for place, name in enumerate(lines.folders) if name.lower() not in taken})


def as_declared(texts: Mapping[str, str], schema: StructType, notation: Notation) -> list[Column]:
    """Columns of text in the schema's types. Those that it does not name stay text."""
    declared = {each.name.lower(): each for each in schema}
    found = []
    for name, text in texts.items():
        if wanted := declared.get(name.lower()):
            fitted = fit(text, StringType(), wanted, notation)
            misfit = _why_null(text, wanted, notation) if _is_typed_cell(wanted) else fitted.misfit
            found.append(Column(wanted.name, fitted.value, misfit if fitted.can_fail else None))
        else:
            found.append(Column(name, text))
    return found


def _is_typed_cell(wanted: StructField) -> bool:
    return Term("", wanted.dataType.simpleString()).family not in ("text", "other")


def _why_null(text: str, wanted: StructField, notation: Notation) -> str:
    """The misfit of a value that is known to be null, which is that of any blank or any unreadable text.

    Spark folds those into constants. Reading each cell again would double its code, to more than Java compiles.
    """
    blank, unreadable = (fit(sql.text(each), StringType(), wanted, notation).misfit for each in ("", "?"))
    return f"IF(trim({text}) != '', {unreadable}, {blank})"


def check_names(names: Sequence[str], source: Source, session: Session) -> None:
    """Refuses a column of the user's own that would be taken for the text or the reason of a malformed line."""
    for name in names:
        if name.lower() == MALFORMED_REASON or (
            name.lower() == RAW_TEXT and not _is_quarantine(names, source, session)
        ):
            problem = f"has a column {name}, a name that is reserved for malformed lines"
            raise StorageError(f"{source.label} {problem}, and is not a quarantine; rename the column in the file")


def _is_quarantine(names: Sequence[str], source: Source, session: Session) -> bool:
    is_annotated = {"_errors", "_warnings"} <= set(names)
    return RAW_TEXT in names and (is_annotated or all(map(_WRITTEN_BY_A_SINK.search, files_read(source, session))))


def dataset(parsed: DataFrame, columns: Sequence[Column], raw_text: str) -> Dataset:
    """:param raw_text: SQL for a line's text."""
    if any(each.misfit for each in columns):
        parsed, columns = _with_misfits(parsed, columns)
    # A quarantine that is read again has raw text already, which is kept.
    earlier = [f"CAST({each.text or each.value} AS STRING)" for each in columns if each.name == RAW_TEXT]
    raw_text = f"coalesce({', '.join([*earlier, sql.only_if(f'{REASON} IS NOT NULL', raw_text)])})"
    own = [each for each in columns if each.name != RAW_TEXT]

    taken = {each.name.lower() for each in own}
    free_names = (name for number in itertools.count() if (name := f"_sparkdq_text{number}") not in taken)
    selected = {each.name: each.value for each in own} | {RAW_TEXT: raw_text, MALFORMED_REASON: REASON}
    notes = {each.name: each.note for each in own if each.note != ColumnNote()}
    for each in own:
        if each.text:
            hidden = next(free_names)
            selected[hidden], notes[each.name] = each.text, replace(each.note, text_column=hidden)
    return Dataset(project(parsed, selected), notes)


def _with_misfits(parsed: DataFrame, columns: Sequence[Column]) -> tuple[DataFrame, list[Column]]:
    """Adds the first misfit to ``REASON``. Only a null can be one, so most values are computed just once."""
    names = {index: f"_value{index}" for index, each in enumerate(columns) if each.misfit}
    typed = parsed.selectExpr("*", *(f"{columns[index].value} AS {name}" for index, name in names.items()))
    misfits = (sql.only_if(f"{name} IS NULL", columns[index].misfit) for index, name in names.items())
    kept = (name for name in typed.columns if name != REASON)
    frame = typed.selectExpr(*kept, f"coalesce({REASON}, {', '.join(misfits)}) AS {REASON}")
    return frame, [replace(each, value=names.get(index, each.value)) for index, each in enumerate(columns)]


def no_rows(lines: Lines, schema: StructType | None, source: Source) -> Dataset:
    if schema is None:
        raise InputMissingError(f"{source.label} is empty, so it has no columns; give a schema to read it as no rows")
    nothing = lines.frame.where("false").selectExpr(f"CAST(NULL AS STRING) AS {REASON}")
    return dataset(nothing, [Column(each.name, null_of(each.dataType)) for each in schema], raw_text=REASON)

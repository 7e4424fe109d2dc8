"""Rows as a source gives them: a frame, and what the frame alone cannot say."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.spark.frames import col, resolves

#: The column by which a sink splits rows in one pass, and its values.
SIDE, CLEAN, WARNED, INVALID = "_sparkdq_side", 0, 1, 2


@dataclass(frozen=True)
class ColumnNote:
    """What a reader knows of one column beyond its values."""

    #: For a column whose type was inferred from text: the hidden column of the frame that holds the file's text.
    #: Keys and rules about text judge that, and sinks that store text write it.
    text_column: str | None = None
    #: Whether the type hides something that the text says, as a decimal would for ``1.1`` beside ``1.10``. Every
    #: sink then gets the text.
    needs_text: bool = False
    #: Whether all values are spelt as Spark spells their type. If not, a key such as ``1.1`` beside ``1.25`` is
    #: written as text, so that it still equals the key that was judged.
    is_canonical: bool = True
    #: For a column that stays text because its numbers can be read in two ways: the error of a rule that needs them.
    ambiguity: str | None = None
    #: Declared in the schema, but in no record, and so all null.
    is_absent: bool = False


@dataclass(frozen=True)
class Dataset:
    """A frame of CSV or JSON also has the columns ``RAW_TEXT`` and ``MALFORMED_REASON``, and its notes' hidden ones."""

    frame: DataFrame
    #: By column name.
    notes: Mapping[str, ColumnNote] = field(default_factory=dict)
    #: Lines of bare separators, which are a spreadsheet's empty rows.
    skipped_rows: int = 0

    @property
    def columns(self) -> list[str]:
        """The names of the data's own columns."""
        names = self.frame.columns
        hidden = self.text_columns | ({RAW_TEXT, MALFORMED_REASON} if RAW_TEXT in names else set())
        return [name for name in names if name not in hidden]

    @property
    def text_columns(self) -> set[str]:
        return {note.text_column for note in self.notes.values() if note.text_column}


def ambiguity_in(
    use: Callable[[DataFrame], DataFrame], frame: DataFrame, notes: Mapping[str, ColumnNote]
) -> str | None:
    """The ``ambiguity`` of a column that a user's SQL takes for numbers, which Spark would cast to null or misread.

    Spark does not say how it uses a column. But it takes bytes for text and never for a number, so the SQL is tried
    with the column as bytes.
    """
    for name, note in notes.items():
        if (
            note.ambiguity
            and name in frame.columns
            and not resolves(use, frame.withColumn(name, col(name).cast("binary")))
        ):
            return note.ambiguity
    return None

"""What each step does to a frame, and to the notes on its columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, StructField, StructType

from sparkdq_engine.checks import sql, user_sql
from sparkdq_engine.errors import SuiteError, no_such_column
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.dataset import ColumnNote
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.leaves import leaves
from sparkdq_engine.suite.model import Transformation

_ORIGIN = "sparkdq_origin"
#: These choose rows, and leave the columns as they are.
ROW_STEPS = ("filter", "drop_duplicates", "checkpoint")
_STAR = r"\*(?:\s*EXCEPT\s*\([^()]*\))?"
#: A star among a function's arguments, as in ``hash(*)``; that of ``count(*)`` is no list of columns.
STAR_ARGUMENT = re.compile(rf"\bcount\s*\(\s*\*\s*\)|([(,]\s*(?:DISTINCT\s*)?)({_STAR})(?=\s*(?:\)|,))", re.IGNORECASE)


@dataclass(frozen=True)
class Rows:
    """A frame between two steps."""

    frame: DataFrame
    notes: Mapping[str, ColumnNote] = field(default_factory=dict)
    #: Further hidden columns, which every step keeps.
    carried: tuple[str, ...] = ()

    @property
    def texts(self) -> dict[str, str]:
        return {name: note.text_column for name, note in self.notes.items() if note.text_column}

    @property
    def hidden(self) -> list[str]:
        return [*dict.fromkeys(self.texts.values()), *self.carried]

    @property
    def visible(self) -> DataFrame:
        return self.frame.drop(*self.hidden) if self.hidden else self.frame


def _column_named(frame: DataFrame, name: str) -> str:
    names = frame.columns
    found = [each for each in names if each == name] or [each for each in names if each.lower() == name.lower()]
    if not found:
        raise SuiteError(no_such_column(name, names))
    return found[0]


def columns_named(frame: DataFrame, names: Iterable[str]) -> list[str]:
    return [_column_named(frame, name) for name in names]


def stepped(rows: Rows, step: Transformation, session: Session, *, strict: bool = True) -> Rows:
    """:param strict: whether a value that cannot be cast stops the run, or becomes null."""
    frame = apply(rows, step, session, strict)
    if step.type in ROW_STEPS or not rows.notes:
        return replace(rows, frame=frame)
    return _with_notes(frame, rows, origins_of(rows, step, session))


def _with_notes(frame: DataFrame, before: Rows, origins: Mapping[str, str]) -> Rows:
    notes = {name: before.notes[origin] for name, origin in origins.items() if origin in before.notes}
    after = replace(before, frame=frame, notes=notes)
    unused = set(before.hidden) - set(after.hidden)
    return replace(after, frame=frame.drop(*unused)) if unused else after


def origins_of(rows: Rows, step: Transformation, session: Session) -> dict[str, str]:
    """The columns that the step only copies, each with its name before. Spark keeps a copied column's metadata."""
    visible = rows.visible
    tagged = visible.select(*(col(name).alias(name, metadata={_ORIGIN: name}) for name in visible.columns))
    fields = apply(Rows(tagged), step, session).schema
    return {each.name: each.metadata[_ORIGIN] for each in fields if _ORIGIN in each.metadata}


def apply(rows: Rows, step: Transformation, session: Session, strict: bool = True) -> DataFrame:
    """The frame after the step, still with all its hidden columns."""
    frame, visible, given = rows.frame, rows.visible, step.arguments
    match step.type:
        case "filter":
            return frame.where(_expression(given["condition"], rows))
        case "select":
            chosen = [column for item in given["columns"] for column in _selected(item, rows)]
            return frame.select(*chosen, *rows.hidden)
        case "drop":
            return frame.drop(*map(col, columns_named(visible, given["columns"])))
        case "drop_duplicates":
            keys = columns_named(visible, given.get("columns", ())) or visible.columns
            return frame.dropDuplicates([rows.texts.get(name, name) for name in keys])
        case "rename":
            renamed = {_column_named(visible, old): new for old, new in given["mappings"].items()}
            return frame.toDF(*(renamed.get(name, name) for name in frame.columns))
        case "cast":
            types = {_column_named(visible, name): type_name for name, type_name in given["columns"].items()}
            return frame.withColumns({name: _cast(rows, name, kind, strict) for name, kind in types.items()})
        case "with_column":
            return frame.withColumn(given["column"], _expression(given["expression"], rows))
        case "sql":
            return session.query(given["query"], {"_df": frame})
        case _:
            return session.pinned(frame)


def _selected(item: str | Column, rows: Rows) -> list[Column]:
    if not isinstance(item, str):
        return [item]
    if item.lower() in (name.lower() for name in rows.visible.columns):
        return [col(item)]
    expression = user_sql.as_sql(item)
    if rows.hidden and expression.startswith("*"):
        return list(map(col, rows.visible.selectExpr(expression).columns))
    return [_expression(expression, rows)]


def _expression(value: str | Column, rows: Rows) -> Column:
    """A user's expression, in which a star stands for the visible columns alone."""
    if not isinstance(value, str):
        return value

    def spelt_out(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        names = rows.visible.selectExpr(value[found.start(2) : found.end(2)]).columns
        return found[1] + ", ".join(map(sql.column, names))

    pieces, end = [], 0
    for found in STAR_ARGUMENT.finditer(user_sql.outline_of(value)) if rows.hidden else ():
        pieces += [value[end : found.start()], spelt_out(found)]
        end = found.end()
    return F.expr(user_sql.guarded("".join([*pieces, value[end:]])))


def _cast(rows: Rows, name: str, type_name: str, strict: bool) -> Column:
    """Stops at a value that does not fit, however nested, with ANSI mode on or off. A null would pass most rules."""
    actual = rows.frame.schema[name].dataType
    target = rows.frame.select(F.lit(None).cast(type_name)).schema[0].dataType
    if target == StringType() and name in rows.texts:
        return col(rows.texts[name])
    plain = _with_plain_names(target)
    value, cast = sql.column(name), f"try_cast({sql.column(name)} AS {plain.simpleString()})"
    if strict:
        before, after = list(leaves(actual, value)), list(leaves(plain, cast))
        is_nested = len(before) == len(after) and all(leaf.value != cast for leaf in after)
        losses = [f"{old.count} > {new.count}" for old, new in zip(before, after, strict=False) if is_nested]
        is_lost = sql.any_of([f"{value} IS NOT NULL AND {cast} IS NULL", *losses])
        problem = sql.text(f"{failures.OWN_WORDS}a value of {name} cannot be cast to {target.simpleString()}")
        cast = f"IF({is_lost}, raise_error({problem}), {cast})"
    return F.expr(cast).cast(target)


def _with_plain_names(kind: Any) -> DataType:
    """A cast goes by position, so it can do without field names that SQL text cannot hold."""
    if isinstance(kind, StructType):
        return StructType(
            [StructField(f"f{place}", _with_plain_names(each.dataType)) for place, each in enumerate(kind)]
        )
    inner = [getattr(kind, part) for part in ("elementType", "keyType", "valueType") if hasattr(kind, part)]
    plain: DataType = type(kind)(*map(_with_plain_names, inner)) if inner else kind
    return plain

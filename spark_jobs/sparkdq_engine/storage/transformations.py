"""The few steps that can come before the rules or before a sink.

A step sees only the data's own columns. The hidden ones that hold a file's text, and the notes on them, follow each
column that the step merely copies.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType, StructField, StructType

from sparkdq_engine.checks import sql, user_sql
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.checks.sql_lexer import tokens
from sparkdq_engine.errors import SuiteError, no_such_column
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.leaves import leaves
from sparkdq_engine.suite.model import Transformation

_ORIGIN = "sparkdq_origin"
_ROW_STEPS = ("filter", "drop_duplicates", "checkpoint")
_STAR = r"\*(?:\s*EXCEPT\s*\([^()]*\))?"
#: A star among a function's arguments, as in ``hash(*)``; that of ``count(*)`` is no list of columns.
_STAR_ARGUMENT = re.compile(rf"\bcount\s*\(\s*\*\s*\)|([(,]\s*(?:DISTINCT\s*)?)({_STAR})(?=\s*(?:\)|,))", re.IGNORECASE)
_ANY_STAR = re.compile(r"(?:\b(?:SELECT|DISTINCT|ALL)|[,.])\s*\*", re.IGNORECASE)
_NEEDS_OTHER_ROWS = re.compile(r"\b(?:OVER|monotonically_increasing_id)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Rows:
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


def column_named(frame: DataFrame, name: str) -> str:
    names = frame.columns
    found = [each for each in names if each == name] or [each for each in names if each.lower() == name.lower()]
    if not found:
        raise SuiteError(no_such_column(name, names))
    return found[0]


def columns_named(frame: DataFrame, names: Iterable[str]) -> list[str]:
    return [column_named(frame, name) for name in names]


def transformed(frame: DataFrame, steps: Sequence[Transformation], session: Session) -> DataFrame:
    rows = _Rows(frame)
    for step in steps:
        rows = _checked(rows, step, session)
    return rows.frame


def transformed_input(dataset: Dataset, steps: Sequence[Transformation], session: Session) -> Dataset:
    """Malformed lines are kept apart meanwhile: a filter or a query must not make them vanish, or pass for good."""
    if not steps:
        return dataset
    frame, malformed = dataset.frame, None
    own = tuple(name for name in (RAW_TEXT, MALFORMED_REASON) if name in frame.columns)
    if RAW_TEXT in own:
        frame = session.pinned(frame)
        malformed = _Rows(frame.where(f"{RAW_TEXT} IS NOT NULL"), dataset.notes, own)
        frame = frame.where(f"{RAW_TEXT} IS NULL").drop(*own)
    rows, count = _Rows(frame, dataset.notes), malformed.frame.count() if malformed else 0
    for step in steps:
        rows = _checked(rows, step, session)
        if malformed and count:
            malformed = _followed(malformed, count, step, rows, session)
    frame = rows.frame
    if malformed and count:
        frame = frame.unionByName(malformed.frame, allowMissingColumns=True)
    elif malformed:
        frame = frame.withColumns({name: F.lit(None).cast("string") for name in own})
    return replace(dataset, frame=frame, notes=rows.notes)


def _checked(rows: _Rows, step: Transformation, session: Session) -> _Rows:
    try:
        after = _stepped(rows, step, session)
        names = after.frame.columns  # Spark Connect analyses only when asked.
    except (AnalysisException, ParseException, ValueError) as error:
        reason = error if isinstance(error, ValueError) else failures.describe(error)
        raise SuiteError(f"transformation {step.type}: {reason}") from None
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise SuiteError(f"transformation {step.type}: it gives two columns called {twice!r}")
    return after


def _stepped(rows: _Rows, step: Transformation, session: Session, *, strict: bool = True) -> _Rows:
    """:param strict: whether a value that cannot be cast stops the run, or becomes null."""
    if step.type == "sql" and rows.notes:
        return _queried(rows, step, session)
    frame = _apply(rows, step, session, strict)
    if step.type in _ROW_STEPS or not rows.notes:
        return replace(rows, frame=frame)
    return _with_notes(frame, rows, _origins(rows, step, session))


def _with_notes(frame: DataFrame, before: _Rows, origins: Mapping[str, str]) -> _Rows:
    notes = {name: before.notes[origin] for name, origin in origins.items() if origin in before.notes}
    after = replace(before, frame=frame, notes=notes)
    unused = set(before.hidden) - set(after.hidden)
    return replace(after, frame=frame.drop(*unused)) if unused else after


def _origins(rows: _Rows, step: Transformation, session: Session) -> dict[str, str]:
    """The columns that the step only copies, each with its name before. Spark keeps a copied column's metadata."""
    visible = rows.visible
    tagged = visible.select(*(col(name).alias(name, metadata={_ORIGIN: name}) for name in visible.columns))
    fields = _apply(_Rows(tagged), step, session).schema
    return {each.name: each.metadata[_ORIGIN] for each in fields if _ORIGIN in each.metadata}


def _apply(rows: _Rows, step: Transformation, session: Session, strict: bool = True) -> DataFrame:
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
            renamed = {column_named(visible, old): new for old, new in given["mappings"].items()}
            return frame.toDF(*(renamed.get(name, name) for name in frame.columns))
        case "cast":
            types = {column_named(visible, name): type_name for name, type_name in given["columns"].items()}
            return frame.withColumns({name: _cast(rows, name, kind, strict) for name, kind in types.items()})
        case "with_column":
            return frame.withColumn(given["column"], _expression(given["expression"], rows))
        case "sql":
            return session.query(given["query"], {"_df": frame})
        case _:
            return session.pinned(frame)


def _selected(item: str | Column, rows: _Rows) -> list[Column]:
    if not isinstance(item, str):
        return [item]
    if item.lower() in (name.lower() for name in rows.visible.columns):
        return [col(item)]
    expression = user_sql.as_sql(item)
    if rows.hidden and expression.startswith("*"):
        return list(map(col, rows.visible.selectExpr(expression).columns))
    return [_expression(expression, rows)]


def _expression(value: str | Column, rows: _Rows) -> Column:
    """A user's expression, in which a star stands for the visible columns alone."""
    if not isinstance(value, str):
        return value

    def spelt_out(found: re.Match[str]) -> str:
        if not found[2]:
            return found[0]
        names = rows.visible.selectExpr(value[found.start(2) : found.end(2)]).columns
        return found[1] + ", ".join(map(sql.column, names))

    pieces, end = [], 0
    for found in _STAR_ARGUMENT.finditer(_code(value)) if rows.hidden else ():
        pieces += [value[end : found.start()], spelt_out(found)]
        end = found.end()
    return F.expr("".join([*pieces, value[end:]]))


def _code(text: str) -> str:
    """The SQL with its strings, quoted names and comments blanked out, each in its place."""
    blanks = {"comment": " "}
    return "".join(piece if kind == "code" else blanks.get(kind, "x") * len(piece) for kind, piece in tokens(text))


def _cast(rows: _Rows, name: str, type_name: str, strict: bool) -> Column:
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


def _queried(rows: _Rows, step: Transformation, session: Session) -> _Rows:
    """A query cannot be given hidden columns. So a column that it does nothing with but select goes through it as a
    struct of the value and its text, and any other as the value alone."""
    query, types = step.arguments["query"], dict(rows.visible.dtypes)
    origins = _origins(rows, step, session)
    plain = _apply(_Rows(rows.visible), step, session)
    packed = {name for name in origins.values() if name in rows.texts and _is_only_selected(name, query)}
    frame = (
        _with_texts(rows, packed, origins, plain, lambda view: _apply(_Rows(view), step, session)) if packed else None
    )
    if frame is None:
        frame, packed = plain, set()
    for name in (name for name, note in rows.notes.items() if note.needs_text):
        comes_out = name in origins.values() or (name, types[name]) in plain.dtypes
        if comes_out and name not in packed:
            problem = f"{name} has values that differ only in their spelling, which this query would make equal"
            raise ValueError(f"{problem}; give it a type in the schema, or use the steps filter and select")
    notes = {
        name: replace(note, text_column=f"{note.text_column}_{place}" if origin in packed else None)
        for place, (name, origin) in enumerate(origins.items())
        if (note := rows.notes.get(origin)) and (origin in packed or not note.text_column)
    }
    texts = [col(name)["text"].alias(note.text_column) for name, note in notes.items() if note.text_column]
    values = [col(name)["value"].alias(name) if origins.get(name) in packed else col(name) for name in plain.columns]
    return _Rows(frame.select(*values, *texts) if packed else frame, notes)


def _is_only_selected(name: str, query: str) -> bool:
    """For a column that comes out of the query: whether its one mention, or a star, is what brings it out."""
    code = _code(query)
    if any(found[2] for found in _STAR_ARGUMENT.finditer(code)):
        return False
    mentions = re.findall(rf"(?<!\w){re.escape(name.replace('`', '``'))}(?!\w)", query, re.IGNORECASE)
    return len(mentions) <= (0 if _ANY_STAR.search(code) else 1)


def _with_texts(
    rows: _Rows, packed: set[str], origins: Mapping[str, str], plain: DataFrame, run: Callable[[DataFrame], DataFrame]
) -> DataFrame | None:
    """The query's result with those columns as structs, unless that changes anything else about it."""
    structs = {
        name: F.when(col(name).isNotNull(), F.struct(col(name).alias("value"), col(rows.texts[name]).alias("text")))
        for name in packed
    }
    expected = [
        (name, f"struct<value:{kind},text:string>" if origins.get(name) in packed else kind)
        for name, kind in plain.dtypes
    ]
    try:
        frame = run(rows.frame.withColumns(structs).drop(*rows.hidden))
        return frame if frame.dtypes == expected else None
    except AnalysisException:
        return None


def _followed(malformed: _Rows, count: int, step: Transformation, whole: _Rows, session: Session) -> _Rows:
    """The malformed rows after a step, with the columns that the whole rows now have.

    They get what the step computes, if it can be computed for each of them alone. Otherwise they keep the cells that
    the step copies, or replaces with others of the same type.
    """
    if step.type in _ROW_STEPS:
        return malformed
    expressions = [*step.arguments.get("columns", ()), step.arguments.get("expression")]
    if step.type != "sql" and not any(
        _NEEDS_OTHER_ROWS.search(_code(each)) for each in expressions if isinstance(each, str)
    ):
        try:
            after = _stepped(malformed, step, session, strict=False)
            if step.type in ("rename", "drop", "cast"):
                return after
            after = replace(after, frame=session.cached(after.frame, essential=True))
            if after.frame.count() == count:
                return after
        except Exception as error:
            if failures.is_crash(error):
                raise
    alike = {name: name for name, _ in set(malformed.visible.dtypes) & set(whole.visible.dtypes)}
    origins, types = alike | _origins(malformed, step, session), whole.frame.schema
    cells = {name: col(origin) for name, origin in origins.items()}
    cells |= {text: col(malformed.texts[origins[name]]) for name, text in whole.texts.items()}
    columns = [cells.get(each.name, F.lit(None)).cast(each.dataType).alias(each.name) for each in types]
    return replace(malformed, frame=malformed.frame.select(*columns, *malformed.carried), notes=whole.notes)

"""The ``sql`` step, over columns that have a file's text beside them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import user_sql
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.transformations.steps import STAR_ARGUMENT, Rows, apply, origins_of
from sparkdq_engine.suite.model import Transformation

_ANY_STAR = re.compile(r"(?:\b(?:SELECT|DISTINCT|ALL)|[,.])\s*\*", re.IGNORECASE)


def queried(rows: Rows, step: Transformation, session: Session) -> Rows:
    """A query cannot be given hidden columns. So a column that it does nothing with but select goes through it as a
    struct of the value and its text, and any other as the value alone."""
    query, types = step.arguments["query"], dict(rows.visible.dtypes)
    origins = origins_of(rows, step, session)
    plain = apply(Rows(rows.visible), step, session)
    packed = {name for name in origins.values() if name in rows.texts and _is_only_selected(name, query)}
    frame = _with_texts(rows, packed, origins, plain, lambda view: apply(Rows(view), step, session)) if packed else None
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
    return Rows(frame.select(*values, *texts) if packed else frame, notes)


def _is_only_selected(name: str, query: str) -> bool:
    """For a column that comes out of the query: whether its one mention, or a star, is what brings it out."""
    code = user_sql.outline_of(query)
    if any(found[2] for found in STAR_ARGUMENT.finditer(code)):
        return False
    # A name with ${ in it is spelt through IDENTIFIER by now, where it cannot be found.
    if "${" in name and "IDENTIFIER" in code:
        return False
    mentions = re.findall(rf"(?<!\w){re.escape(name.replace('`', '``'))}(?!\w)", query, re.IGNORECASE)
    return len(mentions) <= (0 if _ANY_STAR.search(code) else 1)


def _with_texts(
    rows: Rows, packed: set[str], origins: Mapping[str, str], plain: DataFrame, run: Callable[[DataFrame], DataFrame]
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

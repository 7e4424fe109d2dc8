"""What a suite must declare of a CSV or JSON input, since inferred types differ from one day's file to the next."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.profiling.suggestions import is_literal
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.reading import read_input
from sparkdq_engine.storage.sources.text.inference import fits_a_double
from sparkdq_engine.suite import Source

#: How R, pandas, databases and spreadsheets spell a null.
_NULL_SPELLINGS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "None", "NaN", "nan", "-", "?", ".")


@dataclass(frozen=True)
class Declarations:
    schema: str | None = None
    null_value: str | None = None
    #: The columns of text that also hold ``null_value``, where it may be meant as text.
    texts_with_nulls: Sequence[str] = ()

    def applied_to(self, source: Source) -> Source:
        return replace(source, schema=self.schema or source.schema, options={**source.options, **self._options})

    def added_to(self, place: Mapping[str, Any]) -> dict[str, Any]:
        """:param place: an input as a suite spells it."""
        added = {"options": {**place.get("options", {}), **self._options}, "schema": self.schema}
        return {**place, **{key: value for key, value in added.items() if value}}

    @property
    def _options(self) -> dict[str, str]:
        return {"nullValue": self.null_value} if self.null_value else {}


def declarations_for(source: Source, session: Session) -> Declarations:
    if source.schema or not source.path or source.format not in ("csv", "json"):
        return Declarations()
    dataset, found = read_input(source, session), Declarations()
    if source.format == "json":
        # JSON has types of its own, but a day's fractions may all be whole, and folders are text.
        fractions = [name for name, kind in dataset.frame.dtypes if re.match("double|decimal", kind)]
        return Declarations(_schema(dataset, list(dict.fromkeys([*fractions, *dataset.notes]))))
    if source.option("nullValue") is None:
        # A spelling of null is one without which more columns have a type.
        for spelling, holders in _null_spellings(dataset).items():
            reread = read_input(Declarations(null_value=spelling).applied_to(source), session)
            if len(_texts(reread)) < len(_texts(dataset)):
                dataset, found = (
                    reread,
                    Declarations(None, spelling, [name for name in _texts(reread) if name in holders]),
                )
    return replace(found, schema=_schema(dataset, dataset.columns))


def _texts(dataset: Dataset) -> list[str]:
    types = dict(dataset.frame.dtypes)
    return [name for name in dataset.columns if types[name] == "string"]


def _null_spellings(dataset: Dataset) -> dict[str, set[str]]:
    """Those that the data holds, each with its columns."""
    if not (names := _texts(dataset)):
        return {}
    cells = dataset.frame.selectExpr(f"posexplode(array({', '.join(map(sql.column, names))})) AS (place, value)")
    rows = cells.where(f"value IN ({', '.join(map(sql.text, _NULL_SPELLINGS))})").distinct().collect()
    found = {spelling: {names[place] for place, value in rows if value == spelling} for spelling in _NULL_SPELLINGS}
    return {spelling: holders for spelling, holders in found.items() if holders}


def _schema(dataset: Dataset, names: Sequence[str]) -> str | None:
    """The inferred types, but text where a type would lose something, and doubles where a program printed those."""
    types = dict(dataset.frame.dtypes)
    notes = {name: dataset.notes.get(name, ColumnNote()) for name in names if is_literal(name)}
    fractions = [name for name in notes if types[name].startswith("decimal") and Term("", types[name]).digits[1]]
    whole = dataset.frame.where(f"{RAW_TEXT} IS NULL")
    types |= dict.fromkeys(_printed_doubles(whole, {name: notes[name] for name in fractions}), "double")
    types |= {name: "string" for name, note in notes.items() if note.needs_text}
    spelt = {name: name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else sql.backticked(name) for name in notes}
    return ", ".join(f"{spelt[name]} {types[name].upper()}" for name in notes) or None


def _printed_doubles(frame: DataFrame, fractions: Mapping[str, ColumnNote]) -> list[str]:
    """The columns whose numbers vary in their decimal places, so that tomorrow's may have more, and fit a double."""
    texts = {name: note.text_column for name, note in fractions.items() if note.text_column}
    if not texts:
        return []
    pairs = (
        f"named_struct('text', {sql.column(text)}, 'number', try_cast({sql.column(name)} AS STRING))"
        for name, text in texts.items()
    )
    cells = frame.selectExpr(f"posexplode(array({', '.join(pairs)})) AS (place, cell)").where("cell.text IS NOT NULL")
    places = "length(regexp_extract(cell.text, '[.,]([0-9]*) *$'))"
    facts = cells.selectExpr("place", f"{places} AS places", f"{fits_a_double('cell.number')} AS fits")
    found = aggregate(facts, ["place"], {"is_double": "min(places) < max(places) AND bool_and(fits)"}).collect()
    return [list(texts)[place] for place, is_double in found if is_double]

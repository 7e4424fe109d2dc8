"""A frame, with the extra columns that rules' expressions refer to. Each query computes only those that it uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.assessment import Key
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT, key_names
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import RuleError

_HELPER = re.compile(r"_sparkdq_\d+")
_NUMBERS = count()


@dataclass(frozen=True, eq=False)
class Derived:
    """A user's expression. Filters come at stage 0, and what they guard at stage 1."""

    column: Column
    stage: int
    needs: str = ""


@dataclass(frozen=True, eq=False)
class Lookup:
    #: Called only when a query needs it.
    frame: Callable[[], DataFrame]
    keys: Sequence[Term]
    nulls_match: bool = True
    broadcast: bool = False

    @property
    def needs(self) -> str:
        return " ".join(key.sql for key in self.keys)


def aggregate(frame: DataFrame, keys: Sequence[str], aggregates: Mapping[str, str]) -> DataFrame:
    return frame.groupBy(*keys).agg(*(F.expr(f"{value} AS {name}") for name, value in aggregates.items()))


class Table:
    def __init__(self, frame: DataFrame) -> None:
        self.frame = frame
        self.schema = frame.schema
        self.helpers: dict[str, Derived | Lookup] = {}
        #: Each key's helper. It stands for nothing until the key has been counted.
        self.repeats: dict[Key, str] = {}
        self._terms: dict[object, Term] = {}

    def over(self, rows: DataFrame) -> Table:
        """Some of the same rows, read from elsewhere, with the same helpers."""
        table = Table(rows)
        table.helpers = self.helpers
        return table

    @cached_property
    def columns(self) -> list[Term]:
        own = (field for field in self.schema if field.name not in (RAW_TEXT, MALFORMED_REASON))
        return [self._term([field.name], field.dataType, field.name) for field in own]

    @cached_property
    def _fields(self) -> dict[str, list[tuple[str, DataType]]]:
        return _by_lower_name(self.schema)

    def find(self, name: str) -> Term | None:
        """By its exact name, then ignoring case, then as a path into structs."""
        path = sql.name_parts(name)
        is_path = sql.NAME_PART.sub("x", name) == ".".join("x" * len(path))
        return self._walk([name], name) or (self._walk(path, name) if is_path else None)

    def _walk(self, steps: list[str], name: str) -> Term | None:
        path: list[str] = []
        data_type: DataType = self.schema
        for step in steps:
            if not isinstance(data_type, StructType):
                return None
            alike = (_by_lower_name(data_type) if path else self._fields).get(step.lower(), [])
            found = [field for field in alike if field[0] == step] or alike
            if len(found) > 1:
                raise RuleError(f"several columns are named {name!r}")
            if not found:
                return None
            path.append(found[0][0])
            data_type = found[0][1]
        return self._term(path, data_type, name) if path else None

    def _term(self, path: list[str], data_type: DataType, name: str) -> Term:
        quoted = ".".join(map(sql.backticked, path))
        if "${" in quoted:
            # In SQL text, Spark would take this for one of its own variables.
            quoted = self.remember(quoted, lambda: Term(self.add(Derived(F.col(quoted), -1)), "")).sql
        return Term(quoted, data_type.simpleString(), name)

    def remember(self, identity: object, make: Callable[[], Term]) -> Term:
        """Equal expressions get one helper, so that what is measured of them is shared too."""
        if identity not in self._terms:
            self._terms[identity] = make()
        return self._terms[identity]

    def add(self, helper: Derived | Lookup | None) -> str:
        name = f"_sparkdq_{next(_NUMBERS)}"
        if helper:
            self.helpers[name] = helper
        return name

    def type_of(self, column: Column) -> str:
        # Beside a column an aggregate is refused, and inside a function so is a generator, which would add rows.
        beside = [F.col(sql.backticked(self.schema[0].name))] if self.schema.fields else []
        return self.frame.select(*beside, F.coalesce(column)).schema[-1].dataType.simpleString()

    def needed(self, texts: Iterable[str]) -> dict[str, Derived | Lookup]:
        found: dict[str, Derived | Lookup] = {}
        for name in _HELPER.findall(" ".join(texts)):
            if name not in found and (helper := self.helpers.get(name)):
                found |= self.needed([helper.needs]) | {name: helper}
        return found

    def prepared(self, texts: Iterable[str]) -> DataFrame:
        """The frame with the helpers that the expressions refer to."""
        needed, frame = self.needed(texts), self.frame
        derived = {name: helper for name, helper in needed.items() if isinstance(helper, Derived)}
        for stage in sorted({helper.stage for helper in derived.values()}):
            frame = frame.withColumns({name: each.column for name, each in derived.items() if each.stage == stage})
        for name, helper in needed.items():
            if isinstance(helper, Lookup):
                frame = _joined(frame, name, helper)
        return frame

    def select(self, expressions: Sequence[str], where: str = "true") -> DataFrame:
        frame = self.prepared([*expressions, where])
        return (frame if where == "true" else frame.where(where)).selectExpr(*expressions)

    def groups(self, keys: Sequence[Term], aggregates: Mapping[str, str], where: str) -> DataFrame:
        frame = self.prepared([*(key.sql for key in keys), *aggregates.values(), where]).where(where)
        # The keys get names of their own first, since the input may have a column called k0.
        inner = {self.add(None): key for key in keys}
        frame = frame.selectExpr("*", *(f"{key} AS {name}" for name, key in inner.items()))
        return aggregate(frame, list(inner), aggregates).toDF(*key_names(len(keys)), *aggregates)


def _by_lower_name(struct: StructType) -> dict[str, list[tuple[str, DataType]]]:
    fields: dict[str, list[tuple[str, DataType]]] = {}
    for field in struct:
        fields.setdefault(field.name.lower(), []).append((field.name, field.dataType))
    return fields


def _joined(frame: DataFrame, name: str, lookup: Lookup) -> DataFrame:
    names, rows = key_names(len(lookup.keys)), lookup.frame()
    fields = ", ".join(["true AS found", *(column for column in rows.columns if column not in names)])
    other = rows.selectExpr(*(f"{key} AS {name}{key}" for key in names), f"struct({fields}) AS {name}")
    equals = "<=>" if lookup.nulls_match else "="
    condition = sql.all_of(f"{term} {equals} {name}{key}" for term, key in zip(lookup.keys, names, strict=True))
    return frame.join(other.hint("broadcast") if lookup.broadcast or not names else other, F.expr(condition), "left")

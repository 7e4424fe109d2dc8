"""Finds the column, field or array elements that a rule names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.sql import Loop, Term
from sparkdq_engine.errors import RuleError
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import for_lambda

_PART = r"(`(?:[^`]|``)+`|[^.`]+?)((?:\[\*\])*)(?=\.|\Z)"
_PATH = re.compile(rf"{_PART}(?:\.{_PART})*")
#: In a path, the step ``[*]``.
_EVERY_ELEMENT = None


class Columns:
    def __init__(self, dataset: Dataset) -> None:
        self._notes = dataset.notes
        hidden = dataset.text_columns
        fields = [field for field in dataset.frame.schema if field.name not in hidden]
        self._fields = _by_lower_name(fields)
        self._loops: dict[str, Loop] = {}
        names = set(dataset.columns)
        #: The data's own columns, in order.
        self.own = [self._column(field) for field in fields if field.name in names]

    def note(self, name: str) -> ColumnNote:
        return self._notes.get(name, ColumnNote())

    def find(self, name: str) -> tuple[str, Term] | None:
        """Looks for the exact name, then ignoring case, then for a path. Gives the column in which it lies too."""
        return self._walk([name], name) or (self._walk(_steps(name), name) if _PATH.fullmatch(name) else None)

    def _column(self, field: StructField) -> Term:
        note = self.note(field.name)
        file_text = note.text_column and sql.column(note.text_column)
        type_name = field.dataType.simpleString()
        return Term(sql.column(field.name), type_name, field.name, True, (), file_text, note.ambiguity)

    def _walk(self, steps: list[str | None], name: str) -> tuple[str, Term] | None:
        first, *rest = steps
        if not (column := _field(self._fields, first or "", name)):
            return None
        term, data_type = self._column(column), column.dataType
        for step in rest:
            if step is _EVERY_ELEMENT:
                if not isinstance(data_type, ArrayType | MapType):
                    return None
                term, data_type = self._element(term, data_type)
                continue
            while isinstance(data_type, ArrayType | MapType):
                term, data_type = self._element(term, data_type)
            if not isinstance(data_type, StructType) or not (field := _field(_by_lower_name(data_type), step, name)):
                return None
            data_type = field.dataType
            term = Term(sql.field(term, field.name), data_type.simpleString(), "", term.is_column, term.loops)
        return column.name, replace(term, name=name)

    def _element(self, term: Term, container: ArrayType | MapType) -> tuple[Term, DataType]:
        """Paths through the same array share its loop, so that two fields of one element can be compared."""
        is_map = isinstance(container, MapType)
        data_type = container.valueType if isinstance(container, MapType) else container.elementType
        # Like a null struct, a null array gives a null value. An empty one gives none.
        array = for_lambda(f"coalesce({f'map_values({term})' if is_map else term}, array(NULL))", data_type)
        loop = self._loops.setdefault(array, Loop(f"_sparkdq_element{len(self._loops)}", array))
        return Term(loop.element, data_type.simpleString(), loops=(*term.loops, loop)), data_type


def _steps(path: str) -> list[str | None]:
    steps: list[str | None] = []
    for name, brackets in re.findall(rf"(?:\A|\.){_PART}", path):
        steps += [*sql.name_parts(name), *[_EVERY_ELEMENT] * brackets.count("*")]
    return steps


def _by_lower_name(fields: Iterable[StructField]) -> dict[str, list[StructField]]:
    found = defaultdict(list)
    for field in fields:
        found[field.name.lower()].append(field)
    return dict(found)


def _field(fields: dict[str, list[StructField]], step: str, name: str) -> StructField | None:
    alike = fields.get(step.lower(), [])
    found = [field for field in alike if field.name == step] or alike
    if len(found) > 1:
        raise RuleError(f"several columns are named {name!r}")
    return found[0] if found else None

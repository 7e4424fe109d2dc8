"""Pieces of Spark SQL. Names reach a statement through ``column`` and ``field`` alone, and values through ``text``.

Spark expands ``${...}`` anywhere in SQL text, inside backticks too. So no name from data is ever written after ``AS``:
``spark.frames.project`` names columns without SQL.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sparkdq_engine.checks import patterns

Family = Literal["exact", "float", "text", "date", "timestamp", "boolean", "other"]

#: Starts the text of an error that the engine makes Spark raise, which holds no values.
OWN_WORDS = "sparkdq: "
OVERFLOW_ERROR = (
    f"raise_error('{OWN_WORDS}a value is too long for a regex that repeats a group, and could overflow the stack; "
    "repeat a class as in [ab]*, or repeat the group possessively as in (a|bc)*+')"
)
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_FAMILIES: dict[str, Family] = {
    **dict.fromkeys([*INTEGER_BITS, "decimal"], "exact"),
    **dict.fromkeys(["float", "double"], "float"),
    **dict.fromkeys(["string", "varchar", "char"], "text"),
    **dict.fromkeys(["timestamp", "timestamp_ntz"], "timestamp"),
    "date": "date",
    "boolean": "boolean",
}
NAME_PART = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")
_PLAIN_TEXT = re.compile(r"[ !#%&(-\[\]-~]*")


@dataclass(frozen=True)
class Loop:
    """A lambda's argument that stands for each element of an array in turn."""

    element: str
    array: str


@dataclass(frozen=True)
class Term:
    """An expression with its type, as Spark's ``simpleString`` spells it, and what is known of where it comes from."""

    sql: str
    type: str
    name: str = ""
    #: Whether it is one of the input's columns or a field of one, and so the same in every pass.
    is_column: bool = False
    #: For a path through arrays or maps: the loops in which ``sql`` has a meaning, outermost first.
    loops: tuple[Loop, ...] = ()
    #: Where the type was inferred from a file's text: an expression for that text.
    file_text: str | None = None
    #: For text whose numbers can be read in two ways: why a rule cannot have them.
    ambiguity: str | None = None

    def __str__(self) -> str:
        return self.sql

    @property
    def base_type(self) -> str:
        return re.split(r"[(< ]", self.type, maxsplit=1)[0]

    @property
    def family(self) -> Family:
        return _FAMILIES.get(self.base_type, "other")

    @property
    def is_number(self) -> bool:
        return self.family in ("exact", "float")

    @property
    def is_spelt_number(self) -> bool:
        """Whether it is a file's text that was only inferred to be a fraction, and may as well be a version."""
        return self.file_text is not None and self.base_type in ("decimal", "double")

    @property
    def is_instant(self) -> bool:
        return self.family in ("date", "timestamp")

    @property
    def digits(self) -> tuple[int, int]:
        """The precision and scale of an integer or decimal."""
        if self.type in INTEGER_BITS:
            return len(str(2 ** (INTEGER_BITS[self.type] - 1))), 0
        precision, scale = re.findall(r"\d+", self.type)
        return int(precision), int(scale)


def backticked(name: str) -> str:
    """For text that Spark does not parse as SQL: the argument of ``F.col``, and DDL inside a ``text`` literal."""
    return "`" + name.replace("`", "``") + "`"


def column(*path: str) -> str:
    """A column, or a path of names into its structs."""
    name = ".".join(map(backticked, path))
    return f"IDENTIFIER({text(name)})" if "${" in name else name


def field(struct: object, name: str) -> str:
    """A field of a struct expression, such as a lambda's argument."""
    if "${" not in name:
        return f"{struct}.{backticked(name)}"
    # Spark joins adjacent literals only after it has expanded its variables.
    escaped = re.sub(r"[\\']", r"\\\g<0>", name).replace("${", "$' '{")
    return f"{struct}['{escaped}']"


def table(dotted: str) -> str:
    """A catalog table, by the name that a suite gives it."""
    return column(*name_parts(dotted))


def name_parts(dotted: str) -> list[str]:
    """The parts of a dotted name, without their backticks."""
    return [quoted.replace("``", "`") or plain for quoted, plain in NAME_PART.findall(dotted)]


def text(value: str) -> str:
    """A string literal that means the same under every parser setting, ``${...}`` substitution included."""
    if _PLAIN_TEXT.fullmatch(value):
        return f"'{value}'"
    return f"CAST(X'{value.encode(errors='replace').hex()}' AS STRING)"


def timestamp(value: datetime) -> str:
    """A timestamp literal. One without an offset is in the session's zone."""
    return f"CAST('{value.isoformat()}' AS TIMESTAMP)"


def combine(operator: str, parts: Sequence[str]) -> str:
    """Joins the parts as a balanced tree, so that thousands of them overflow no stack."""
    if len(parts) == 1:
        return f"({parts[0]})"
    middle = len(parts) // 2
    return f"({combine(operator, parts[:middle])} {operator} {combine(operator, parts[middle:])})"


def any_of(predicates: Iterable[str]) -> str:
    parts = [predicate for predicate in predicates if predicate != "false"]
    return parts[0] if len(parts) == 1 else combine("OR", parts) if parts else "false"


def all_of(predicates: Iterable[str]) -> str:
    parts = [predicate for predicate in predicates if predicate != "true"]
    return parts[0] if len(parts) == 1 else combine("AND", parts) if parts else "true"


def only_if(condition: str, value: object) -> str:
    return str(value) if condition == "true" else f"IF({condition}, {value}, NULL)"


def matches(value: object, pattern: str) -> str:
    """Whether the whole value matches; unlike ``$``, this lets no trailing newline through."""
    return contains(value, rf"\A(?:{pattern})\z")


def contains(value: object, pattern: str) -> str:
    """Whether the pattern is found in the value. One that could overflow Java's stack raises an error instead."""
    pattern = patterns.faster(pattern)
    found, too_long = f"({value} RLIKE {text(pattern)})", may_overflow(value, pattern)
    if too_long == "false":
        return found
    stricter = patterns.possessive(pattern)
    surely = f"WHEN {value} RLIKE {text(stricter)} THEN true " if stricter else ""
    return f"(CASE WHEN NOT coalesce({too_long}, false) THEN {found} {surely}ELSE {OVERFLOW_ERROR} END)"


def contains_as_written(value: object, pattern: str) -> str:
    """``contains``, which respells the pattern only for a value that is too long for it as it stands."""
    found, too_long = f"({value} RLIKE {text(pattern)})", may_overflow(value, pattern)
    return found if too_long == "false" else f"IF({too_long}, {contains(value, pattern)}, {found})"


def may_overflow(value: object, pattern: str) -> str:
    """Whether the pattern's groups could repeat more often in the value than Java's stack allows."""
    if not (loops := patterns.loops(pattern)):
        return "false"

    def repeats(loop: patterns.Loop) -> str:
        others = f" - length(regexp_replace({value}, {text(loop.counted)}, ''))" if loop.counted else ""
        return f"(length({value}){others}) * {loop.calls}L"

    always_fits = patterns.STACK_CALLS // sum(loop.calls for loop in loops)
    calls = combine("+", [repeats(loop) for loop in loops])
    return f"IF(octet_length({value}) > {always_fits}, {calls} > {patterns.STACK_CALLS}, false)"


def any_element(loops: Iterable[Loop], predicate: str) -> str:
    """Whether the predicate is true for any element. With no loops, it is the predicate itself."""
    for loop in reversed(list(loops)):
        predicate = f"exists({loop.array}, {loop.element} -> coalesce({predicate}, false))"
    return predicate


def all_elements(term: Term) -> str:
    """The values at a path through arrays, as one array."""
    *outer, inner = term.loops
    values = f"transform({inner.array}, {inner.element} -> {term})"
    for loop in reversed(outer):
        values = f"flatten(transform({loop.array}, {loop.element} -> {values}))"
    return values


def as_text(term: Term) -> Term:
    if term.file_text:
        return Term(term.file_text, "string", term.name)
    # try_cast spells decimals the same way with ANSI mode on and off; cast does not.
    return term if term.family == "text" else Term(f"try_cast({term} AS STRING)", "string", term.name)


def groupable(term: Term) -> Term:
    """The term as a key. Spark cannot group or compare maps, and ``1.1`` and ``1.10`` in a file are two keys."""
    if term.is_spelt_number:
        return as_text(term)
    if term.base_type == "map" and term.type.count("map<") == 1:
        return Term(f"array_sort(map_entries({term}))", "array", term.name)
    if "map<" in term.type or term.type == "variant":
        return Term(f"to_json({term})", "string", term.name)
    return term

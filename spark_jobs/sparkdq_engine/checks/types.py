"""Matches Spark's types with each other, and with the names that people write for them."""

from __future__ import annotations

import re

from sparkdq_engine.checks.sql import INTEGER_BITS, Term

_ALIASES = {
    "long": "bigint",
    "integer": "int",
    "short": "smallint",
    "byte": "tinyint",
    "real": "float",
    "bool": "boolean",
    "str": "string",
    "varchar": "string",
    "char": "string",
    "numeric": "decimal",
    "dec": "decimal",
    "timestamp_ltz": "timestamp",
}


def always_fits(actual: Term, wanted: Term) -> bool:
    """Whether every value of the actual type is one of the wanted type."""
    if actual.family == wanted.family == "exact":
        (precision, scale), (wanted_precision, wanted_scale) = actual.digits, wanted.digits
        # An integer type holds only some of the numbers that are as long as its largest.
        wanted_precision -= actual.base_type == "decimal" and wanted.type in INTEGER_BITS
        return scale <= wanted_scale and precision - scale <= wanted_precision - wanted_scale
    both_text = actual.family == wanted.family == "text"
    return both_text or actual.type.lower() == wanted.type.lower() or (actual.type, wanted.type) == ("float", "double")


def has_type(term: Term, wanted: str) -> bool:
    """Whether a type has that name or an alias of it, whatever its size. ``array`` names every array."""

    def plain(type_name: str) -> str:
        without_sizes = re.sub(r"\([\d,]*\)", "", re.sub(r"[\s`]", "", type_name.lower()))
        return re.sub(r"\b\w+\b(?!:)", lambda word: _ALIASES.get(word[0], word[0]), without_sizes)

    return plain(wanted) in (plain(term.type), term.base_type)

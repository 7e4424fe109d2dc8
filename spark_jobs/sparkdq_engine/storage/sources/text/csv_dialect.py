"""How a CSV source is laid out, from its options and its first lines. What is ambiguous is refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sparkdq_engine.checks import values
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.storage.sources.text.csv_grammar import Dialect
from sparkdq_engine.storage.sources.text.lines import BYTE_ORDER_MARK
from sparkdq_engine.suite import Source

_SEPARATORS = (",", ";", "\t", "|")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*')
#: An email address, a URL, a UUID or an IP address.
_NO_NAME = re.compile(r"\S+@\S+\.\w+|\w+://\S+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|\d+(\.\d+){3}")
_SKIP_HINT = "if lines stand above the header, set the option skip_rows to their number"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    #: How many lines stand above the header.
    skipped: int
    #: The line by which Excel names the separator, if the files start with one.
    hint: str | None
    has_header: bool
    #: The first record of one file; None when the first lines hold no whole one.
    first: str | None


def skipped_lines(source: Source) -> int:
    return int(source.option("skip_rows", "skipRows") or 0)


def layout_of(source: Source, head: Sequence[str], declared: Sequence[str]) -> Layout:
    """Fills in what the options leave open.

    :param head: the first lines after the skipped ones.
    :param declared: the names of the schema's columns that the files must hold.
    """
    dialect, has_header = _declared_dialect(source), (source.option("header") or "true").lower() != "false"
    separators: Sequence[str] = [dialect.separator] if source.option("sep", "delimiter") else _SEPARATORS
    if hint := _EXCEL_HINT.fullmatch(head[0]):
        separators, head = [hint[1]], head[1:]
    candidates = [replace(dialect, separator=separator) for separator in separators]
    if has_header:
        candidates = [each.padded_like(next(replace(each, trims_left=True).records(head), "")) for each in candidates]
    tables = {each: [each.cells(record) for record in each.records(head)] or [[]] for each in candidates}
    fitness = {each: _fitness(records, declared, has_header) for each, records in tables.items()}
    dialect = max(fitness, key=fitness.__getitem__)
    fits_schema, is_even, _ = fitness[dialect]
    if (
        is_even
        and not fits_schema
        and len(rivals := [each for each in fitness if fitness[each] == fitness[dialect]]) > 1
    ):
        both = " and ".join(repr(each.separator) for each in rivals)
        raise StorageError(f"{source.label}: {both} split its lines equally well; set the option sep")
    if has_header and not declared:
        _check_header(source, tables[dialect])
    width = len(declared if declared and not has_header else tables[dialect][0])
    dialect = replace(dialect, has_one_column=width == 1)
    return Layout(
        dialect, skipped_lines(source), hint[0] if hint else None, has_header, next(dialect.records(head), None)
    )


def _declared_dialect(source: Source) -> Dialect:
    quote = source.option("quote")
    quote = '"' if quote is None else quote or "\0"
    dialect = Dialect(
        separator=(source.option("sep", "delimiter") or ",").replace("\\t", "\t"),
        quote=quote,
        escape=source.option("escape") or quote,
        comment=source.option("comment") or "",
        trims_left=(source.option("ignoreLeadingWhiteSpace") or "").lower() == "true",
        trims_right=(source.option("ignoreTrailingWhiteSpace") or "").lower() == "true",
        null_value=source.option("nullValue") or "",
        empty_value=source.option("emptyValue"),
    )
    if len(dialect.quote) != 1 or len(dialect.escape) != 1 or dialect.quote in dialect.separator:
        raise SuiteError(f"{source.label}: the options quote and escape are one character each, and not the separator")
    return dialect


def _fitness(records: Sequence[Sequence[str]], declared: Sequence[str], has_header: bool) -> tuple[bool, bool, int]:
    """How well a separator splits the first records: into the schema's columns, then evenly, then often."""
    width, times = Counter(map(len, records)).most_common(1)[0]
    if has_header:
        fits_schema = {name.lower() for name in declared} <= {cell.lower() for cell in _names(records[0])}
    else:
        fits_schema = width == len(declared)
    if declared and fits_schema and len(records[0]) == 1:
        # The whole header is the schema's one column, whatever its cells hold.
        return True, False, 0
    return bool(declared) and fits_schema, width == len(records[0]) > 1, times * (width > 1)


def _names(header: Sequence[str]) -> list[str]:
    return [cell.lstrip(BYTE_ORDER_MARK) for cell in header]


def _filled_width(record: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(record) if cell), default=0)


def _check_header(source: Source, records: Sequence[Sequence[str]]) -> None:
    width = _filled_width(records[0])
    wider = sum(_filled_width(record) > width for record in records[1:])
    if 2 * wider > len(records) - 1 and (width == 1 or wider > 1):
        problem = f"the first line has {values.counted(width, 'name')}, and most lines have more fields"
        raise StorageError(f"{source.label}: {problem}; {_SKIP_HINT}, or else set sep")
    is_data = any(values.point(cell) is not None or _NO_NAME.fullmatch(cell) for cell in records[0] if len(cell) < 300)
    if source.option("header") is None and is_data:
        problem = "the first line holds a number, a date or an address, so it may be data and not a header"
        raise StorageError(f"{source.label}: {problem}; set the option header to true or false; {_SKIP_HINT}")


def column_names(header: Sequence[str], declared: Sequence[str], file: str) -> list[str | None]:
    """Each field's name, in the schema's spelling where it has one. The nameless ones at the end are None.

    A first line that is no header is data, so no error quotes any of it.
    """
    spelling = {name.lower(): name for name in declared}
    cells = _names(header)[: _filled_width(header)]
    named = [spelling.get(cell.lower(), cell or f"_c{index}") for index, cell in enumerate(cells)]
    hint = f"; {_SKIP_HINT}; if there is no header, set header to false; or else set sep"
    if not named:
        raise StorageError(f"{file}: the header has no names{hint}")
    present = set(named)
    if missing := [name for name in declared if name not in present]:
        hint = hint if len(missing) == len(declared) else ""
        raise StorageError(f"{file}: the header lacks {shown(missing)}, which the schema has{hint}")
    places: dict[str, int] = {}
    for place, name in enumerate(named, 1):
        if (first := places.setdefault(name.lower(), place)) != place:
            raise StorageError(f"{file}: the header's columns {first} and {place} have the same name; rename one")
    return [*named, *[None] * (len(header) - len(named))]

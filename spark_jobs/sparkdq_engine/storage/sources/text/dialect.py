"""A CSV file's dialect and header, from the options and its first lines. What is ambiguous is refused."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.suite import Source

_SEPARATORS = (",", ";", "\t", "|")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*')
_SKIP_HINT = "if lines stand above the header, set the option skip_rows to their number"


def _literal(text: str) -> str:
    """Text as a Java pattern, in a character class too."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quote: str = '"'
    escape: str = '"'
    comment: str = ""
    #: Whether a space follows each separator, as when people type the file.
    padded: bool = False
    has_header: bool = True
    skipped: int = 0

    def cells(self, lines: Sequence[str]) -> list[list[str]]:
        """The records that are not blank."""
        # Python's reader takes one character.
        separator = self.separator if len(self.separator) == 1 else "\x1f"
        text = (
            line.replace(self.separator, separator)[:130_000] + "\n" for line in lines if not self._is_comment(line)
        )
        escape = None if self.escape == self.quote else self.escape
        reader = csv.reader(text, delimiter=separator, quotechar=self.quote, escapechar=escape, skipinitialspace=True)
        try:
            return [[cell.strip().lstrip("\ufeff") for cell in record] for record in reader if "".join(record).strip()]
        except csv.Error:
            return self.cells(lines[: len(lines) // 2])  # A quote that is never closed; the full read reports it.

    def _is_comment(self, line: str) -> bool:
        return bool(self.comment) and line.startswith(self.comment)

    @property
    def parser_options(self) -> dict[str, str]:
        padding = {"ignoreLeadingWhiteSpace": "true"} if self.padded else {}
        return {"sep": self.separator.replace("\\", "\\\\"), "quote": self.quote, "escape": self.escape, **padding}

    @property
    def _inside(self) -> str:
        quote, escape = _literal(self.quote), _literal(self.escape)
        escaped = f"|{escape}(?s:.|\\z)" if escape != quote else ""
        return f"(?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+"

    @property
    def _rest(self) -> str:
        separator = _literal(self.separator)
        return f"[^{separator}]*+" if len(self.separator) == 1 else f"(?s:(?!{separator}).)*+"

    @property
    def _opening(self) -> str:
        return " *+" * self.padded + _literal(self.quote)

    def _test(self, value: str, pattern: str, otherwise: bool) -> str:
        return f"IF(contains({value}, {sql.text(self.quote)}), {sql.matches(value, pattern)}, {str(otherwise).lower()})"

    def ends_in_quotes(self, line: str, *, starts_in_quotes: bool) -> str:
        closed = f"{self._inside}{_literal(self.quote)}{self._rest}"
        field = f"(?:{self._opening}{closed}|(?!{self._opening}){self._rest})"
        opens = f"(?:{field}{_literal(self.separator)})*+{self._opening}{self._inside}"
        pattern = f"{self._inside}|{closed}{_literal(self.separator)}{opens}" if starts_in_quotes else opens
        return self._test(line, pattern, starts_in_quotes)

    def is_well_quoted(self, record: str) -> str:
        field = f"(?:{self._opening}{self._inside}{_literal(self.quote)} *+|(?!{self._opening}){self._rest})"
        return self._test(record, f"{field}(?:{_literal(self.separator)}{field})*+", True)

    def is_blank(self, record: str) -> str:
        quote = _literal(self.quote)
        empty = sql.matches(record, f"(?:[\\s{_literal(self.separator)}]++|{quote}{quote}(?!{quote}))*+")
        # This is how a file of one column spells a null.
        is_lone_cell = f"{record} = {sql.text(2 * self.quote)}"
        return sql.any_of([f"({empty} AND NOT {is_lone_cell})", self.is_comment(record)])

    def is_comment(self, line: str) -> str:
        return f"startswith({line}, {sql.text(self.comment)})" if self.comment else "false"


def declared_dialect(source: Source) -> Dialect:
    quote = source.option("quote")
    quote = '"' if quote is None else quote or "\0"
    dialect = Dialect(
        separator=(source.option("sep", "delimiter") or ",").replace("\\t", "\t"),
        quote=quote,
        escape=source.option("escape") or quote,
        comment=source.option("comment") or "",
        padded=(source.option("ignoreLeadingWhiteSpace") or "").lower() == "true",
        has_header=(source.option("header") or "true").lower() != "false",
        skipped=int(source.option("skip_rows", "skipRows") or 0),
    )
    if len(dialect.quote) != 1 or len(dialect.escape) != 1 or dialect.quote in dialect.separator:
        raise SuiteError(f"{source.label}: the options quote and escape are one character each, and not the separator")
    return dialect


def settled_dialect(source: Source, head: Sequence[str], declared: Sequence[str]) -> Dialect:
    """Fills in what the options leave open.

    :param declared: the schema's column names.
    """
    dialect = declared_dialect(source)
    if hint := _EXCEL_HINT.fullmatch(head[0]):
        dialect, head = replace(dialect, separator=hint[1], skipped=dialect.skipped + 1), head[1:]
    elif not source.option("sep", "delimiter"):
        candidates = [replace(dialect, separator=separator) for separator in _SEPARATORS]
        dialect = max(candidates, key=lambda candidate: _fitness(candidate, head, declared))
    first = next((line for line in head if dialect.cells([line])), "")
    if dialect.has_header and 0 < first.count(dialect.separator) == first.count(dialect.separator + " "):
        dialect = replace(dialect, padded=True)
    if dialect.has_header and not declared and (records := dialect.cells(head)):
        _check_first_record(source, records)
    return dialect


def _fitness(dialect: Dialect, head: Sequence[str], declared: Sequence[str]) -> tuple[bool, bool, int]:
    records = dialect.cells(head) or [[]]
    width, times = Counter(map(len, records)).most_common(1)[0]
    names_fit = bool(declared) and {name.lower() for name in declared} <= {cell.lower() for cell in records[0]}
    if declared and not dialect.has_header:
        names_fit = width == len(declared)
    return names_fit, width == len(records[0]) > 1, times * (width > 1)


def _filled_width(record: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(record) if cell), default=0)


def _check_first_record(source: Source, records: Sequence[Sequence[str]]) -> None:
    width = _filled_width(records[0])
    wider = sum(_filled_width(record) > width for record in records[1:])
    if 2 * wider > len(records) - 1 and (width == 1 or wider > 1):
        problem = f"the first line has {values.counted(width, 'name')}, and most lines have more fields"
        raise StorageError(f"{source.label}: {problem}; {_SKIP_HINT}, or else set sep")
    if source.option("header") is None and any(values.point(cell) is not None for cell in records[0]):
        problem = "the first line holds a number or date, so it may be data and not a header"
        raise StorageError(f"{source.label}: {problem}; set the option header to true or false; {_SKIP_HINT}")


def column_names(header: Sequence[str], declared: Sequence[str], file: str) -> list[str | None]:
    """Each field's name, in the schema's spelling where it has one. The nameless ones at the end are None."""
    spelling = {name.lower(): name for name in declared}
    named = [
        spelling.get(cell.lower(), cell or f"_c{index}") for index, cell in enumerate(header[: _filled_width(header)])
    ]
    # A first line that is no header is data, so none of it is quoted here.
    if missing := [name for name in declared if name not in named]:
        hint = f"; {_SKIP_HINT}; if there is no header, set header to false; or else set sep" * (
            len(missing) == len(declared)
        )
        raise StorageError(f"{file}: the header lacks {shown(missing)}, which the schema has{hint}")
    lowered = [name.lower() for name in named]
    if len(set(lowered)) < len(lowered):
        first, second = next(
            (lowered.index(name), index) for index, name in enumerate(lowered) if lowered.index(name) < index
        )
        raise StorageError(f"{file}: the header's columns {first + 1} and {second + 1} have the same name; rename one")
    return [*named, *[None] * (len(header) - len(named))]

"""The one grammar of CSV. Python applies it to a file's first lines, and Spark to all of them.

A field that starts with a quote runs to the closing one, and in any other a quote is a plain character. No text
matches a pattern here in two ways, so possessive quantifiers change no answer: they only keep Java's matcher from
overflowing its stack. Only a separator of several characters needs a lookahead.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from sparkdq_engine.checks import sql

_ANY = r"[\s\S]"
_SPACES = " \t"


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quote: str = '"'
    escape: str = '"'
    comment: str = ""
    #: How many spaces follow each separator, as when people type the file.
    padding: int = 0
    trims_left: bool = False
    trims_right: bool = False
    #: The text of a null, besides an empty cell.
    null_value: str = ""
    #: What a quoted empty cell stands for, if not for null.
    empty_value: str | None = None
    #: With one column, a line of spaces is a value, and an empty line is an empty row.
    has_one_column: bool = False

    @cached_property
    def _python(self) -> _Patterns:
        return _Patterns(self, possessive="")

    @cached_property
    def _spark(self) -> _Patterns:
        return _Patterns(self, possessive="+")

    # In Python.

    def records(self, lines: Iterable[str]) -> Iterator[str]:
        """Joins the lines that a quoted newline split, and leaves out blank lines and comments."""
        patterns, open_record = self._python, list[str]()
        for line in lines:
            if not open_record and (self._is_comment(line) or re.fullmatch(patterns.blank, line)):
                continue
            ends_in_quotes = patterns.stays_open if open_record else patterns.opens
            is_open = re.fullmatch(ends_in_quotes, line) if self.quote in line else open_record
            open_record = [*open_record, line]
            if not is_open:
                yield "\n".join(open_record)
                open_record = []

    def cells(self, record: str) -> list[str]:
        """A record's cells without the spaces around them, as a header's names are read."""
        if self.quote not in record:
            return [cell.strip() for cell in record.split(self.separator)]
        return [self._unquoted(field).strip() for field in re.findall(self._python.next_field, self._lead_in + record)]

    def padded_like(self, header: str) -> Dialect:
        """With the spaces that follow every separator of the header."""
        bare = replace(self, padding=0, trims_left=True)
        fields = re.findall(bare._python.next_field, bare._lead_in + header)[1:]
        spaces = (len(field) - len(field.lstrip(" ")) for field in fields if field.strip())
        return replace(self, padding=min(spaces, default=0))

    def _unquoted(self, field: str) -> str:
        found = re.fullmatch(self._python.well_quoted_field, field)
        if not found:
            return field
        inside = field.strip(_SPACES)[1:-1]
        return re.sub(self._python.escaped, lambda pair: pair[0][1], inside)

    def _is_comment(self, line: str) -> bool:
        return bool(self.comment) and line.startswith(self.comment)

    @property
    def _lead_in(self) -> str:
        """Put before a record, so that every field follows a separator."""
        return self.separator + " " * self.padding

    # In SQL.

    def ends_in_quotes(self, line: str, *, starts_in_quotes: bool) -> str:
        if starts_in_quotes:
            return f"IF({self._has_quote(line)}, {sql.matches(line, self._spark.stays_open)}, true)"
        return sql.all_of([self._has_quote(line), f"NOT {self._comments(line)}", sql.matches(line, self._spark.opens)])

    def is_badly_quoted(self, record: str) -> str:
        return f"({self._has_quote(record)} AND NOT {sql.matches(record, self._spark.well_quoted_record)})"

    def is_no_record(self, line: str) -> str:
        return sql.any_of([self._is_blank(line), self._comments(line)])

    def is_empty_row(self, line: str) -> str:
        """A blank line that a spreadsheet would show as a row."""
        has_cells = "true" if self.has_one_column else f"contains({line}, {sql.text(self.separator)})"
        return sql.all_of([self._is_blank(line), has_cells])

    def split(self, record: str, *, plain: bool = False) -> str:
        """An array of a record's cells. Unless ``plain``, only a record with a quote goes through the full grammar."""
        pattern = sql.text(self._spark.next_field)
        fields = f"regexp_extract_all(concat({sql.text(self._lead_in)}, {record}), {pattern}, 1)"
        in_full = f"transform({fields}, field -> {self._cell('field')})"
        by_split = f"transform(split({record}, {sql.text(self._spark.between)}), field -> {self._bare_cell('field')})"
        return in_full if plain else f"IF({self._has_quote(record)}, {in_full}, {by_split})"

    def _cell(self, field: str) -> str:
        # Trimming plain spaces is much quicker than trimming a list of characters.
        trimmed = f"btrim({field}, {sql.text(_SPACES)})" if self.trims_left else f"trim({field})"
        quote = sql.text(self.quote)
        inside = f"substring({trimmed}, 2, length({trimmed}) - 2)"
        if self.escape == self.quote:
            text = f"replace({inside}, {sql.text(2 * self.quote)}, {quote})"
        else:
            text = f"regexp_replace({inside}, {sql.text(self._spark.escaped)}, {sql.text('$1$2')})"
        empty = "NULL" if self.empty_value is None else sql.text(self.empty_value)
        quoted = (
            f"IF({trimmed} = {sql.text(2 * self.quote)}, {empty}, {self._or_null(text) if self.null_value else text})"
        )
        starts = f"startswith({trimmed if self._spark.spaces else field}, {quote})"
        return f"IF({starts} AND endswith({trimmed}, {quote}), {quoted}, {self._bare_cell(field)})"

    def _bare_cell(self, field: str) -> str:
        for side in ["LEADING"] * self.trims_left + ["TRAILING"] * self.trims_right:
            field = f"TRIM({side} {sql.text(_SPACES)} FROM {field})"
        return self._or_null(field)

    def _or_null(self, cell: str) -> str:
        spellings = dict.fromkeys(["", self.null_value])
        return f"IF({sql.any_of(f'{cell} = {sql.text(each)}' for each in spellings)}, NULL, {cell})"

    def _has_quote(self, line: str) -> str:
        return f"contains({line}, {sql.text(self.quote)})"

    def _comments(self, line: str) -> str:
        return f"startswith({line}, {sql.text(self.comment)})" if self.comment else "false"

    def _is_blank(self, line: str) -> str:
        # The first character rules out most lines, which spares them the pattern.
        may_be = f"({line} < '!' OR startswith({line}, {sql.text(self.separator)}))"
        return f"({may_be} AND {sql.matches(line, self._spark.blank)})"


class _Patterns:
    def __init__(self, dialect: Dialect, possessive: str) -> None:
        separator, quote, escape = map(re.escape, (dialect.separator, dialect.quote, dialect.escape))
        many, maybe = f"*{possessive}", f"?{possessive}"

        def run_of(character: str) -> str:
            """An atomic group means the same as a possessive quantifier, and Java runs it faster on a class."""
            return f"(?>{character}*)" if possessive and character.startswith("[") else f"{character}{many}"

        def other_than(characters: str) -> str:
            """One character, which starts no separator either."""
            if len(dialect.separator) == 1:
                return f"[^{separator}{characters}]"
            return f"(?:(?!{separator}){f'[^{characters}]' if characters else _ANY})"

        allowed = _SPACES if dialect.trims_left else " " * bool(dialect.padding)
        #: What may stand before an opening quote.
        self.spaces = "".join(space for space in allowed if space != dialect.separator[0])
        lead = f"[{self.spaces}]{many}" if self.spaces else ""
        trail = "" if dialect.separator[0] == " " else f" {many}"
        plain = run_of(f"[^{quote}]" if escape == quote else f"[^{quote}{escape}]")
        pair = f"{quote}{quote}" if escape == quote else f"{quote}{quote}|{escape}{_ANY}"
        inside = f"{plain}(?:(?:{pair}){plain}){many}"
        unclosed = inside if escape == quote else f"{inside}{escape}?"
        closed = f"{inside}{quote}(?:{other_than(quote)}{run_of(other_than(''))}){maybe}"
        bare = f"(?:{other_than(quote + self.spaces)}{run_of(other_than(''))}){maybe}"
        field = f"{lead}(?:{quote}{closed}|{bare})"
        well_formed = f"{lead}(?:{quote}{inside}{quote}{trail}|{bare})"

        self.between = separator + (f" {{0,{dialect.padding}}}" if dialect.padding else "")
        self.next_field = f"{self.between}({field})"
        self.escaped = f"{quote}({quote})|{escape}([{quote}{escape}])"
        #: A line that starts outside quotes and ends inside; one that starts and ends inside.
        self.opens = f"(?:{field}{separator}){many}{lead}{quote}{unclosed}"
        self.stays_open = f"{unclosed}|{closed}{separator}{self.opens}"
        self.well_quoted_field = f"{lead}{quote}{inside}{quote}{trail}"
        self.well_quoted_record = f"{well_formed}(?:{separator}{well_formed}){many}"
        self.blank = f"(?:{separator}{lead}){many}" + ("" if dialect.has_one_column else f"|[{_SPACES}]{many}")

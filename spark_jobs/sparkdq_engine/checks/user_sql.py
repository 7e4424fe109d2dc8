"""SQL that users wrote: what is accepted, and how it is handed to Spark."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from sparkdq_engine.checks import sql as spark_sql
from sparkdq_engine.checks.sql_lexer import Token, tokens
from sparkdq_engine.checks.values import Filled

PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
UNSAFE_VARIABLE = "outside quotes a variable must be a number or a dotted name; write '{{ name }}' for text or a date"

_QUERY_START = re.compile(r"[\s(]*(?:SELECT|VALUES|FROM|TABLE)\b", re.IGNORECASE)
#: One common table expression, once all that stands in brackets is gone.
_NAMED_QUERY = r"(?:\w+|`_*`)\s*(?:\(\s*\)\s*)?(?:MAX\s+RECURSION\s+LEVEL\s+\d+\s*)?(?:AS\s*)?\(\s*\)\s*"
_WITH = re.compile(rf"\s*WITH\b\s*(?:RECURSIVE\b\s*)?{_NAMED_QUERY}(?:,\s*{_NAMED_QUERY})*(?=\S)", re.IGNORECASE)
#: These can follow a query's first words, as in ``FROM t INSERT INTO u SELECT *``.
_INSERT = re.compile(r"(?<![\w.])INSERT\s+(?:INTO|OVERWRITE|WITH\s+SCHEMA)\b", re.IGNORECASE)
_NAME_PART = r"(?:\w+|`_*`)"
_DOTTED_NAME = re.compile(rf"(?P<field>\.\s*)?{_NAME_PART}(?:\s*\.\s*{_NAME_PART})*")
_PATTERN_LITERAL = r"\s*(?P<pattern>(?:'_*'\s*)+)"
_REGEX_OPERATOR = re.compile(
    rf"(?<!\s)\s*(?:\bNOT\s+|!\s*)?\b(?:RLIKE|REGEXP)\b(?:\s*\()*{_PATTERN_LITERAL}", re.IGNORECASE
)
_REGEX_FUNCTION = re.compile(r"(?<![\w.])(?:rlike|regexp|regexp_\w+|split)\s*\(", re.IGNORECASE)
#: Words that are no function's name, though a bracket may follow them.
_BEFORE_A_BRACKET = re.compile(
    r"(?i)(?:AND|OR|NOT|WHERE|CASE|WHEN|THEN|ELSE|SELECT|DISTINCT|ALL|ON|HAVING|BY|QUALIFY)(?=\s*\()"
)


def outline_of(sql: str) -> str:
    """The code alone, with each character in its place: comments are blank, and quoted text is underscores."""

    def blanked(token: Token) -> str:
        if token.type in ("code", "comment"):
            return token.text if token.type == "code" else " " * len(token.text)
        quote = "`" if token.type == "name" else "'"
        return quote + "_" * (len(token.text) - 2) + quote

    return "".join(map(blanked, tokens(sql)))


def _without_nested(outline: str) -> str:
    """The outline with blanks for all that stands in brackets."""
    kept, depth = [], 0
    for piece in re.split(r"([()\[\]])", outline):
        depth -= piece in (")", "]")
        kept.append(piece if depth <= 0 else " " * len(piece))
        depth += piece in ("(", "[")
    return "".join(kept)


def _is_closed(sql: str) -> bool:
    """Whether its quotes, comments and brackets all end within it, and it is a single statement."""
    code = [token.text for token in tokens(f"{sql} \n)") if token.type == "code"]
    depth = 1
    for bracket in re.findall(r"[()]", "".join(code)[:-1]):
        depth += 1 if bracket == "(" else -1
        if depth == 0:
            return False
    return depth == 1 and code[-1].endswith(")") and not re.search("[;$'\"`]", "".join(code))


def _without_semicolons(sql: str) -> str:
    outline = outline_of(sql)
    end = len(outline.rstrip("; \t\r\n"))
    return sql[:end] + "".join(ours for ours, code in zip(sql[end:], outline[end:], strict=True) if code != ";")


def is_sql_query_safe(query: str) -> bool:
    """Whether the text is one query that only reads. Spark enforces this too, by running it as a subquery."""
    query = _without_semicolons(query)
    outline = outline_of(query)
    # Only a query can stand in brackets, but after WITH any statement can follow.
    body = outline[named.end() :] if (named := _WITH.match(_without_nested(outline))) else outline
    reads = _QUERY_START.match(body) or re.match(r"(?i)\s*\([\s(]*WITH\b", body)
    return bool(reads) and _is_closed(query) and not _INSERT.search(outline)


def as_sql(value: str) -> str:
    """The text to hand to Spark: variables escaped, no closing semicolon, and no ``${x}`` left for it to expand."""
    sql = value.sql if isinstance(value, Filled) else value
    if sql is None:
        raise ValueError(UNSAFE_VARIABLE)
    return _unexpandable(_without_semicolons(sql)).strip()


def _unexpandable(sql: str) -> str:
    """Spark replaces ``${x}`` before it parses, even in quotes, with a setting, a secret or nothing."""
    if "${" not in sql:
        return sql
    outline = outline_of(sql)
    if "${" in outline:
        raise ValueError("${...} is not expanded here; for a variable, write {{ name }}")
    for name in reversed(list(_DOTTED_NAME.finditer(outline))):
        if "`" in name[0] and "${" in sql[name.start() : name.end()]:
            spans = (part.span() for part in re.compile(_NAME_PART).finditer(outline, *name.span()))
            path = [spark_sql.name_parts(sql[start:end])[0] for start, end in spans]
            fields = "".join(spark_sql.field("", part) for part in path)
            sql = sql[: name.start()] + (fields if name["field"] else f" {spark_sql.column(*path)}") + sql[name.end() :]

    def split(token: Token) -> str:
        # Spark joins adjacent literals afterwards.
        opening = token.text[: 2 if token.type == "raw" else 1]
        return token.text.replace("${", "$ {" if token.type == "comment" else f"${opening[-1:]} {opening}{{")

    return "".join(map(split, tokens(sql)))


def expression(value: str) -> str:
    sql = as_sql(value)
    if not _is_closed(sql) or not outline_of(sql).strip():
        raise ValueError("expected one SQL expression, with its brackets and quotes closed")
    return sql


def query(value: str) -> str:
    sql = as_sql(value)
    if not is_sql_query_safe(sql):
        raise ValueError("expected one read-only SELECT query, with its brackets and quotes closed")
    return sql


def subquery(sql: str) -> str:
    """As a subquery, a statement cannot write."""
    return f"SELECT * FROM (\n{guarded(sql)} \n)"


def guarded(sql: str) -> str:
    """The same SQL, but for a cell that could overflow the stack in one of its regexes: that raises an error.

    It sees the patterns that are written as literals. Messages should show the SQL without this.
    """
    outline, edits = outline_of(sql), []
    for start, end, literal in _regex_uses(outline):
        value = "".join(" " if token.type == "comment" else token.text for token in tokens(sql[start:end]))
        tests = (spark_sql.may_overflow(value, pattern) for pattern in _readings(sql[slice(*literal)]))
        if (test := spark_sql.any_of(dict.fromkeys(tests))) != "false":
            edits += [(start, f" IF({test}, {spark_sql.OVERFLOW_ERROR}, "), (end, ")")]
    for position, text in sorted(edits, reverse=True):
        sql = sql[:position] + text + sql[position:]
    return sql


def _regex_uses(outline: str) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """For each regex, where the text that it is matched against starts and ends, and where its literal is."""
    for operator in _REGEX_OPERATOR.finditer(outline):
        if (start := _operand_start(outline[: operator.start()])) is not None:
            yield start, operator.start(), operator.span("pattern")
    for call in _REGEX_FUNCTION.finditer(outline):
        arguments = _without_nested(outline[call.end() :])
        if found := re.match(rf"(?P<text>(?!\s*\w+\s*=>)(?:[^,()]|\(\s*\))+),{_PATTERN_LITERAL}[,)]", arguments):
            offset = call.end()
            yield offset, offset + found.end("text"), (offset + found.start("pattern"), offset + found.end("pattern"))


def _operand_start(outline: str) -> int | None:
    """Where the name, call or bracket that ends the text starts. None when it may not be a whole expression."""
    flat = _without_nested(outline[::-1].translate(str.maketrans("()[]", ")(][")))
    if not (backwards := re.match(r"(?:\[\s*\]|\(\s*\)(?:\s*\w+)?|[\w`.:])+", flat)):
        return None
    start = len(outline) - backwards.end()
    if keyword := _BEFORE_A_BRACKET.match(outline, start):
        return keyword.end()
    is_part = re.match(r"(?i)[:.]|END$|(?:OVER|FILTER|GROUP)\s*\(", outline[start:])
    follows = re.search(r"(?i)(?:[:.]|\bCOLLATE|\bOVER)$", outline[:start].rstrip()[-8:])
    return None if is_part or follows else start


def _readings(literals: str) -> list[str]:
    """The pattern that these literals spell, without and with ``spark.sql.parser.escapedStringLiterals``."""

    def unescaped(token: Token) -> str:
        if token.type == "raw":
            return token.text[2:-1]
        controls = {"n": "\n", "r": "\r", "t": "\t"}
        return re.sub(r"(?s)\\(.)", lambda found: controls.get(found[1], found[1]), token.text[1:-1])

    strings = [token for token in tokens(literals) if token.type in ("string", "raw")]
    return ["".join(map(unescaped, strings)), "".join(token.text.lstrip("rR")[1:-1] for token in strings)]


def view_names(sql: str) -> list[str]:
    return PLACEHOLDER.findall(outline_of(sql))


def with_views(sql: str, views: Mapping[str, str]) -> str:
    """Puts each view's real name in the place of its ``{{ name }}``."""
    return "".join(
        PLACEHOLDER.sub(lambda found: views[found[1]], token.text) if token.type == "code" else token.text
        for token in tokens(sql)
    )

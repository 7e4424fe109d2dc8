"""SQL that users wrote: just enough lexing to tell code from strings and comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from sparkdq_engine.checks.values import Filled

Part = Literal["code", "comment", "string", "raw", "name"]

_TOKEN = re.compile(
    r"""(?P<comment>--(?:\\\n|[^\r\n])*|/\*)
      | (?P<raw>(?<!\w)[rR](?:'[^']*'|"[^"]*"))
      | (?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | (?P<name>`[^`]*`)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_READS = "SELECT|WITH|VALUES|FROM|TABLE"
_WRITES = re.compile(
    r"\bINSERT\s+(INTO|OVERWRITE)\b|\bMERGE\s+INTO\b|\)\s*UPDATE\s+[\w.]+\s+SET\b"
    r"|^\s*WITH\b(?:(?!\bSELECT\b).)*\)\s*DELETE\s+FROM\b",
    re.IGNORECASE | re.DOTALL,
)
PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
UNSAFE_VARIABLE = "outside quotes a variable must be a number or a dotted name; write '{{ name }}' for text or a date"


def parts(sql: str) -> Iterator[tuple[Part, str]]:
    position = 0
    while found := _TOKEN.search(sql, position):
        yield "code", sql[position : found.start()]
        position = _comment_end(sql, found.start()) if found[0] == "/*" else found.end()
        kind: Part = next(kind for kind in ("comment", "raw", "string", "name") if found[kind])
        yield kind, sql[found.start() : position]
    yield "code", sql[position:]


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)


def _code(sql: str) -> str:
    return "".join(piece if kind == "code" else " " if kind == "comment" else " x " for kind, piece in parts(sql))


def _outermost(code: str) -> str:
    """The code without what stands in brackets."""
    kept, depth = [], 0
    for piece in re.split(r"([()])", code):
        depth -= piece == ")"
        if depth <= 0:
            kept.append(piece)
        depth += piece == "("
    return "".join(kept)


def is_sql_query_safe(query: str) -> bool:
    """Whether the text is one query that only reads. Spark enforces this too, by running it as a subquery."""
    code = _code(query).strip().rstrip("; \t\r\n")
    reads = re.match(rf"[\s(]*({_READS})\b", code, re.IGNORECASE)
    return bool(reads) and ";" not in code and not _WRITES.search(_outermost(code))


def as_sql(value: str) -> str:
    """The text to hand to Spark: variables escaped, no closing semicolon, and ``${x}`` in strings left as it is."""
    sql = value.sql if isinstance(value, Filled) else value
    if sql is None:
        raise ValueError(UNSAFE_VARIABLE)
    pieces = [piece.replace("${", r"$\{") if kind == "string" else piece for kind, piece in parts(sql)]
    for index, (kind, piece) in reversed(list(enumerate(parts(sql)))):
        if kind == "code":
            pieces[index] = re.sub(r";(?=[;\s]*$)", "", piece)
        if kind != "comment" and pieces[index].strip():
            break
    return "".join(pieces).strip()


def expression(value: str) -> str:
    sql = as_sql(value)
    code = _code(sql)
    depth = 0
    for bracket in re.findall(r"[()]", code):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            break
    if depth or ";" in code or re.search("['\"`]", code) or not code.strip():
        raise ValueError("expected one SQL expression, with its brackets and quotes closed")
    return sql


def query(value: str) -> str:
    sql = as_sql(value)
    if not is_sql_query_safe(sql):
        raise ValueError("expected one read-only SELECT query")
    return sql


def subquery(sql: str) -> str:
    """As a subquery, a statement cannot write."""
    return f"SELECT * FROM (\n{sql}\n)"


def view_names(sql: str) -> list[str]:
    return PLACEHOLDER.findall(_code(sql))


def with_views(sql: str, views: Mapping[str, str]) -> str:
    """Puts each view's real name in the place of its ``{{ name }}``."""
    return "".join(
        PLACEHOLDER.sub(lambda found: views[found[1]], piece) if kind == "code" else piece for kind, piece in parts(sql)
    )

"""Splits SQL into code, comments and quoted text, as Spark does and as other databases do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from sparkdq_engine.databases import Quoting

#: Nothing is escaped in a ``raw`` string. A ``name`` is in backticks.
TokenType = Literal["code", "comment", "string", "raw", "name"]


class Token(NamedTuple):
    type: TokenType
    text: str


_ESCAPING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_STANDARD = r"""'[^']*'|"[^"]*\""""
# /*+ starts a hint, which is code. */ is the end of one wherever it stands, so */* starts no comment.
_SPARK = re.compile(
    rf"""(?P<comment>--(?:\\\n|[^\r\n])*|(?<!\*)/\*(?!\+))
       | (?P<raw>(?<!\w)[rR](?:{_STANDARD}))
       | (?P<string>{_ESCAPING})
       | (?P<name>(?:`[^`]*`)+)""",
    re.VERBOSE | re.DOTALL,
)


@cache
def _pattern(quoting: Quoting) -> re.Pattern[str]:
    escape_strings = r"(?<=(?<!\w)[eE])'(?:[^'\\]|\\.|'')*'|" if quoting.escape_strings else ""
    return re.compile(
        rf"(?P<comment>(?:{quoting.line_comment})[^\r\n]*|/\*)|(?P<raw>{quoting.verbatim})"
        rf"|(?P<string>{escape_strings}{_ESCAPING if quoting.backslash_escapes else _STANDARD})",
        re.DOTALL,
    )


def tokens(sql: str, quoting: Quoting | None = None) -> Iterator[Token]:
    """Code and the other types in turn, so that they join to the text. A quote that is not closed is code.

    :param quoting: another database's; by default, Spark's.
    """
    pattern = _pattern(quoting) if quoting else _SPARK
    opening = r"/\*(?!\+)" if quoting is None else r"/\*" if quoting.nested_comments else "(?!)"
    position = 0
    while found := pattern.search(sql, position):
        yield Token("code", sql[position : found.start()])
        position = _comment_end(sql, found.end(), opening) if found[0] == "/*" else found.end()
        token_type: TokenType = next(each for each in ("comment", "raw", "string", "name") if found[each])
        yield Token(token_type, sql[found.start() : position])
    yield Token("code", sql[position:])


def _comment_end(sql: str, start: int, opening: str) -> int:
    depth = 1
    for edge in re.compile(rf"{opening}|\*/").finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)

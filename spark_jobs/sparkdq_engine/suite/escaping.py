"""Puts the values of variables into SQL, Spark's or a database's, so that each stays a value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from sparkdq_engine.checks import values
from sparkdq_engine.checks.sql_lexer import Token, tokens
from sparkdq_engine.checks.user_sql import PLACEHOLDER, UNSAFE_VARIABLE
from sparkdq_engine.databases import Quoting

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*|\d\w*")
#: Words that look like names, but would change what a statement does.
_KEYWORDS = {"not", "null", "distinct", "all", "and", "or", "select", "from", "where", "union", "except", "intersect"}
_SPECIAL = re.compile(r"""[\\'"]""")
#: What could end a comment or some database's quoted text.
_ENDS_TEXT = re.compile(r"""['"`$\[\]{}*/\r\n]""")


def spellings(value: str) -> list[str]:
    """The ways in which this module may write a value."""
    return [*(_in_concat(value, quote) for quote in "'\""), *(value.replace(quote, quote * 2) for quote in "'\"")]


def _in_concat(value: str, quote: str) -> str:
    # No escape within a literal means the same under every setting of Spark's parser.
    return _SPECIAL.sub(lambda found: f"{quote}, chr({ord(found[0])}), {quote}", value)


def _as_code(value: str) -> str:
    if re.fullmatch(values.NUMBER, value):
        # After another minus, a bare one would start a comment.
        return f"({value})" if value[0] in "+-" else value
    if _DOTTED_NAME.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    raise ValueError(UNSAFE_VARIABLE)


def _is_escaped(text: str, position: int) -> bool:
    start = position
    while text.endswith("\\", 0, start):
        start -= 1
    return (position - start) % 2 == 1


def in_spark_sql(template: str, known: Mapping[str, str]) -> str:
    """Raises ``ValueError`` when a value cannot stand where it is put. Other names are left as they are."""

    def filled(token: Token) -> str:
        def value_of(found: re.Match[str]) -> str:
            if (value := known.get(found[1])) is None:
                return found[0]
            if token.type in ("code", "comment"):
                # The space keeps r from making the next string a raw one.
                return _as_code(value) + " " * (found.end() == len(token.text)) if token.type == "code" else " "
            if token.type == "string" and not _is_escaped(token.text, found.start()):
                return _in_concat(value, token.text[0])
            if token.type == "string" or re.search("['\"`]", value):
                raise ValueError(UNSAFE_VARIABLE)
            return value

        return PLACEHOLDER.sub(value_of, token.text)

    pieces = []
    # Adjacent literals are one literal, so concat() goes around them all.
    for _, group in groupby(tokens(template), lambda token: token.type in ("string", "raw") or not token.text.strip()):
        run = list(group)
        names = [name for token in run if token.type == "string" for name in PLACEHOLDER.findall(token.text)]
        text = "".join(map(filled, run))
        pieces.append(f"(concat({text}))" if any(_SPECIAL.search(known.get(name, "")) for name in names) else text)
    return "".join(pieces)


def in_database_sql(template: str, known: Mapping[str, str], quotings: Sequence[Quoting]) -> str:
    """Raises ``ValueError`` unless each value stays a value in every way that the database may read the text.

    ``'\\'`` is a whole string to PostgreSQL and the start of one to MySQL, so they disagree on all that follows.
    """
    readings = [list(tokens(template, quoting)) for quoting in quotings]
    # A database that would find a quote left open is not the one that this was written for.
    closed = [each for each in readings if not any(t.type == "code" and re.search("['\"]", t.text) for t in each)]

    def value_of(found: re.Match[str]) -> str:
        if (value := known.get(found[1])) is None:
            return found[0]
        places = [_token_at(reading, found.start()) for reading in closed or readings]
        return _for_all(value, places, after_backslash=_is_escaped(template, found.start()))

    return PLACEHOLDER.sub(value_of, template)


def _token_at(reading: list[Token], position: int) -> Token:
    for token in reading:
        if (position := position - len(token.text)) < 0:
            break
    return token


def _for_all(value: str, places: list[Token], *, after_backslash: bool) -> str:
    """One spelling of the value that is safe in each of the tokens that it may be part of."""
    types = {place.type for place in places}
    quotes = {place.text[0] for place in places if place.type == "string"}
    if types == {"comment"}:
        return " "
    if types <= {"code", "comment"}:
        return _as_code(value)
    if "code" in types:
        is_safe = re.fullmatch(r"\w[\w.]*", value) or (values.instant(value) and " " not in value)
        if is_safe and value.lower() not in _KEYWORDS:
            return value
    elif "\\" not in value and not (after_backslash and not value[:1].isalnum()):
        if types == {"string"} and len(quotes) == 1:
            return value.replace(quote := quotes.pop(), quote * 2)
        closers = {place.text[-2:-1] for place in places if place.type == "raw" and place.text.endswith("'")}
        if not _ENDS_TEXT.search(value) and not closers & set(value):
            return value
    raise ValueError(
        f"{UNSAFE_VARIABLE}, with no backslash in it. In other kinds of quotes it can hold only plain text"
    )

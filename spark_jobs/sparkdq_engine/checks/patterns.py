"""Respells a Java pattern so that it means the same and matches faster."""

from __future__ import annotations

import re
import string
from functools import lru_cache

_ESCAPE = r"\\[^A-Za-z0-9]|\\[dDsSwWtnrf]"
_CLASS = rf"\[(?!\^\])(?:{_ESCAPE}|[^\[\]\\&])+\]"
_PIECE = re.compile(rf"(?P<members>{_CLASS})|{_ESCAPE}|\\[AzZbB]|\(\?[:=!]|\((?!\?)|[^\\\[(]", re.DOTALL)
_MEMBER = re.compile(r"\\[dDsSwW]|(\\.|.)-(\\.|.)|\\.|.", re.DOTALL)


@lru_cache(maxsize=1024)
def faster(pattern: str) -> str:
    """Java tests listed characters with one table lookup, but ranges one after another. So ranges are listed.

    A pattern with anything that could change how a class is read (flags, quoting, nested classes) stays as it is.
    """
    pieces, position = [], 0
    while position < len(pattern):
        if not (piece := _PIECE.match(pattern, position)):
            return pattern
        pieces.append(_listed(piece[0]) if piece["members"] else piece[0])
        position = piece.end()
    return "".join(pieces)


def _listed(character_class: str) -> str:
    def spell(member: re.Match[str]) -> str:
        low, high = member.groups("")
        for run in (string.ascii_lowercase, string.ascii_uppercase, string.digits):
            if low and low in run and high in run and low <= high:
                return run[run.index(low) : run.index(high) + 1]
        return member[0]

    start = 2 if character_class[1] == "^" else 1
    members = character_class[start:-1]
    # Next to a listed range, a hyphen that was itself would start a new range.
    if any(member[0] == "-" for member in list(_MEMBER.finditer(members))[1:-1]) or members.startswith("-"):
        return character_class
    return f"{character_class[:start]}{_MEMBER.sub(spell, members)}]"

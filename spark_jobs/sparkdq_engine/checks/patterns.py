"""Java patterns: spellings that match the same and cost less, and how much stack a match can take.

Java's matcher calls itself once more for each repeat of a group such as ``(a|bc)*``. On a long cell that overflows
the stack, which Spark answers by ending the JVM.
"""

from __future__ import annotations

import math
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

#: About half of the calls that fit the default stack of 1 MB.
STACK_CALLS = 5000
#: A repeat that never takes more calls than this needs no watching.
_FEW_CALLS = 200
_TWO_UNITS = r"[\x{10000}-\x{10FFFF}]"

_ESCAPE = (
    r"\\(?:[pPxN]\{[^}]*\}|[pPc].|k<\w+>|u[dD][89abAB]\w\w\\u\w{4}|u\w{4}|x\w\w|0[0-3]?[0-7]{1,2}|[1-9]\d*|b\{g\}|.)"
)
_ATOM = re.compile(rf"{_ESCAPE}|[^\\(){{*+?]", re.DOTALL)
_IN_CLASS = re.compile(rf"\[\^?\]?|{_ESCAPE}|.", re.DOTALL)
_OPENING = re.compile(r"\((?:\?(?:<?[=!]|>|<\w+>|[a-wA-Z-]*:))?(?!\?)")
_FLAGS = re.compile(r"\(\?[a-wA-Z-]*\)")
_QUANTIFIER = re.compile(r"(?:[*+?]|\{(?P<low>\d+)(?P<comma>,)?(?P<high>\d+)?\})(?P<mode>[+?]?)")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_HAS_FLAGS = re.compile(r"\(\?[a-zA-Z-]")
_BACK_REFERENCE = re.compile(r"\\[1-9k]")
_NOT_ONE_CHARACTER = re.compile(r"[$^]|\\[AbBGzZRXk1-9]|\(")
_BEYOND_ASCII = re.compile(r"\A\.|\[\^|\\[DHSVWNpPux]|[^\x00-\x7f]")
_RANGE = r"[a-zA-Z0-9]-[a-zA-Z0-9]"
_MEMBER = rf"{_RANGE}|\\[^A-Za-z0-9]|\\[dDsSwWtnrf]|[^-\[\]\\&]"


@dataclass(frozen=True)
class _Group:
    opening: str
    branches: list[list[_Piece]]

    def __str__(self) -> str:
        return f"{self.opening}{_text(self.branches)})"

    @property
    def is_lookaround(self) -> bool:
        return self.opening[-1] in "=!"


@dataclass(frozen=True)
class _Piece:
    """A character, a class, an anchor or a group, with its quantifier."""

    atom: str | _Group
    quantifier: str = ""
    low: int = 1
    high: float = 1
    #: ``+`` for possessive, ``?`` for lazy.
    mode: str = ""

    def __str__(self) -> str:
        return f"{self.atom}{self.quantifier}{self.mode}"

    @property
    def is_one_character(self) -> bool:
        return isinstance(self.atom, str) and not _NOT_ONE_CHARACTER.match(self.atom)


def _text(branches: list[list[_Piece]]) -> str:
    return "|".join("".join(map(str, branch)) for branch in branches)


def _parse(pattern: str) -> _Group | None:
    """None for a pattern that is invalid, nested very deeply, or has comments (``(?x)``)."""
    pattern = _QUOTED.sub(lambda found: found[0] if found[1] is None else "".join(map(_literal, found[1])), pattern)
    open_groups, position = [_Group("(?:", [[]])], 0
    while position < len(pattern) and len(open_groups) < 100:
        group, character = open_groups[-1], pattern[position]
        pieces, end = group.branches[-1], position + 1
        if character == "|":
            group.branches.append([])
        elif character == ")" and len(open_groups) > 1:
            open_groups.pop()
            open_groups[-1].branches[-1].append(_Piece(group))
        elif found := _OPENING.match(pattern, position):
            open_groups.append(_Group(found[0], [[]]))
            end = found.end()
        elif (found := _QUANTIFIER.match(pattern, position)) and pieces and not pieces[-1].quantifier:
            pieces[-1], end = _repeated(pieces[-1], found), found.end()
        elif (found := _FLAGS.match(pattern, position) or _ATOM.match(pattern, position)) and (
            end := _class_end(pattern, position) if character == "[" else found.end()
        ):
            pieces.append(_Piece(pattern[position:end]))
        else:
            return None
        position = end
    return open_groups[0] if len(open_groups) == 1 else None


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"


def _repeated(piece: _Piece, found: re.Match[str]) -> _Piece:
    quantifier = found[0].removesuffix(found["mode"])
    low, high = {"*": (0, math.inf), "+": (1, math.inf), "?": (0, 1)}.get(quantifier) or (
        int(found["low"][:12]),
        float(found["high"] or ("inf" if found["comma"] else found["low"])),
    )
    return _Piece(piece.atom, quantifier, low, high, found["mode"])


def _class_end(pattern: str, start: int) -> int:
    """0 when it is not closed."""
    depth = 0
    for member in _IN_CLASS.finditer(pattern, start):
        depth += member[0].startswith("[") - (member[0] == "]")
        if depth == 0:
            return member.end()
    return 0


def _pieces(group: _Group) -> Iterator[_Piece]:
    for branch in group.branches:
        for piece in branch:
            yield piece
            if isinstance(piece.atom, _Group):
                yield from _pieces(piece.atom)


@lru_cache(maxsize=1024)
def faster(pattern: str) -> str:
    r"""A pattern that matches the same texts: ``(\w|\s)*`` becomes ``[\w\s]*``, and ``[a-c]`` becomes ``[abc]``.

    Java repeats a class in a loop, and tests listed characters with one lookup where it tests ranges one by one.
    """
    if _HAS_FLAGS.search(pattern) or _BACK_REFERENCE.search(pattern) or not (tree := _parse(pattern)):
        return pattern
    # A lookbehind's length and a group's name are checked by Java, and must get the same answer.
    return pattern if re.search(r"\(\?<|\\Q", pattern) else _text(_respelt(tree).branches)


def _respelt(group: _Group) -> _Group:
    def respell(piece: _Piece) -> _Piece:
        if isinstance(piece.atom, str):
            return replace(piece, atom=_listed(piece.atom))
        inner = _respelt(piece.atom)
        return replace(piece, atom=(piece.high > 1 and _as_class(inner)) or inner)

    return _Group(group.opening, [[respell(piece) for piece in branch] for branch in group.branches])


def _listed(atom: str) -> str:
    def spell(member: re.Match[str]) -> str:
        for run in (string.ascii_lowercase, string.ascii_uppercase, string.digits):
            if len(member[0]) == 3 and 0 <= run.find(member[0][0]) <= run.find(member[0][2]):
                return run[run.index(member[0][0]) : run.index(member[0][2]) + 1]
        return member[0]

    # Any other hyphen could join a listed character in a new range, as in [a-z--/].
    is_simple = re.fullmatch(rf"\[(?:{_MEMBER})+-?\]", atom)
    return re.sub(_MEMBER, spell, atom) if is_simple else atom


def _as_class(group: _Group) -> str | None:
    """The class that a choice among single characters amounts to."""
    members = []
    for branch in group.branches:
        if len(branch) != 1 or branch[0].quantifier or not branch[0].is_one_character:
            return None
        atom = str(branch[0].atom)
        members.append(r"[^\n\r\u0085\u2028\u2029]" if atom == "." else _literal(atom) if len(atom) == 1 else atom)
    return None if group.is_lookaround else "".join(["[", *(f"[{member}]" for member in members), "]"])


@dataclass(frozen=True)
class Loop:
    """A repeat whose use of the stack grows with the text."""

    #: For each time round.
    calls: int
    #: A pattern of one character, which each time round uses up; None for any character.
    counted: str | None = None


@lru_cache(maxsize=1024)
def loops(pattern: str) -> tuple[Loop, ...]:
    """Empty when no text can make this pattern overflow the stack."""
    if not (tree := _parse(pattern)):
        return (Loop(min(len(pattern), _FEW_CALLS)),) if re.search(r"\)\s*[*+{#]|\\[RX]", pattern) else ()
    found = [loop for piece in _pieces(tree) if (loop := _loop(piece))]
    # Flags change what a character of the pattern stands for.
    return tuple(Loop(loop.calls) if _HAS_FLAGS.search(pattern) else loop for loop in found)


def _loop(piece: _Piece) -> Loop | None:
    if piece.mode == "+" or piece.high <= 1:
        return None
    once = _Piece(piece.atom)
    if _has_one_length(once):
        # Java repeats these in a loop, and calls itself only where a character of two UTF-16 units changes the step.
        in_one_step = piece.mode == "?" or (isinstance(piece.atom, str) and piece.quantifier in "*+")
        atoms = [each.atom for each in _pieces(_Group("(?:", [[once]])) if isinstance(each.atom, str)]
        steady = in_one_step or piece.high <= _FEW_CALLS or not any(map(_BEYOND_ASCII.search, atoms))
        return None if steady else Loop(4, _TWO_UNITS)
    calls = _calls(once) + 1
    return None if calls * piece.high <= _FEW_CALLS else Loop(calls, _needed(once))


def _has_one_length(piece: _Piece) -> bool:
    if piece.low != piece.high:
        return False
    if isinstance(piece.atom, str):
        return not re.match(r"\\[RXk1-9]", piece.atom)
    return len(piece.atom.branches) == 1 and all(map(_has_one_length, piece.atom.branches[0]))


def _calls(piece: _Piece) -> int:
    """The most that matching it leaves on the stack, apart from the repeats of its loops."""
    once = 1
    if isinstance(group := piece.atom, _Group):
        once = (4 if len(group.branches) > 1 else 2) + max(sum(map(_calls, branch)) for branch in group.branches)
    if not piece.quantifier or (isinstance(piece.atom, str) and piece.quantifier in "*+" and not piece.mode):
        return once
    is_bounded = not _has_one_length(_Piece(piece.atom)) and (once + 1) * piece.high <= _FEW_CALLS
    return 2 + (int((once + 1) * piece.high) if is_bounded else once)


def _needed(piece: _Piece) -> str | None:
    """A pattern of one character that every match of the piece holds, and that is likely to be rare."""
    if piece.low == 0:
        return None
    if isinstance(piece.atom, str):
        return piece.atom if piece.is_one_character else None
    if piece.atom.is_lookaround:
        return None
    by_branch = [
        next(filter(None, map(_needed, sorted(branch, key=lambda each: (each.high, len(str(each)))))), None)
        for branch in piece.atom.branches
    ]
    return "|".join(dict.fromkeys(filter(None, by_branch))) if all(by_branch) else None


def possessive(pattern: str) -> str | None:
    """A pattern that needs little stack, and whose every match is a match of this one too. It may miss some."""

    def without_loops(group: _Group) -> _Group:
        def convert(piece: _Piece) -> _Piece:
            atom = without_loops(piece.atom) if isinstance(piece.atom, _Group) else piece.atom
            return replace(piece, atom=atom, mode="+" if _loop(piece) else piece.mode)

        return _Group(group.opening, [[convert(piece) for piece in branch] for branch in group.branches])

    if not (tree := _parse(pattern)) or _BACK_REFERENCE.search(pattern):
        return None
    for piece in _pieces(tree):
        # Within these, matching less can let the whole match more.
        if isinstance(group := piece.atom, _Group) and (group.opening[-1] in "!>" or piece.mode == "+"):  # noqa: SIM102
            if any(map(_loop, _pieces(group))):
                return None
    return _text(without_loops(tree).branches)

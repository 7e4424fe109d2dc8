"""Gets JSON numbers through Spark's parser with every digit."""

from __future__ import annotations

from sparkdq_engine.checks import sql

#: Spark gives a number's text only after taking it through a double. So before parsing, each number that would
#: change becomes a string that starts with this.
_MARK = "\x7f#\x7f"
_STRING = "|".join(rf"{quote}(?>[^{quote}\\]*)(?:\\.(?>[^{quote}\\]*))*+{quote}" for quote in "\"'")
_NOT_FINITE = r"NaN|[+-]?(?:Infinity|INF)"
_NUMBER = rf"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|{_NOT_FINITE}"
_STAYS = (
    r"[\s{}\[\],:]++",
    _STRING,
    r"(?:[0-9]|-[1-9])[0-9]*+(?![.eE])",
    rf"(?!{_NOT_FINITE})[A-Za-z_$][\w$]*+",
    r"//.*+|/\*(?s:.*?)\*/",
)
_UP_TO_A_NUMBER = rf"\G((?:{'|'.join(_STAYS)})*+)({_NUMBER})(?![\w.])"


def marked(text: str) -> str:
    """JSON that can be parsed into strings without loss. ``unmarked`` gives each of those back as it was written."""
    return f"regexp_replace({text}, {sql.text(_UP_TO_A_NUMBER)}, {sql.text(f'$1{chr(34)}{_MARK}$2{chr(34)}')})"


def unmarked(text: str) -> str:
    pattern = sql.text(f'"{_MARK}({_NUMBER})"')
    nested = f"IF({has_marks(text)}, regexp_replace({text}, {pattern}, {sql.text('$1')}), {text})"
    return f"IF({is_fraction(text)}, substring({text}, {len(_MARK) + 1}), {nested})"


def unmarked_number(text: str) -> str:
    """The same, for less, where the text is not nested."""
    return f"replace({text}, {sql.text(_MARK)}, '')"


def has_marks(text: str) -> str:
    return f"contains({text}, {sql.text(_MARK)})"


def is_fraction(text: str) -> str:
    """Whether a parsed string was a number with a point or an exponent."""
    return f"startswith({text}, {sql.text(_MARK)})"

"""The errors that the engine raises on purpose. Their text is meant for people, and holds no rows or secrets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher, get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparkdq_engine.results import RunResult

#: Set it to see a crash's own exception and stack trace, which may quote cell values.
DEBUG_VARIABLE = "SPARKDQ_DEBUG"

_NEGATIONS = {"not", "no", "non", "without"}
_OPPOSITES = [
    ({"min", "minimum", "least", "less", "lower", "below"}, {"max", "maximum", "most", "greater", "upper", "above"}),
    ({"valid"}, {"invalid"}),
    ({"allowed"}, {"forbidden", "disallowed"}),
    ({"older", "before", "past"}, {"newer", "after", "future"}),
    ({"input"}, {"output", "outputs"}),
    ({"include", "included"}, {"exclude", "excluded"}),
    ({"ipv4"}, {"ipv6"}),
]


class SparkDQError(Exception):
    """The run cannot go on, for a reason that the message names."""


class SuiteError(SparkDQError, ValueError):
    """The suite or the arguments are wrong. Running again will not help."""

    def __init__(self, *problems: str) -> None:
        self.problems = list(problems)
        listed = "".join(f"\n  {problem}" for problem in problems)
        super().__init__(problems[0] if len(problems) == 1 else f"{len(problems)} problems:{listed}")


class InputMissingError(SparkDQError):
    """The input or a reference does not exist, or not yet."""


class StorageError(SparkDQError):
    """A source cannot be read as it stands, or a sink cannot be written."""


class SetupError(SparkDQError):
    """Java, Spark or a connector is missing."""


class RuleError(SparkDQError):
    """One rule cannot be evaluated on this data."""


class UntrustedSplitError(SparkDQError):
    """A rule that could have made rows invalid was not evaluated, so no row is known to be valid."""


class BlockedError(SparkDQError):
    """The data failed its rules, and nothing was published."""

    def __init__(self, message: str, result: RunResult) -> None:
        super().__init__(message)
        self.result = result


@contextmanager
def as_storage_error(failure: str) -> Iterator[None]:
    """Turns the operating system's error into one that says what failed, and why."""
    try:
        yield
    except OSError as problem:
        raise StorageError(f"{failure}: {problem.strerror}") from None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _is_typo(written: str, meant: str) -> bool:
    swapped = written[:1] == meant[:1] and sorted(written) == sorted(meant)
    return swapped or SequenceMatcher(None, written, meant).ratio() >= 0.75


def _reverses(written: str, meant: str) -> bool:
    ours, theirs = set(_words(written)), set(_words(meant))
    negated = [any(word in _NEGATIONS or _is_typo(word, "not") for word in words) for words in (ours, theirs)]
    # isnotnull and is_not_null differ in their words, and not in their meaning.
    if negated[0] != negated[1] and not (negated[1] and "not" in written.lower()):
        return True
    return any(
        ours & one and theirs & other and not ours & other for pair in _OPPOSITES for one, other in (pair, pair[::-1])
    )


def nearest(name: object, choices: Iterable[str]) -> str | None:
    """The choice that ``name`` misspells or shortens. Never one that means the opposite, as ``max`` for ``min``."""
    written = str(name)[:100]
    by_letters = {"".join(_words(choice)): choice for choice in sorted(choices)}
    letters, words = "".join(_words(written)), _words(written)
    for close in get_close_matches(letters, by_letters, n=10, cutoff=0.5):
        choice = by_letters[close]
        # Shared words say nothing: is_valid_email is no misspelling of is_valid_date.
        ours, theirs = (
            "".join(word for word in one if word not in other)
            for one, other in ((words, _words(choice)), (_words(choice), words))
        )
        alike = ours.startswith(theirs) or theirs.startswith(ours) or _is_typo(ours, theirs)
        if alike and not _reverses(written, choice):
            return choice
    return None


def did_you_mean(name: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else the few that there are.

    For the columns of data, use ``no_such_column``.
    """
    known = sorted(choices)
    if meant := nearest(name, known):
        return f"; did you mean {meant!r}?"
    return f"; expected one of: {', '.join(known)}" if 0 < len(known) <= 25 else ""


def no_such_column(name: str, columns: Iterable[str]) -> str:
    """The message for a column that the data lacks.

    In a CSV file with no header the columns' names are cells. So none is listed, and one is suggested only when it
    is all but the name that was asked for.
    """
    letters, digits = "".join(_words(name)), re.findall(r"\d+", name)
    alike = [
        column
        for column in columns
        if "@" not in column and re.findall(r"\d+", column) in (digits, [])
        if (theirs := "".join(_words(column)))[:1] == letters[:1] and _is_typo(letters, theirs)
    ]
    meant = get_close_matches(name, alike, n=1, cutoff=0)
    hint = f"did you mean {meant[0]!r}?" if meant else "check the input's header or schema"
    return f"there is no column {name!r}; {hint}"

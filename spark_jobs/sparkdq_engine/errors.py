"""The errors that the engine raises on purpose. Their text is meant for people, and holds no rows or secrets."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparkdq_engine.results import RunResult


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


def did_you_mean(name: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or else the few that there are."""
    known = sorted(choices)
    by_lower = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name)[:100].lower(), by_lower, n=1, cutoff=0.5)
    if nearest:
        return f"; did you mean {by_lower[nearest[0]]!r}?"
    return f"; expected one of: {', '.join(known)}" if 0 < len(known) <= 25 else ""

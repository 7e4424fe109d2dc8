"""Reads maps against tables of keys, and gathers every problem with its place in the file."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sparkdq_engine.checks.arguments import PATTERN, ArgumentType, PendingValueError, expected
from sparkdq_engine.errors import SuiteError, did_you_mean
from sparkdq_engine.suite.variables import Variables

_MOST_PROBLEMS = 200
#: Keys that people bring from other tools: ours for the same thing, and what to say.
_OTHER_TOOLS_KEYS = {
    **dict.fromkeys(("severity", "level"), ("criticality", "use `criticality`: error or warn")),
    **dict.fromkeys(("enabled", "disabled", "active"), ("criticality", "to switch a rule off, comment it out")),
    "where": ("filter", "use `filter`"),
    **dict.fromkeys(("args", "params", "kwargs"), ("arguments", "use `arguments`")),
    **dict.fromkeys(("tags", "meta", "owner"), ("user_metadata", "put it in `user_metadata`")),
}


def unknown_key(key: object, known: Collection[str]) -> str:
    ours, advice = _OTHER_TOOLS_KEYS.get(str(key).lower(), ("", ""))
    return f"unknown key {key!r}" + (f"; {advice}" if ours in known else did_you_mean(key, known))


@dataclass(frozen=True)
class Location:
    file: str
    path: str = ""
    line: int | None = None

    def at(self, key: str | int, parent: object = None) -> Location:
        if isinstance(key, int):
            line = getattr(parent[key], "line", None) if isinstance(parent, list) else None
            return replace(self, path=f"{self.path}[{key}]", line=line or self.line)
        line = getattr(parent, "key_lines", {}).get(key)
        return replace(self, path=f"{self.path}.{key}" if self.path else key, line=line or self.line)

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"{self.file}:{self.line}" if self.line else self.file, self.path]))


#: The type of a value that is passed on unparsed, for the caller to read.
NESTED = ArgumentType("", {}, lambda value: value)


@dataclass
class Reader:
    """Parses values and notes what is wrong with them, so that one mistake does not hide the next."""

    variables: Variables
    problems: list[str] = field(default_factory=list)
    #: Values that were wrong or could not be checked yet. What depends on one is not checked either.
    gaps: int = 0

    def refuse(self, location: Location, problem: object) -> None:
        self.gaps += 1
        if (line := self.variables.secrets.hide(f"{location}: {problem}")) not in self.problems:
            self.problems.append(line)
        if len(self.problems) >= _MOST_PROBLEMS:
            raise SuiteError(*self.problems, "there may be more: the first are listed")

    def finish(self) -> None:
        if self.problems:
            raise SuiteError(*self.problems)

    def value(self, argument_type: ArgumentType, raw: Any, location: Location, views: Collection[str] = ()) -> Any:
        """The parsed value, or None when it is wrong or not known yet."""
        try:
            return argument_type(
                raw if argument_type is NESTED or argument_type is PATTERN else self.variables.fill(raw, views)
            )
        except PendingValueError:
            self.gaps += 1
        except SuiteError:
            raise
        except ValueError as problem:
            self.refuse(location, problem)
        return None

    def is_map(self, raw: object, location: Location, what: str = "a map") -> bool:
        if not isinstance(raw, Mapping):
            self.refuse(location, expected(what, raw))
        return isinstance(raw, Mapping)

    def items(self, raw: object, location: Location) -> list[tuple[Any, Location]]:
        if not isinstance(raw, list | tuple):
            self.refuse(location, expected("a list", raw))
            return []
        return [(item, location.at(index, raw)) for index, item in enumerate(raw)]

    def keys(
        self, raw: Any, types: Mapping[str, ArgumentType], location: Location, views: Collection[str] = ()
    ) -> dict[str, Any]:
        """The map's values by key. A null value is the same as none."""
        found = {}
        for key, value in raw.items() if self.is_map(raw, location) else ():
            here = location.at(str(key), raw)
            if key not in types:
                self.refuse(here, unknown_key(key, types))
            elif value is not None and (parsed := self.value(types[key], value, here, views)) is not None:
                found[key] = parsed
        return found

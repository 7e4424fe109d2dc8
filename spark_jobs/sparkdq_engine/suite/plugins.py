"""Finds the modules that hold users' own rules, and notes which files must travel with the job."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from sparkdq_engine.errors import did_you_mean

#: The modules that each plugin imported from its own folder. A second import would not show them.
_NEIGHBOURS: dict[str, set[str]] = {}


@dataclass
class Plugins:
    #: Searched before ``sys.path``.
    folder: Path | None = None
    #: Whether a module may exist only where the job runs.
    may_be_absent: bool = False
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    listed: list[ModuleType] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    #: Whether a module could not be imported here. An unknown name may then be defined in it.
    has_absent: bool = False

    def add(self, name: str) -> None:
        if module := self._import(name):
            self.listed.append(module)

    def function(self, name: str) -> Callable[..., Any] | None:
        if ":" not in name:
            found = [self.functions.get(name), *(getattr(module, name, None) for module in self.listed)]
            return next(filter(callable, found), None)
        module_name, _, attribute = name.partition(":")
        if (module := self._import(module_name)) is None:
            return None
        if not callable(function := getattr(module, attribute, None)):
            raise ValueError(f"{module_name} has no function {attribute!r}{did_you_mean(attribute, vars(module))}")
        return function  # type: ignore[no-any-return]

    def _import(self, name: str) -> ModuleType | None:
        if not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"{name!r} is not the name of a module")
        top, before = name.partition(".")[0], set(sys.modules)
        searched = [str(self.folder.resolve())] if self.folder else []
        sys.path[:0] = searched
        importlib.invalidate_caches()
        try:
            return importlib.import_module(name)
        except Exception as problem:
            if not (self.may_be_absent and isinstance(problem, ImportError)):
                raise ValueError(f"cannot import {name}: {type(problem).__name__}: {problem}") from None
            self.has_absent = True
            return None
        finally:
            self._note(top, {module for module in sys.modules.keys() - before if "." not in module})
            for entry in searched:
                sys.path.remove(entry)

    def _note(self, top: str, imported: set[str]) -> None:
        if top in ("pyspark", "sparkdq_engine") or not (own := _location(top)):
            return
        installed = own.parent.name in ("site-packages", "dist-packages")
        neighbours = _NEIGHBOURS.setdefault(top, set())
        neighbours |= set() if installed else imported
        for path in [own, *map(_location, sorted(neighbours))]:
            if path and path.parent == own.parent and path not in self.files:
                self.files.append(path)


def _location(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        return None
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place) if place and Path(place).exists() else None

"""A suite's text and its parsing, with the limits that keep a runaway file from hanging a scheduler."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote, urlsplit

import yaml
from yaml.constructor import ConstructorError, SafeConstructor

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.suite.classes import DQForEachColRule, DQRule, plain_data

MAX_BYTES = 5_000_000
MAX_DEPTH = 50
MAX_VALUES = 500_000
MAX_RULES = 10_000

_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_TOO_LARGE = f"is larger than the limit of {MAX_BYTES:,} bytes or {MAX_VALUES:,} values, once it is expanded"


@dataclass(frozen=True)
class SuiteText:
    text: str
    #: The file's name, for messages. Text whose name ends in ``.json`` is JSON, and any other YAML.
    name: str


SuiteSource: TypeAlias = "str | os.PathLike[str] | SuiteText | Mapping[str, Any] | Sequence[Any]"


class Located(dict[Any, Any]):
    """A YAML map that knows its line, and those of its keys."""

    line: int
    key_lines: dict[Any, int]


def is_uri(path: object) -> bool:
    """Whether this is a URI that only Spark can read."""
    return isinstance(path, str) and bool(re.match(r"(?!file:)[a-z][a-z0-9+.-]+:/", path))


def local_path(path: str | os.PathLike[str]) -> Path:
    text = os.fspath(path)
    return Path(unquote(urlsplit(text).path) if text.startswith("file:") else text)


def suite_text(source: SuiteSource) -> SuiteText:
    """A suite in a form that can travel to the driver."""
    if isinstance(source, SuiteText):
        return source
    if not isinstance(source, str | os.PathLike):
        Size("suite").add(source)
        return SuiteText(json.dumps(plain_data(source)), "suite.json")
    try:
        with local_path(source).open("rb") as file:
            return decoded(file.read(MAX_BYTES + 1), os.fspath(source))
    except OSError as problem:
        raise SuiteError(f"{os.fspath(source)}: cannot be read: {problem.strerror}") from None


def decoded(content: bytes, name: str) -> SuiteText:
    if len(content) > MAX_BYTES:
        raise SuiteError(f"{name}: {_TOO_LARGE}")
    try:
        # YAML and JSON define the same encodings, told apart by their first bytes.
        return SuiteText(content.decode(json.detect_encoding(content)), name)
    except UnicodeDecodeError as problem:
        line = content.count(b"\n", 0, problem.start) + 1
        raise SuiteError(f"{name}:{line}: is not UTF-8; save the file as UTF-8") from None


def parse(document: SuiteText) -> Any:
    name = document.name
    if len(document.text) > MAX_BYTES:
        raise SuiteError(f"{name}: {_TOO_LARGE}")
    try:
        if name.lower().endswith(".json"):
            data = json.loads(document.text, parse_float=Decimal, object_pairs_hook=_without_repeats)
            Size(name).add(data)
            return data
        _check_events(document)
        parts = [part for part in yaml.load_all(document.text, _Loader) if part is not None]
        if len(parts) < 2:
            return parts[0] if parts else None
        # Each document is a rule, a table's block or a list of those.
        return [item for part in parts for item in (part if isinstance(part, list) else [part])]
    except RecursionError:
        raise SuiteError(f"{name}: {_TOO_DEEP}") from None
    except json.JSONDecodeError as problem:
        raise SuiteError(f"{name}:{problem.lineno}: is not valid JSON: {problem.msg}") from None
    except yaml.MarkedYAMLError as problem:
        raise SuiteError(_yaml_problem(document, problem)) from None
    except SuiteError:
        raise
    except (yaml.YAMLError, ValueError) as problem:
        raise SuiteError(f"{name}: {str(problem).splitlines()[0]}") from None


def _yaml_problem(document: SuiteText, problem: yaml.MarkedYAMLError) -> str:
    number = problem.problem_mark.line if problem.problem_mark else 0
    line = "".join(document.text.splitlines()[number : number + 1])
    hint = ""
    if "\t" in line:
        hint = "; indent with spaces, not tabs"
    elif "{{" in line:
        hint = "; put quotes around a value that holds {{ }}"
    elif "escape" in str(problem.problem):
        hint = "; put text with backslashes in single quotes"
    return f"{document.name}:{number + 1}: is not valid YAML: {problem.problem}{hint}"


@dataclass
class Size:
    """A running total, which raises ``SuiteError`` as soon as it passes a limit."""

    #: The file's name, for the message.
    name: str
    values: int = 0
    characters: int = 0

    def add(self, data: object) -> None:
        level = [data]
        for _ in range(MAX_DEPTH + 1):
            below: list[object] = []
            for value in level:
                children = _children(value)
                below += children
                self.count(len(children), len(value) if isinstance(value, str) else 0)
            if not (level := below):
                return
        raise SuiteError(f"{self.name}: {_TOO_DEEP}")

    def count(self, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            raise SuiteError(f"{self.name}: {_TOO_LARGE}")


def _children(value: object) -> Collection[object]:
    if isinstance(value, DQForEachColRule):
        return value.get_rules()
    if isinstance(value, DQRule):
        return [value.check_func_args, value.check_func_kwargs, value.user_metadata, value.filter]
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple | set | frozenset) else ()


@dataclass
class _Extent:
    anchor: str | None = None
    values: int = 1
    characters: int = 0
    depth: int = 0


def _check_events(document: SuiteText) -> None:
    """Adds up what the aliases would expand to, before anything is built from them."""
    open_nodes, anchors = [_Extent()], dict[str | None, _Extent]()
    for event in yaml.parse(document.text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append(_Extent(event.anchor))
            anchors[event.anchor] = _Extent(depth=MAX_DEPTH)  # An alias to an open node is a cycle.
            node = _Extent(values=0, depth=-1)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = open_nodes.pop()
            anchors[node.anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Extent(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Extent())
        else:
            continue
        parent = open_nodes[-1]
        parent.values += node.values
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        if len(open_nodes) + node.depth > MAX_DEPTH + 1:
            raise SuiteError(f"{document.name}: {_TOO_DEEP}")
        if parent.values > MAX_VALUES or parent.characters > MAX_BYTES:
            raise SuiteError(f"{document.name}: {_TOO_LARGE}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"duplicate key {key!r}")
        found[key] = value
    return found


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Plain values are typed as in JSON, so ``NO``, ``007`` and ``12:30`` stay text, and ``0.1`` is exact."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


def _located(loader: SafeConstructor, node: yaml.MappingNode) -> Located:
    located = Located()
    located.line, located.key_lines = node.start_mark.line + 1, {}
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise ConstructorError(None, None, "a key must be text", key.start_mark)
        if key.value in located.key_lines and key.value != "<<":
            raise ConstructorError(None, None, f"duplicate key {key.value!r}", key.start_mark)
        located.key_lines[key.value] = key.start_mark.line + 1
    for key, value in node.value:
        built = loader.construct_object(value, deep=True)
        if key.tag != "tag:yaml.org,2002:merge":
            located[key.value] = built
            continue
        for merged in built if isinstance(built, list) else [built]:
            if not isinstance(merged, dict):
                raise ConstructorError(None, None, "only maps can be merged", key.start_mark)
            located.update({name: item for name, item in merged.items() if name not in located})
    return located


for _tag, _pattern, _first in [
    ("null", r"~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("bool", r"true|True|TRUE|false|False|FALSE", "tTfF"),
    ("int", r"0|-?[1-9][0-9]{0,99}", "-0123456789"),
    ("float", r"-?(0|[1-9][0-9]*)\.[0-9]+", "-0123456789"),
    ("merge", r"<<", "<"),
]:
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), list(_first))
_Loader.add_constructor("tag:yaml.org,2002:map", _located)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: Decimal(node.value))

"""A profile's suggestions as a commented YAML suite, in which names and values from the data stay text."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import yaml

from sparkdq_engine.checks.values import counted
from sparkdq_engine.profiling import suggestions
from sparkdq_engine.profiling.model import Profile
from sparkdq_engine.profiling.terminal import printable, summary
from sparkdq_engine.reporting.figures import moment
from sparkdq_engine.secrets import Secrets

_WIDTH = 116
_HEADER = """\
# Suggested by `sparkdq profile` from {rows}, on {when}.
# Read it before you commit it: its values come from the data, and so do any faults that the data had.
# Limits on a share of rows are warnings, so that the usual few nulls do not send their rows to quarantine.
"""


def suggest_suite(profile: Profile, name: str, source: Mapping[str, Any]) -> str:
    """A suite that passes on the profiled data, with ``source`` as its ``input``."""
    lines = _written(suggestions.for_table(profile))
    for column in profile.columns if profile.row_count else []:
        lines += ["", _comment(f"{column.name}: {summary(column, profile.row_count)}")]
        lines += _written(suggestions.for_column(column, profile.row_count))
    return (
        _HEADER.format(rows=counted(profile.row_count, "row"), when=moment(profile.now))
        + _yaml({"name": name})
        + f"\n{_input(_without_secrets(source))}\nvalidations:\n  rules:\n"
        + textwrap.indent("\n".join(lines), "    ")
        + "\n"
    )


def _input(source: Mapping[str, Any]) -> str:
    line = f"input: {_yaml(source, inline=True)}"
    return line if len(line) <= _WIDTH else _yaml({"input": source})


def _without_secrets(source: Mapping[str, Any]) -> dict[str, Any]:
    """The suite is going into a repository, so a path or option that holds a secret is left to the environment."""

    def shown(name: str, value: object) -> object:
        # A variable is no secret, but the text around it may hold one.
        literal, secrets = re.sub(r"\{\{.*?\}\}", "", str(value)), Secrets()
        secrets.add_options({name: literal})
        variable = "INPUT_" + re.sub("[^A-Z0-9]", "_", name.upper())
        return value if secrets.hide(literal) == literal else f"{{{{ env.{variable} }}}}"

    safe = {**source, **{key: shown(key, source[key]) for key in ("path", "table") if key in source}}
    if options := source.get("options"):
        safe["options"] = {name: shown(name, value) for name, value in options.items()}
    return safe


def _written(suggested: Iterable[suggestions.Suggestion]) -> list[str]:
    lines = []
    for each in suggested:
        if each.reason:
            lines.append(_comment(each.reason))
        if each.rule:
            lines += [line if each.active else f"# {line}" for line in _rule_lines(each.rule)]
    return lines


def _rule_lines(rule: dict[str, Any]) -> list[str]:
    """On one line if it fits; else a line for each key, and for each item of what is still too long."""
    if len(line := f"- {_yaml(rule, inline=True)}") <= _WIDTH:
        return [line]
    lines = []
    for key, value in rule.items():
        is_collection = isinstance(value, list | dict)
        line = f"{key}: {_yaml(value, inline=True)}" if is_collection else _yaml({key: value})
        lines += [line] if len(line) <= _WIDTH else _yaml({key: value}).split("\n")
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _comment(text: str) -> str:
    return f"# {printable(text, _WIDTH)}"


def _yaml(value: object, inline: bool = False) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": math.inf}
    return str(yaml.dump(value, Dumper=_Dumper, default_flow_style=inline, **options)).rstrip("\n")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    """Double quotes keep any text on one line. PyYAML itself quotes the plain words that YAML gives a meaning."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if re.fullmatch(r"[A-Za-z_]\w*", text) else '"')


def _decimal(dumper: _Dumper, value: Decimal) -> yaml.Node:
    if value == value.to_integral_value():
        return dumper.represent_int(int(value))
    return dumper.represent_scalar("tag:yaml.org,2002:float", f"{value.normalize():f}")


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Decimal, _decimal)

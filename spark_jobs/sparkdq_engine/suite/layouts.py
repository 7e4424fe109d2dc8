"""The ways in which a file can hold rules, and the choice among several tables' rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sparkdq_engine.checks.arguments import NAME, TEXT
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.suite.parsing import NESTED, Location, Reader
from sparkdq_engine.suite.spellings import RULE_KEYS

DEFAULT_RUN_CONFIG = "default"
GROUP_KEYS = {
    "table": NAME,
    "table_name": NAME,
    "description": TEXT,
    "checks": NESTED,
    "rules": NESTED,
    **{key: RULE_KEYS[key] for key in ("user_metadata", "metadata")},
}


@dataclass(frozen=True)
class Entry:
    """An item of a rule list, with what its ``{table, checks}`` block gives it."""

    raw: Any
    location: Location
    table: str | None = None
    user_metadata: Mapping[str, str] = field(default_factory=dict)

    def label(self, key: str) -> str | None:
        holders = [self.raw, self.raw.get("check")] if isinstance(self.raw, Mapping) else []
        found = (holder.get(key) for holder in holders if isinstance(holder, Mapping))
        return next((str(value) for value in found if value is not None), None)


def is_map_of_tables(raw: object) -> bool:
    return isinstance(raw, Mapping) and bool(raw) and all(isinstance(value, list) for value in raw.values())


def is_entry(raw: Mapping[str, Any]) -> bool:
    """Whether a file's map is one rule or one table's block, and not a suite."""
    is_block = raw.keys() & {"table", "table_name"} and raw.keys() & {"checks", "rules"}
    return bool(is_block) or isinstance(raw.get("type"), str) or isinstance(raw.get("check"), Mapping)


def entries(reader: Reader, raw: Any, location: Location) -> list[Entry]:
    if is_map_of_tables(raw):
        return [
            Entry(item, here, str(table))
            for table, rules in raw.items()
            for item, here in reader.items(rules, location.at(str(table), raw))
        ]
    found = []
    for item, here in reader.items(raw, location):
        if not isinstance(item, Mapping) or item.keys() & {"type", "check"} or not item.keys() & {"checks", "rules"}:
            found.append(Entry(item, here))
            continue
        group = reader.keys(item, GROUP_KEYS, here)
        table = group.get("table") or group.get("table_name")
        for key in ("checks", "rules"):
            listed = reader.items(group.get(key, []), here.at(key, item))
            found += [Entry(rule, at, table, group.get("user_metadata", {})) for rule, at in listed]
    return found


def _tables(found: list[Entry]) -> list[str | None]:
    return [entry.table or entry.label("table_name") for entry in found]


def _run_configs(found: list[Entry]) -> list[str]:
    return [entry.label("run_config_name") or DEFAULT_RUN_CONFIG for entry in found]


def every_selection(found: list[Entry]) -> tuple[list[Entry], list[list[Entry]]]:
    """The rules that apply whatever is selected, and those of each thing that can be."""
    tables = _tables(found)
    groups: dict[str | None, list[Entry]] = {}
    for entry, name in zip(found, tables if len(set(tables) - {None}) > 1 else _run_configs(found), strict=True):
        groups.setdefault(name, []).append(entry)
    return groups.pop(None, []), list(groups.values())


def selected(reader: Reader, found: list[Entry], select: str | None, location: Location) -> list[Entry]:
    """A rule that names no table applies to all of them."""
    tables, configs = _tables(found), _run_configs(found)
    table_names = {table for table in tables if table}
    if select in table_names:
        return [entry for entry, table in zip(found, tables, strict=True) if table in (select, None)]
    if select in configs:
        tables = [table for table, config in zip(tables, configs, strict=True) if config == select]
        found = [entry for entry, config in zip(found, configs, strict=True) if config == select]
        configs, select = [], None
    choices = {
        name for names in ({table for table in tables if table}, set(configs)) if len(names) > 1 for name in names
    }
    if select is not None and found:
        reader.refuse(location, f"has no rules for {select!r}{did_you_mean(select, choices | table_names)}")
    elif choices:
        reader.refuse(location, f"holds rules for several tables; choose with `select`: {', '.join(sorted(choices))}")
    return found

"""The ways in which a file can hold rules, and the choice among several tables' rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparkdq_engine.checks.arguments import NAME, TEXT
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.suite.reading import NESTED, Location, Reader

DEFAULT_RUN_CONFIG = "default"
GROUP_KEYS = {"table": NAME, "table_name": NAME, "description": TEXT, "checks": NESTED, "rules": NESTED}


@dataclass(frozen=True)
class Entry:
    raw: Any
    location: Location
    table: str | None = None

    def label(self, key: str) -> str | None:
        holders = [self.raw, self.raw.get("check")] if isinstance(self.raw, Mapping) else []
        found = (holder.get(key) for holder in holders if isinstance(holder, Mapping))
        return next((str(value) for value in found if value is not None), None)


def is_map_of_tables(raw: object) -> bool:
    return isinstance(raw, Mapping) and bool(raw) and all(isinstance(value, list) for value in raw.values())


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
            found += [Entry(rule, at, table) for rule, at in reader.items(group.get(key, []), here.at(key, item))]
    return found


def selected(reader: Reader, found: list[Entry], select: str | None, location: Location) -> list[Entry]:
    """A rule that names no table applies to all of them."""
    tables = [entry.table or entry.label("table_name") for entry in found]
    configs = [entry.label("run_config_name") or DEFAULT_RUN_CONFIG for entry in found]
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

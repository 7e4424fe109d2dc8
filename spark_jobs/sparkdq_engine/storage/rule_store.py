"""Check-form rules kept in a file or a table."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import yaml
from pyspark.sql import SparkSession

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.spark.frames import frame_of, rows_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.documents import fetched, write_text
from sparkdq_engine.storage.sinks.tables.catalog import replace_rows
from sparkdq_engine.storage.sources.tables import read_table
from sparkdq_engine.suite import documents, layouts, load_rules
from sparkdq_engine.suite.classes import plain_data
from sparkdq_engine.suite.layouts import DEFAULT_RUN_CONFIG
from sparkdq_engine.suite.parsing import Location, Reader
from sparkdq_engine.suite.variables import Variables

TABLE_SCHEMA = (
    "name STRING, criticality STRING, "
    "check STRUCT<function: STRING, for_each_column: ARRAY<STRING>, arguments: MAP<STRING, STRING>>, "
    "filter STRING, run_config_name STRING, user_metadata MAP<STRING, STRING>"
)
_COLUMNS = ("name", "criticality", "filter", "run_config_name", "user_metadata")


def _decoded(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text, parse_float=Decimal)
    except ValueError:
        # People who fill a table by hand leave the quotes off a column's name.
        return text


def read_rule_table(spark: SparkSession, table: str) -> list[dict[str, Any]]:
    rules = rows_of(read_table(spark, table).limit(documents.MAX_RULES + 1))
    for rule in rules:
        if isinstance(check := rule.get("check"), dict):
            check["arguments"] = {name: _decoded(text) for name, text in check.get("arguments", {}).items()}
            if columns := check.pop("for_each_column", None):
                check["for_each_column"] = [_decoded(name) if name.startswith("[") else name for name in columns]
    # A table has no order, and the suffixes of equal codes must not change from run to run.
    return sorted(rules, key=lambda rule: json.dumps(rule, sort_keys=True, default=str))


def _is_file(location: str | os.PathLike[str]) -> bool:
    return not isinstance(location, str) or "/" in location or location.lower().endswith((".yml", ".yaml", ".json"))


def _spark(spark: SparkSession | None) -> SparkSession:
    if found := spark or SparkSession.getActiveSession():
        return found
    raise SuiteError("rules in a table or at a URI need a Spark session")


def load_checks(
    location: str | os.PathLike[str], spark: SparkSession | None = None, *, select: str | None = None
) -> list[dict[str, Any]]:
    """Reads rules from a YAML or JSON file, at any URI that Spark can read, or from a table.

    :param select: the table or ``run_config_name`` to take, where there are several.
    """
    name = os.fspath(location)
    if _is_file(location):
        source = fetched(Session(_spark(spark)), name) if documents.is_uri(name) else name
        raw = documents.parse(documents.suite_text(source))
        for keys in (["validations"], ["rules", "checks"]):
            if isinstance(raw, Mapping):
                raw = next((raw[key] for key in keys if key in raw), raw)
    else:
        raw = read_rule_table(_spark(spark), name)
    reader, origin = Reader(Variables({}, Secrets(), may_be_unset=True)), Location(name)
    entries = layouts.selected(reader, layouts.entries(reader, raw or [], origin), select, origin)
    reader.finish()
    return list(plain_data([entry.raw for entry in entries]))


def save_checks(
    checks: Sequence[Any],
    location: str | os.PathLike[str],
    spark: SparkSession | None = None,
    *,
    run_config_name: str = DEFAULT_RUN_CONFIG,
) -> None:
    """Writes rules to a YAML or JSON file, or to a table, where they replace those of the same ``run_config_name``."""
    rules, name = plain_data(checks), os.fspath(location)
    for rule in rules:
        load_rules([rule])
    if _is_file(location):
        is_json = name.lower().endswith(".json")
        text = (
            json.dumps(rules, indent=2) + "\n"
            if is_json
            else yaml.safe_dump(rules, sort_keys=False, allow_unicode=True)
        )
        write_text(Session(_spark(spark)) if documents.is_uri(name) else None, name, text)
        return
    session, rows = _spark(spark), [_as_row(rule, run_config_name) for rule in rules]
    if not session.catalog.tableExists(name):
        frame_of(session, rows, TABLE_SCHEMA).write.saveAsTable(name)
        return
    replaced, stored = {run_config_name, *(row["run_config_name"] for row in rows)}, session.table(name)
    rows += [row for row in rows_of(stored) if row.get("run_config_name", DEFAULT_RUN_CONFIG) not in replaced]
    replace_rows(Session(session), frame_of(session, rows, stored.schema.json()), name)


def _as_row(rule: Mapping[str, Any], run_config_name: str) -> dict[str, Any]:
    check = dict(rule.get("check") or {})
    row = {"criticality": "error", "run_config_name": run_config_name} | {
        key: rule[key] for key in rule if key != "check"
    }
    row |= {key: check.pop(key) for key in _COLUMNS if key in check}
    homeless = (row.keys() - {*_COLUMNS}) | (check.keys() - {"function", "for_each_column", "arguments"})
    if homeless:
        raise SuiteError(
            f"a table of checks has no column for {', '.join(sorted(homeless))}; keep such rules in a file"
        )
    check["arguments"] = {name: json.dumps(value) for name, value in (check.get("arguments") or {}).items()}
    if columns := check.get("for_each_column"):
        check["for_each_column"] = [name if isinstance(name, str) else json.dumps(name) for name in columns]
    return row | {"check": check}

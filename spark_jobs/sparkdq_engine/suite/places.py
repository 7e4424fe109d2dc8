"""Sources, sinks and their transformations."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from sparkdq_engine.checks.arguments import (
    BOOLEAN,
    COLUMNS,
    EXPRESSION,
    NAME,
    NAMES,
    QUERY,
    SCHEMA,
    TEXT,
    ArgumentType,
    choice,
    list_of,
    map_of,
    whole_number,
)
from sparkdq_engine.checks.values import Filled, Pending
from sparkdq_engine.databases import dialect_of
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.suite.escaping import in_database_sql
from sparkdq_engine.suite.model import TABLE_FORMATS, PlaceOverride, Role, Sink, Source, Transformation
from sparkdq_engine.suite.parsing import NESTED, Location, Reader

_EXTENSIONS = {"tsv": "csv", "jsonl": "json", "ndjson": "json", "pq": "parquet"} | {
    name: name for name in ("csv", "json", "parquet", "orc", "avro", "xml", "xlsx", "xls")
}
_EXTENSION = re.compile(r"\.(\w+)(?:\.(?:gz|bz2|zst|deflate|lz4|snappy))?/?$")
_JDBC_SQL_OPTIONS = ("query", "dbtable", "preparequery", "sessioninitstatement", "createtableoptions")
_CSV_SWITCHES = "header inferSchema ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace recursiveFileLookup"
_CSV_NAMES = (
    f"{_CSV_SWITCHES} skip_rows skipRows sep delimiter quote escape comment encoding charset decimal thousands "
    "dateFormat timestampFormat nullValue emptyValue lineSep maxColumns pathGlobFilter basePath modifiedBefore "
    "modifiedAfter mode multiLine enforceSchema maxCharsPerColumn samplingRatio"
).split()
_CSV_OPTIONS: dict[str, ArgumentType | None] = {
    **dict.fromkeys(map(str.lower, _CSV_NAMES)),
    **dict.fromkeys(_CSV_SWITCHES.lower().split(), BOOLEAN),
    **dict.fromkeys(("skip_rows", "skiprows"), whole_number(0, 10_000)),
}
_NAME_MAP = map_of(NAME, "map")


def _annotate(value: object) -> bool | str:
    return str(value).lower() == "true" if str(value).lower() in ("true", "false") else str(NAME(value))


#: The keys of each type. All are required, except that of ``drop_duplicates``.
TRANSFORMATIONS: dict[str, dict[str, ArgumentType]] = {
    "filter": {"condition": EXPRESSION},
    "select": {"columns": COLUMNS},
    "drop": {"columns": NAMES},
    "drop_duplicates": {"columns": list_of(NAME, "list of names", empty=True)},
    "rename": {"mappings": _NAME_MAP},
    "cast": {"columns": _NAME_MAP},
    "with_column": {"column": NAME, "expression": EXPRESSION},
    "sql": {"query": QUERY},
    "checkpoint": {},
}
_PLACE_KEYS = {
    "format": NAME,
    "path": NAME,
    "table": NAME,
    "conn_id": NAME,
    "options": map_of(TEXT, "map"),
    "transformations": NESTED,
}
SOURCE_KEYS = _PLACE_KEYS | {"schema": SCHEMA}
SINK_KEYS = _PLACE_KEYS | {
    "mode": choice(("append", "overwrite", "error"), {"errorifexists": "error"}),
    "partition_by": list_of(NAME, "list of names", empty=True),
    "columns": NAMES,
    "write_on_failure": BOOLEAN,
}
ROW_SINK_KEYS = SINK_KEYS | {"annotate": ArgumentType("boolean or name", {"type": ["boolean", "string"]}, _annotate)}
INVALID_SINK_KEYS = ROW_SINK_KEYS | {"rules": NAMES}


def overridden(raw: Any, override: PlaceOverride | None) -> Any:
    if override is None:
        return raw
    if isinstance(override, Mapping):
        return override
    kept = raw if isinstance(raw, Mapping) else {}
    return {key: value for key, value in kept.items() if key != "table"} | {"path": str(override)}


def read_transformations(reader: Reader, raw: Any, location: Location) -> tuple[Transformation, ...]:
    steps = []
    for step, here in reader.items(raw or [], location):
        if not reader.is_map(step, here):
            continue
        name = str(step.get("type"))
        if name not in TRANSFORMATIONS:
            nearest = did_you_mean(name, TRANSFORMATIONS)
            reader.refuse(here.at("type", step), f"unknown transformation {name!r} (`sql` can do the rest){nearest}")
            continue
        arguments = reader.keys(step, {"type": NAME, **TRANSFORMATIONS[name]}, here)
        for key in TRANSFORMATIONS[name] if name != "drop_duplicates" else ():
            if step.get(key) is None:
                reader.refuse(here, f"{name} needs {key}")
        arguments.pop("type", None)
        steps.append(Transformation(name, arguments))
    return tuple(steps)


def _database_sql(value: str, url: str) -> str:
    """:param url: empty where it is a connection's, and so not known yet."""
    if not isinstance(value, Filled):
        return value
    return in_database_sql(value.template, value.variables, dialect_of(url).quotings)


def _resolve_format(given: dict[str, Any]) -> None:
    """Decides the format, and whether the name is a path or a table."""
    options = given.setdefault("options", {})
    lowered = {name.lower(): name for name in options}
    if "path" in given and "table" in given:
        raise ValueError("takes path or table, not both")
    named = given.get("format", "").lower()
    extension = found[1].lower() if (found := _EXTENSION.search(given.get("path", ""))) else ""
    if "tsv" in (named, extension) and named in ("", "csv", "tsv") and not lowered.keys() & {"sep", "delimiter"}:
        options["sep"] = "\t"
    if not named and ("conn_id" in given or "url" in lowered):
        named = "jdbc"
    # A connector's class name keeps its case.
    given["format"] = given["format"] if "." in named else _EXTENSIONS.get(named, named) or None
    if "path" in given and (
        named == "jdbc" or (named in TABLE_FORMATS and re.fullmatch(r"[^/.]+(\.[^/.]+)+", given["path"]))
    ):
        given["table"] = given.pop("path")
    if "path" in given and not named:
        given["format"] = _EXTENSIONS.get(extension, "parquet")
    if named != "jdbc":
        if "conn_id" in given:
            raise ValueError("conn_id is for the format jdbc")
        if not given.keys() & {"path", "table"} and (not named or named in (*_EXTENSIONS, *TABLE_FORMATS)):
            raise ValueError("needs a path or a table")
        return
    url = options.get(lowered.get("url"), "")
    for name in _JDBC_SQL_OPTIONS & lowered.keys():
        options[lowered[name]] = _database_sql(options[lowered[name]], url)
    if "table" in given:
        given["table"] = _database_sql(given["table"], url)
    elif "dbtable" in lowered:
        given["table"] = options.pop(lowered["dbtable"])
    elif "query" not in lowered:
        raise ValueError("needs a table, or the option query")
    if "conn_id" not in given and "url" not in lowered:
        raise ValueError("needs conn_id, or the option url")


def _read_place(reader: Reader, raw: Any, keys: Mapping[str, ArgumentType], location: Location) -> dict[str, Any]:
    gaps = reader.gaps
    given = reader.keys({"path": raw} if isinstance(raw, str) else raw, keys, location)
    reader.variables.secrets.add_options({"": given.get("path", ""), **given.get("options", {})})
    if reader.gaps == gaps and not isinstance(given.get("format"), Pending):
        try:
            _resolve_format(given)
        except ValueError as problem:
            reader.refuse(location, problem)
    given["transformations"] = read_transformations(
        reader, given.get("transformations"), location.at("transformations", raw)
    )
    return given


def read_source(reader: Reader, raw: Any, location: Location) -> Source:
    source = Source(**_read_place(reader, raw, SOURCE_KEYS, location))
    if source.schema and source.table:
        reader.refuse(location.at("schema", raw), "a table has a schema of its own; use a cast transformation")
    if source.format in ("xlsx", "xls"):
        reader.refuse(location, "Spark cannot read a workbook by itself; save it as CSV, or name a connector in format")
    for name, value in source.options.items() if source.format == "csv" else ():
        here = location.at("options", raw).at(name)
        # An option that is silently passed over would misread the file. Those with a dot are Hadoop's.
        if name.lower() not in _CSV_OPTIONS and "." not in name:
            reader.refuse(here, f"unknown option {name!r}{did_you_mean(name, _CSV_NAMES)}")
        elif option_type := _CSV_OPTIONS.get(name.lower()):
            reader.value(option_type, value, here)
    return source


def read_sink(reader: Reader, raw: Any, location: Location, role: Role) -> Sink:
    publishes = role in ("valid", "output")
    keys = INVALID_SINK_KEYS if role == "invalid" else ROW_SINK_KEYS if publishes else SINK_KEYS
    given = _read_place(reader, raw, keys, location)
    if publishes and given.get("write_on_failure"):
        reader.refuse(
            location.at("write_on_failure", raw), "would publish failed data; it is for the report and rejects"
        )
    in_path = path.variables.values() if isinstance(path := given.get("path"), Filled) else ()
    if any(not value.strip(" /.") or ".." in value.split("/") for value in in_path):
        reader.refuse(location, "a variable in the path is empty or holds '..', so the path is another folder's")
    if given.get("format") == "jdbc" and not given.get("table"):
        reader.refuse(location, "a JDBC sink needs a table")
    given.setdefault("annotate", role == "invalid")
    if given.setdefault("mode", "append" if role == "report" else None) == "error":
        given["mode"] = None
    given.update({key: tuple(given.get(key, ())) for key in ("partition_by", "columns", "rules")})
    return Sink(role=role, **given)

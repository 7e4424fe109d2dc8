"""Turns a task's rendered arguments and its run into the request that travels with the job."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_provider_sparkdq.compat import NOT_MAPPED, map_index
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.launch.request import Request
from sparkdq_engine.options import RunOptions
from sparkdq_engine.suite import Overrides, Suite, is_uri, load_suite, suite_text
from sparkdq_engine.suite.documents import local_path
from sparkdq_engine.suite.instants import parse_instant

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import Context

_RUN_VARIABLES = ("ds", "ds_nodash", "ts", "ts_nodash", "run_id", "data_interval_start", "data_interval_end")


@dataclass(frozen=True)
class CheckedRequest:
    request: Request
    #: None when only the driver can read the suite.
    suite: Suite | None
    #: Where the suite's modules are looked for.
    folder: Path

    def suite_in(self, environment: Mapping[str, str] | None) -> Suite | None:
        """The suite as a driver with this environment reads it, or else with ``{{ env.NAME }}`` left in."""
        if self.suite is not None and environment is not None:
            # spark-env.sh can set variables that the worker does not see.
            with suppress(SuiteError):
                source, overrides = self.request.suite, self.request.overrides
                return load_suite(source, overrides, folder=self.folder, early=True, environment=environment)
        return self.suite

    @property
    def connection_ids(self) -> set[str]:
        if self.suite is not None:
            return self.suite.connection_ids
        overrides = self.request.overrides
        places = [getattr(overrides, each.name) for each in fields(overrides) if each.name != "variables"]
        places += overrides.references.values()
        return {place["conn_id"] for place in places if isinstance(place, dict) and "conn_id" in place}


def check_request(
    source: Any, overrides: Overrides, context: Context, *, dag_folder: Path, options: RunOptions
) -> CheckedRequest:
    """Raises ``SuiteError`` for all that is known to be wrong without starting Spark.

    :param options: what the task sets. The run's id and its place in the history are added here.
    """
    if isinstance(source, os.PathLike):
        source = str(source)
    suite, folder = None, dag_folder
    if not (isinstance(source, str) and is_uri(source)):
        if isinstance(source, str):
            path = dag_folder / local_path(source)
            source, folder = suite_text(path), path.parent
        else:
            # A suite with no name takes its file's. Tasks that share a report must not share a history.
            ti = context["ti"]
            source = replace(suite_text(source), name=f"{ti.dag_id}.{ti.task_id}.json")
        suite = load_suite(source, overrides, folder=folder, early=True)
        suite.require_input()
    logical_date = context.get("logical_date")
    options = replace(
        options,
        now=None if options.now is None else parse_instant(as_json(options.now)).isoformat(),
        as_of=logical_date.isoformat() if logical_date else None,
        run_id=_run_id(context, map_index(context)),
        siblings=None if map_index(context) == NOT_MAPPED else _run_id(context, "*"),
    )
    return CheckedRequest(Request(source, overrides, options), suite, folder)


def run_variables(context: Context) -> dict[str, Any]:
    """Those that this run has: one with no logical date has no ``ds``."""
    values: Mapping[str, Any] = context
    return {name: as_json(values[name]) for name in _RUN_VARIABLES if values.get(name) is not None}


def as_json(value: Any) -> Any:
    """A rendered value as JSON holds it. Native rendering and XCom hand over dates, paths and lazy sequences."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [as_json(item) for item in value]
    return value.isoformat() if isinstance(value, date) else str(value)


def text(value: Any) -> str | None:
    """Native rendering turns ``{{ ds_nodash }}`` into a number, also where it is a name."""
    return None if value is None else str(value)


def place(value: Any) -> Any:
    return as_json(value) if isinstance(value, Mapping | list) else text(value)


def _run_id(context: Context, index: int | str) -> str:
    """The same on a retry or a clear, and different for every other task instance."""
    ti = context["ti"]
    loop = context.get("loop")
    iteration = f".{loop.index}" if loop else ""
    return f"{ti.dag_id}/{ti.task_id}/{index}{iteration}/{ti.run_id}"

"""The commands beside the job that need Spark: ``profile`` and ``history``."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from sparkdq_engine.checks.values import counted
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.job.progress import showing_progress
from sparkdq_engine.job.session import session
from sparkdq_engine.local_files import write_local
from sparkdq_engine.suite import Suite, load_suite
from sparkdq_engine.suite.instants import parse_instant


def _reading(place: Mapping[str, Any]) -> Suite:
    """A place from the command line is read like a suite's input."""
    return load_suite({"input": place, "rules": [{"type": "row_count"}]})


def profile_input(
    place: dict[str, Any], output: str | None, now: str | None, remote: str | None, conf: Mapping[str, str]
) -> None:
    suite = _reading(place)
    source, moment = suite.require_input(), parse_instant(now or datetime.now(timezone.utc))
    steps = [step for step in Path(source.label).parts if not set("*?=") & set(step)] or ["suite"]
    name = re.sub(r"\W+", "_", steps[-1].split(".")[0 if source.path else -1]).strip("_") or "suite"
    destination = Path(output or f"{name}.yml")
    if destination.is_file() and not destination.is_symlink():
        raise SuiteError(f"{destination} exists; remove it, or name another file with --output")
    with session(suite, remote, conf) as spark, showing_progress(spark):
        from sparkdq_engine import profiling
        from sparkdq_engine.profiling.source import profile_source
        from sparkdq_engine.spark.session import Session
        from sparkdq_engine.storage.connectors import connected

        with Session(spark) as reading:
            found = profile_source(connected(source, suite.secrets), reading, moment)
    print(profiling.profile_text(found.profile))
    for remark in found.remarks:
        print(remark)
    write_local(destination, profiling.suggest_suite(found.profile, name, found.declarations.added_to(place)))
    print(f"Wrote {destination}. Its values come from the data: read it before you commit it.")


def write_history(place: dict[str, Any], html: str, remote: str | None, conf: Mapping[str, str]) -> None:
    suite = _reading(place)
    with session(suite, remote, conf) as spark, showing_progress(spark):
        from sparkdq_engine.reporting.pages import history_page
        from sparkdq_engine.spark.session import Session
        from sparkdq_engine.storage.connectors import connected
        from sparkdq_engine.storage.documents import write_text
        from sparkdq_engine.storage.history.report import read_report

        with Session(spark) as reading:
            rows = read_report(reading, connected(suite.require_input(), suite.secrets))
            write_text(reading, html, history_page(rows))
    print(f"Wrote {html}: {counted(len({(row.pipeline, row.run_id) for row in rows}), 'run')}.")

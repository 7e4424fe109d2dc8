"""Runs three days of dags_examples/orders_gate.py through Airflow and spark-submit, and prints what happened."""

from __future__ import annotations

import json
import os
import runpy
import shutil
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TextIO

from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import RunResult

EXAMPLE = Path(__file__).resolve().parent.parent / "dags_examples" / "orders_gate.py"
DAYS = [datetime(2025, 3, day, tzinfo=timezone.utc) for day in (1, 2, 3)]
ROUTES = ("load", "notify", "page")
ROWS_SHOWN = 3


def main(scratch: Path) -> int:
    for made_by_last_demo in ("airflow", "orders"):
        shutil.rmtree(scratch / made_by_last_demo, ignore_errors=True)
    scratch.mkdir(parents=True, exist_ok=True)
    log = scratch / "airflow.log"
    screen = send_output_to(log)
    print(f"Setting up Airflow in {scratch}. Its log is {log}.", file=screen)
    dag = set_up_airflow(scratch)
    for day in DAYS:
        print(f"\n--- {day:%Y-%m-%d} ---", file=screen)
        run = dag.test(logical_date=day)
        instances = {each.task_id: each for each in run.get_task_instances()}
        summary = instances["check"].xcom_pull(task_ids="check")
        if summary is None:
            print(f"The check gave no verdict: {last_error(log)}\nThe whole story is in {log}.", file=screen)
            return 1
        result = RunResult.from_dict(summary)
        taken = [name for name in ROUTES if instances[name].state in ("success", "failed")]
        print(summary_text(result), *quarantine_lines(result), sep="\n", file=screen)
        print(f"route: {' + '.join(taken)}; DAG run: {run.state}", file=screen)
    print(f"\nThe valid rows, the quarantine and the report are in {scratch / 'orders'}.", file=screen)
    return 0


def send_output_to(log: Path) -> TextIO:
    """Airflow logs to both standard streams. Returns what was standard output."""
    screen = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    terminal_errors = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1)
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}\nSee {log}.", file=terminal_errors)
    return screen


def set_up_airflow(scratch: Path) -> Any:
    # Settings of the user's own Airflow, such as its database, must not reach the demo.
    for name in [name for name in os.environ if name.startswith("AIRFLOW_")]:
        del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=str(scratch / "airflow"),
        AIRFLOW__CORE__DAGS_FOLDER=str(EXAMPLE.parent),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__LOGGING__COLORED_CONSOLE_LOG="False",
        SPARKDQ_EXAMPLES_OUT=str(scratch),
    )
    from airflow.utils.db import initdb

    initdb()
    return runpy.run_path(str(EXAMPLE))["dag"]


def quarantine_lines(result: RunResult) -> list[str]:
    if not result.invalid_rows:
        return []
    files = sorted(Path(result.written["invalid"]).glob("[!._]*.json"))
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    shown = [f"  order {row['id']}: {'; '.join(each['message'] for each in row['_errors'])}" for row in rows]
    more = [f"  and {len(rows) - ROWS_SHOWN} more"] if len(rows) > ROWS_SHOWN else []
    return [f"in quarantine: {len(rows)}", *shown[:ROWS_SHOWN], *more]


def last_error(log: Path) -> str:
    sys.stdout.flush()
    return next((line for line in reversed(log.read_text().splitlines()) if "Exception: " in line), "no error logged")


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".demo").resolve()))

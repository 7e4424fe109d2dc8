"""Sends a run's counts and duration to Airflow's metrics."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from airflow.providers.common.compat.sdk import Stats

if TYPE_CHECKING:
    from sparkdq_engine.results import RunResult


def send_metrics(dag_id: str, task_id: str, result: RunResult) -> None:
    gauges = {"rows": result.row_count, **{f"rules.{severity}": count for severity, count in result.counts.items()}}
    if result.invalid_rows is not None:
        gauges["invalid_rows"] = result.invalid_rows
    # Twice, as Airflow sends its own: plain StatsD drops tags, so one name holds the ids.
    for prefix, tags in (("sparkdq", {"dag_id": dag_id, "task_id": task_id}), (f"sparkdq.{dag_id}.{task_id}", {})):
        Stats.incr(f"{prefix}.runs.{result.severity}", tags=tags)
        Stats.timing(f"{prefix}.duration", timedelta(seconds=result.duration_seconds), tags=tags)
        for name, value in gauges.items():
            Stats.gauge(f"{prefix}.{name}", value, tags=tags)

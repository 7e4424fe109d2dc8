"""What a validation's outlet assets are told."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_sparkdq.compat import is_asset

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import BaseOperator, Context

    from sparkdq_engine.results import RunResult


def update_outlets(task: BaseOperator, result: RunResult, context: Context) -> None:
    if not result.passed:
        # Airflow emits an event for each outlet that a task still has when it succeeds.
        task.outlets = []
    for outlet in filter(is_asset, task.outlets):
        context["outlet_events"][outlet].extra.update(
            severity=result.severity,
            row_count=result.row_count,
            invalid_rows=result.invalid_rows,
            counts=dict(result.counts),
            written=dict(result.written),
        )

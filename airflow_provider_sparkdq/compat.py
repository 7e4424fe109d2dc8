"""The differences between Airflow 2 and 3 that ``airflow.providers.common.compat`` does not hide."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import Asset
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import BaseOperator, Context

NOT_MAPPED = -1


def map_index(context: Context) -> int:
    index = context["ti"].map_index
    return NOT_MAPPED if index is None else index


def execute_as(base: type[BaseOperator], task: BaseOperator, context: Context) -> Any:
    """``super().execute``, without the guard that mistakes it for one operator being run inside another."""
    return inspect.unwrap(base.execute)(task, context)


def task_states(context: Context, task_id: str, index: int | None = None) -> dict[int, str | None]:
    """The state of each instance of a task in this DAG run, or of the one at ``index``, by map index."""
    ti: Any = context["ti"]
    if not AIRFLOW_V_3_0_PLUS:
        instances = [each for each in ti.get_dagrun().get_task_instances() if each.task_id == task_id]
        return {each.map_index: each.state for each in instances if index in (None, each.map_index)}
    by_run = ti.get_task_states(dag_id=ti.dag_id, run_ids=[ti.run_id], task_ids=[task_id], map_index=index)
    return {
        NOT_MAPPED if key == task_id else int(key.removeprefix(f"{task_id}_")): state
        for key, state in by_run.get(ti.run_id, {}).items()
    }


def skip_mapped_instances(context: Context, task_ids: Collection[str]) -> None:
    """Airflow 2's branches skip only the instance with their own map index, so a mapped task on a lost route runs."""
    if AIRFLOW_V_3_0_PLUS or map_index(context) != NOT_MAPPED:
        return
    ti: Any = context["ti"]
    for each in ti.get_dagrun().get_task_instances():
        if each.task_id in task_ids and each.map_index != NOT_MAPPED:
            each.set_state("skipped")


def is_asset(outlet: object) -> bool:
    """Whether a successful task emits an event for this outlet. Aliases and lineage entities get none."""
    if not AIRFLOW_V_3_0_PLUS:
        return isinstance(outlet, Asset)
    from airflow.sdk.definitions.asset import AssetRef

    return isinstance(outlet, Asset | AssetRef)

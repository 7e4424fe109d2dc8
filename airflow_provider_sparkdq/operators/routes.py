"""Finds the tasks on a branch's routes, and refuses wiring through which bad data would get past it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException

from airflow_provider_sparkdq.compat import NOT_MAPPED
from sparkdq_engine.errors import did_you_mean

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import BaseOperator


def find_node(branch: BaseOperator, name: str) -> Any:
    """The task or task group of that name, looked for in the branch's own group first."""
    nodes = {**branch.dag.task_group_dict, **branch.dag.task_dict}
    group: Any = branch.task_group
    in_group = group.child_id(name) if group else name
    if in_group not in nodes and name not in nodes:
        raise AirflowFailException(f"{branch.task_id}: there is no task {name!r}{did_you_mean(name, nodes)}")
    return nodes.get(in_group, nodes.get(name))


def first_tasks(branch: BaseOperator, names: Iterable[str]) -> list[str]:
    return [task.task_id for name in names for task in find_node(branch, name).roots]


def with_all_downstream(branch: BaseOperator, task_ids: Iterable[str]) -> set[str]:
    tasks = [branch.dag.get_task(task_id) for task_id in task_ids]
    return {each for task in tasks for each in (task.task_id, *task.get_flat_relative_ids(upstream=False))}


def mapped_group_id(task: Any) -> str | None:
    group = task.get_closest_mapped_task_group()
    return group.group_id if group else None


def check_wiring(branch: BaseOperator, routes: Mapping[str, list[str]], index: int) -> None:
    """Every route is checked on every run, so that a mistake shows before the night on which that route is needed."""
    for severity, task_ids in routes.items():
        if loose := sorted(set(task_ids) - branch.downstream_task_ids):
            raise AirflowFailException(
                f"on_{severity} names {', '.join(loose)}, which must be directly downstream of {branch.task_id}."
            )
    on_fail = set(routes.get("fail", ()))
    if reached := sorted((set(routes["pass"]) - on_fail) & with_all_downstream(branch, on_fail)):
        raise AirflowFailException(
            f"{', '.join(reached)} is on the pass route but also downstream of the fail route, so Airflow would run "
            "it on failed data. Remove that dependency, or name it in on_fail too if this is meant."
        )
    group = mapped_group_id(branch)
    if index != NOT_MAPPED and (
        group is None or any(mapped_group_id(task) != group for task in branch.downstream_list)
    ):
        raise AirflowFailException(
            "A mapped branch can skip only tasks of its own mapped task group. Put the branch and its routes in one "
            "group, or use one unmapped branch after the mapped validation."
        )

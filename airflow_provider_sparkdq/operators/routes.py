"""Finds the tasks on a branch's routes, and sees to it that failed data takes the fail route and no other."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException

from airflow_provider_sparkdq.compat import NOT_MAPPED
from sparkdq_engine.errors import did_you_mean

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import BaseOperator

#: Under these trigger rules, one failed upstream task keeps a task from running.
_NEEDS_NO_FAILURE = ("all_success", "none_failed", "none_failed_min_one_success")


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


def only_on_fail_route(branch: BaseOperator, routes: Mapping[str, list[str]]) -> set[str]:
    """The fail route's tasks, and those below them that no other route's own tasks lead to."""
    on_fail = set(routes.get("fail", ())) & branch.downstream_task_ids
    others = {task_id for task_ids in routes.values() for task_id in task_ids} - on_fail
    return on_fail | (with_all_downstream(branch, on_fail) - with_all_downstream(branch, others))


def detach(branch: BaseOperator, task_ids: Iterable[str], validation_ids: Collection[str]) -> None:
    """Removes the direct dependencies of these tasks on the validations. They still wait for them, through the branch.

    ``page(check.output)`` makes ``check`` an upstream task of ``page``. A check that blocks the data is a failed task,
    so Airflow would mark ``page`` as ``upstream_failed`` just when it is needed.
    """
    for task in map(branch.dag.get_task, task_ids):
        if task.trigger_rule in _NEEDS_NO_FAILURE:
            for task_id in task.upstream_task_ids & branch.upstream_task_ids & set(validation_ids):
                task.upstream_task_ids.remove(task_id)
                branch.dag.get_task(task_id).downstream_task_ids.remove(task.task_id)


def check_fail_route_can_run(branch: BaseOperator, on_fail: Iterable[str], blocking_ids: Iterable[str]) -> None:
    """Refuses ``check >> describe >> page``, where a blocked check stops ``describe``, and so ``page``."""
    stopped, last = set[str](), set(blocking_ids)
    while last:
        below = {task for task_id in last for task in branch.dag.get_task(task_id).downstream_list}
        last = {task.task_id for task in below if task.trigger_rule in _NEEDS_NO_FAILURE} - stopped - {branch.task_id}
        stopped |= last
    for task_id in sorted(stopped.intersection(on_fail)):
        if between := ", ".join(sorted(branch.dag.get_task(task_id).upstream_task_ids & stopped - set(on_fail))):
            raise AirflowFailException(
                f"{task_id} is on the fail route, but waits for {between}, which cannot run once a validation has "
                f"blocked the data. Name {between} in on_fail too, or give it the trigger rule all_done."
            )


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

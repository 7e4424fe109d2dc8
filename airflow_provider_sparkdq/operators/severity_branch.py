"""Chooses what runs next from the worst severity that validations found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException, BaseBranchOperator, XComArg

from airflow_provider_sparkdq.compat import map_index, skip_mapped_instances, task_states
from airflow_provider_sparkdq.operators.routes import (
    check_fail_route_can_run,
    check_wiring,
    detach,
    find_node,
    first_tasks,
    mapped_group_id,
    only_on_fail_route,
    with_all_downstream,
)
from sparkdq_engine.results import SEVERITIES, Severity, worst

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import BaseOperator, Context, MappedOperator, TaskGroup

    Task = str | BaseOperator | MappedOperator | XComArg
    Route = Task | TaskGroup | Sequence[Task | TaskGroup]


class _Verdict(NamedTuple):
    severity: Severity
    #: Whether failed data would have failed the task.
    can_block: bool


class SeverityBranchOperator(BaseBranchOperator):
    """Follow one route by the worst severity of the validations, and skip the others.

    A validation that ended without a verdict fails the branch, so that no route runs.

    :param validation: One or more validation tasks, mapped or not. They become upstream tasks of this one.
    :param on_pass: The tasks or task groups to follow. Names must be wired with ``>>``; objects are wired here.
    :param on_warn: By default, ``on_pass``.
    :param on_fail: By default there is none, and failed data fails the branch. Its tasks may take a
        validation's output.
    :param trigger_rule: ``all_done``, since a validation that blocks the data ends as a failed task.
    """

    ui_color = "#fdf0c8"

    def __init__(
        self,
        *,
        validation: Task | Sequence[Task],
        on_pass: Route,
        on_warn: Route | None = None,
        on_fail: Route | None = None,
        trigger_rule: str = "all_done",
        **kwargs: Any,
    ) -> None:
        super().__init__(trigger_rule=trigger_rule, **kwargs)
        validations = [find_node(self, each) if isinstance(each, str) else each for each in _nodes(validation)]
        if not validations:
            raise ValueError("validation must name at least one task")
        self.validation_ids: list[str] = [task.task_id for task in validations]
        given = {"pass": on_pass, "warn": on_pass if on_warn is None else on_warn, "fail": on_fail}
        routes = {severity: _nodes(route) for severity, route in given.items() if route is not None}
        self.routes = {
            severity: [each if isinstance(each, str) else each.node_id for each in nodes]
            for severity, nodes in routes.items()
        }
        if not kwargs.get("_airflow_from_mapped"):
            self.set_upstream(validations)
            objects = {each.node_id: each for nodes in routes.values() for each in nodes if not isinstance(each, str)}
            self.set_downstream(list(objects.values()))

    def set_downstream(self, *args: Any, **kwargs: Any) -> None:
        super().set_downstream(*args, **kwargs)
        # A name may be that of a task which is not defined yet.
        for name in self.routes.get("fail", ()):
            with suppress(AirflowFailException):
                detach(self, self.downstream_task_ids.intersection(first_tasks(self, [name])), self.validation_ids)

    def prepare_template(self) -> None:
        """Airflow calls this when it has loaded the DAG's file, so the wiring is complete."""
        # A name that is wrong is reported when the branch runs.
        with suppress(AirflowFailException):
            detach(self, only_on_fail_route(self, self._first_tasks()), self.validation_ids)

    def _first_tasks(self) -> dict[str, list[str]]:
        return {severity: first_tasks(self, names) for severity, names in self.routes.items()}

    def choose_branch(self, context: Context) -> list[str]:
        routes = self._first_tasks()
        check_wiring(self, routes, map_index(context))
        verdicts = {task_id: list(self._verdicts(task_id, context)) for task_id in self.validation_ids}
        severities = [each.severity for found in verdicts.values() for each in found]
        if not severities:
            raise AirflowSkipException("Every validation was skipped.")
        severity = worst(severities)
        if severity != "fail":
            blocking = [name for name, found in verdicts.items() if any(each.can_block for each in found)]
            check_fail_route_can_run(self, routes.get("fail", ()), blocking)
        # Skipping raises, so nothing can be pushed afterwards.
        context["ti"].xcom_push(key="severity", value=severity)
        if severity not in routes:
            raise AirflowFailException("The data failed validation, and the branch has no on_fail.")
        if severity != "fail":
            self._require_other_upstreams(context)
        self.log.info("The severity is %s.", severity)
        if self.do_xcom_push:
            context["ti"].xcom_push(key="return_value", value=routes[severity])
        skip_mapped_instances(context, self.downstream_task_ids - with_all_downstream(self, routes[severity]))
        return routes[severity]

    def _verdicts(self, task_id: str, context: Context) -> Iterator[_Verdict]:
        states = self._states(task_id, context)
        if not states:
            raise AirflowFailException(f"{task_id} has no instance in this run, so no route is safe.")
        for index, state in states.items():
            if state in ("skipped", "removed"):
                continue
            summary = context["ti"].xcom_pull(task_ids=task_id, map_indexes=index)
            severity = _severity(summary)
            # A cleared task keeps its old XCom until it runs again, so the state must agree with the summary.
            if severity is None or not (state == "success" or (state, severity) == ("failed", "fail")):
                instance = task_id if index < 0 else f"{task_id}[{index}]"
                raise AirflowFailException(f"{instance} gave no verdict (its state is {state}), so no route is safe.")
            yield _Verdict(severity, can_block=summary.get("on_failure") == "fail")

    def _require_other_upstreams(self, context: Context) -> None:
        """``all_done`` is there for the validations. It must not hide the failure of any other upstream task."""
        if self.trigger_rule != "all_done":
            return
        for task_id in sorted(self.upstream_task_ids - set(self.validation_ids)):
            if {"failed", "upstream_failed"} & set(self._states(task_id, context).values()):
                raise AirflowFailException(f"The upstream task {task_id} failed.")

    def _states(self, task_id: str, context: Context) -> dict[int, str | None]:
        """In a mapped task group, only the instance with this branch's own index counts."""
        group = mapped_group_id(self)
        shares_index = group is not None and group == mapped_group_id(self.dag.get_task(task_id))
        return task_states(context, task_id, map_index(context) if shares_index else None)


def _nodes(given: Any) -> list[Any]:
    listed = given if isinstance(given, list | tuple | set) else [given]
    return [each.operator if isinstance(each, XComArg) else each for each in listed]  # type: ignore[attr-defined]


def _severity(summary: object) -> Severity | None:
    if not isinstance(summary, Mapping):
        return None
    if summary.get("status") == "blocked":
        return "fail"
    if summary.get("status") != "completed":
        return None
    return next((severity for severity in SEVERITIES if severity == summary.get("severity")), None)

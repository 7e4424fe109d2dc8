"""The gate: runs a suite with spark-submit, and lets the DAG go on only if the data may."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.common.compat.sdk import AirflowException, AirflowFailException

from airflow_provider_sparkdq.signals.assets import update_outlets
from airflow_provider_sparkdq.signals.callbacks import RULES_IN_MESSAGE, Callback, call_back
from airflow_provider_sparkdq.signals.metrics import send_metrics
from airflow_provider_sparkdq.submission.cluster import DEFAULT_CONN_ID, Cluster
from airflow_provider_sparkdq.submission.jdbc import connection_environment
from airflow_provider_sparkdq.submission.launch import with_defaults
from airflow_provider_sparkdq.submission.request import (
    CheckedRequest,
    as_json,
    check_request,
    place,
    run_variables,
    text,
)
from airflow_provider_sparkdq.submission.result_file import ResultFile
from airflow_provider_sparkdq.submission.spark_provider import BundleSubmitOperator
from airflow_provider_sparkdq.submission.workspace import Workspace
from sparkdq_engine.errors import SparkDQError, SuiteError
from sparkdq_engine.launch.bundle import write_bundle
from sparkdq_engine.options import RunOptions
from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import RunResult
from sparkdq_engine.suite import Overrides

if TYPE_CHECKING:
    import jinja2
    from airflow.providers.common.compat.sdk import Context, XComArg
    from airflow.providers.openlineage.extractors import OperatorLineage

    Place = str | os.PathLike[str] | Mapping[str, Any] | XComArg


class WrongSuiteError(AirflowFailException):
    """The suite or the task's arguments are wrong, so the task is not retried."""


class ValidationOperator(BundleSubmitOperator):
    """Validate data with Spark, and push the summary to XCom.

    The task fails without a retry when the data is blocked or the suite is wrong, and is retried when Spark, the
    input or a write failed. Other arguments are those of ``SparkSubmitOperator``.

    :param suite: A path relative to the DAG's file (templated), a URI that Spark can read, a dict, a list of rules,
        or another task's output. Jinja never renders the text of rules.
    :param input: Overrides the suite's input. A string replaces only its path. (templated)
    :param references: Overrides or adds references, by name. (templated)
    :param report: Overrides where the report goes. (templated)
    :param valid: Overrides where valid rows go. (templated)
    :param invalid: Overrides where invalid rows go. (templated)
    :param on_failure: ``fail``, ``warn`` or ``skip``; overrides the suite's. (templated)
    :param select: Which table's rules to use, when the file holds several. (templated)
    :param variables: Values for ``{{ name }}`` in the suite, over ``ds``, ``ts``, ``run_id`` and the data
        interval. (templated)
    :param now: The clock that rules use. The wall clock by default. (templated)
    :param html: Where the driver writes the run's page. (templated)
    :param plain: Turns every fast method off, to check an answer.
    :param result_path: Where the result comes back; needed in cluster mode. A folder, or a file that ends in
        ``.json`` and is kept. (templated)
    :param result_conn_id: The connection with which Airflow reads ``result_path``. (templated)
    :param on_warning_callback: Functions or notifiers, called when the DAG goes on although rules were broken.
        Their context also has ``validation``, the summary, and ``validation_text``.
    :param conn_id: The Spark connection. By default ``spark_default``, or local mode if that is not defined.
    """

    template_fields: Sequence[str] = (
        "suite",
        "input",
        "references",
        "report",
        "valid",
        "invalid",
        "on_failure",
        "select",
        "variables",
        "now",
        "html",
        "result_path",
        "result_conn_id",
        *(name for name in SparkSubmitOperator.template_fields if not name.startswith("application")),
    )
    ui_color = "#d7ecd9"

    def __init__(
        self,
        *,
        suite: Place | Sequence[Any],
        input: Place | None = None,
        references: Mapping[str, Place] | XComArg | None = None,
        report: Place | None = None,
        valid: Place | None = None,
        invalid: Place | None = None,
        on_failure: str | None = None,
        select: str | XComArg | None = None,
        variables: Mapping[str, Any] | XComArg | None = None,
        now: str | datetime | None = None,
        html: str | os.PathLike[str] | None = None,
        plain: bool = False,
        result_path: str | os.PathLike[str] | None = None,
        result_conn_id: str | None = None,
        on_warning_callback: Callback | Sequence[Callback] | None = None,
        conn_id: str | None = None,
        name: str = "sparkdq {{ ti.dag_id }}.{{ ti.task_id }}",
        **kwargs: Any,
    ) -> None:
        if taken := sorted({"application", "application_args", "java_class"} & kwargs.keys()):
            raise TypeError(f"{type(self).__name__} submits its own job, so it takes no {' or '.join(taken)}")
        super().__init__(conn_id=conn_id or DEFAULT_CONN_ID, name=name, **kwargs)
        self.suite = suite
        self.input = input
        self.references = references
        self.report = report
        self.valid = valid
        self.invalid = invalid
        self.on_failure = on_failure
        self.select = select
        self.variables = variables
        self.now = now
        self.html = html
        self.plain = plain
        self.result_path = result_path
        self.result_conn_id = result_conn_id
        self.on_warning_callback = on_warning_callback
        # A result belongs to one try, so a retry must submit again rather than rejoin the last try's job.
        self.durable = False
        self._given_conn_id = conn_id
        self._input_was_given = input is not None
        self._last_run: tuple[CheckedRequest, Cluster, RunResult] | None = None

    def execute(self, context: Context) -> dict[str, Any]:  # type: ignore[override]
        try:
            result = self._validate(context)
        except SparkDQError as error:
            raise AirflowException(str(error)) from None
        return self._conclude(result, context)

    def render_template(
        self,
        content: Any,
        context: Context,
        jinja_env: jinja2.Environment | None = None,
        seen_oids: set[int] | None = None,
    ) -> Any:
        if isinstance(content, str) and "{" not in content:
            # Native rendering would turn the text "1.10" into the number 1.1.
            return content
        if content is self.suite and not isinstance(content, str):
            return _with_outputs_resolved(content, context)
        return super().render_template(content, context, jinja_env, seen_oids)

    def get_openlineage_facets_on_complete(self, task_instance: object) -> OperatorLineage[Any, Any]:
        """OpenLineage calls this when the task has failed, too."""
        from airflow.providers.openlineage.extractors import OperatorLineage

        from airflow_provider_sparkdq.signals.lineage import lineage

        if self._last_run is None:
            return OperatorLineage()
        checked, cluster, result = self._last_run
        environment = None if cluster.remote_driver else {**os.environ, **self._env_vars_as_text()}
        return lineage(checked.suite_in(environment), result)

    def _validate(self, context: Context, write_only_on: list[str] | None = None) -> RunResult:
        """Run the job once. Raises ``InputMissingError`` when there is nothing to read yet."""
        try:
            checked = self._checked_request(context, write_only_on)
            return self._run(checked, context)
        except SuiteError as error:
            raise WrongSuiteError(str(error)) from None

    def _conclude(self, result: RunResult, context: Context) -> dict[str, Any]:
        """Record a verdict, then raise if it stops the DAG."""
        send_metrics(self.dag_id, self.task_id, result)
        message = summary_text(result, limit=RULES_IN_MESSAGE)
        if result.status == "blocked":
            self._push_before_failing(result, context)
            raise AirflowFailException(message)
        update_outlets(self, result, context)
        warns = result.severity != "pass" and result.on_failure != "skip"
        self.log.log(logging.WARNING if warns else logging.INFO, "%s", message.splitlines()[0])
        if warns:
            call_back(self.on_warning_callback, result, context)
        return result.to_xcom()

    def _push_before_failing(self, result: RunResult, context: Context) -> None:
        if self.do_xcom_push:
            context["ti"].xcom_push(key="return_value", value=result.to_xcom())

    def _suite_source(self) -> Any:
        return self.suite

    def _checked_request(self, context: Context, write_only_on: list[str] | None) -> CheckedRequest:
        if self._input_was_given and not self.input:
            raise SuiteError("input was given, but came out empty; the suite's own input is not used in its place")
        for argument in ("references", "variables"):
            if not isinstance(getattr(self, argument) or {}, Mapping):
                raise SuiteError(f"{argument} must be a dict")
        overrides = Overrides(
            input=place(self.input),
            references={name: place(each) for name, each in as_json(self.references or {}).items()},
            report=place(self.report),
            valid=place(self.valid),
            invalid=place(self.invalid),
            on_failure=text(self.on_failure),
            select=text(self.select),
            variables={**run_variables(context), **as_json(self.variables or {})},
        )
        options = RunOptions(now=self.now, html=text(self.html), plain=self.plain, write_only_on=write_only_on)
        folder = Path(self.dag.fileloc).parent
        return check_request(self._suite_source(), overrides, context, dag_folder=folder, options=options)

    def _run(self, checked: CheckedRequest, context: Context) -> RunResult:
        cluster = self._find_cluster(self._given_conn_id)
        environment = connection_environment(checked.connection_ids, cluster)
        with ExitStack() as stack:
            workspace = stack.enter_context(closing(Workspace()))
            result_file = ResultFile(text(self.result_path), self.result_conn_id, cluster, workspace.folder)
            stack.callback(result_file.close)
            request = replace(checked.request, result=result_file.uri, attempt=result_file.attempt)
            bundle = write_bundle(workspace.folder, request, checked.suite.modules if checked.suite else ())
            launch = self._plan_launch(cluster, workspace, environment)
            launch = stack.enter_context(with_defaults(launch, checked.suite, self.properties_file))
            self._submit(launch, bundle, context)
            result = result_file.read()
        if cluster.remote_driver:
            # What the job printed is in the driver's log, not in this one.
            self.log.info("%s", summary_text(result))
        self._last_run = (checked, cluster, result)
        return result


def _with_outputs_resolved(suite: Any, context: Context) -> Any:
    """The suite with other tasks' outputs filled in and its text untouched: Jinja would change a regex in silence."""
    if hasattr(suite, "iter_references"):
        return suite.resolve(context)
    if isinstance(suite, Mapping):
        return {key: _with_outputs_resolved(value, context) for key, value in suite.items()}
    if isinstance(suite, list | tuple):
        return [_with_outputs_resolved(item, context) for item in suite]
    return suite

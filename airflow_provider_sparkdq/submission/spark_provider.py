"""Our changes to the Spark provider's operator and hook. No other module uses their private fields."""

from __future__ import annotations

import contextlib
import copy
import os
import signal
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.common.compat.sdk import AirflowException, AirflowFailException, AirflowTaskTimeout, redact

from airflow_provider_sparkdq.compat import execute_as
from airflow_provider_sparkdq.submission.cluster import Cluster, find_cluster
from airflow_provider_sparkdq.submission.launch import Launch
from airflow_provider_sparkdq.submission.workspace import GRACE_SECONDS, Workspace
from sparkdq_engine.launch.bundle import Bundle
from sparkdq_engine.launch.request import STAGED_FLAG

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import Context


class BundleSubmitOperator(SparkSubmitOperator):
    """Submits a staged bundle, as often as it is asked to. ``SparkSubmitOperator`` can submit only once."""

    _launch: Launch | None = None
    _running: BundleSubmitOperator | None = None
    _killed = False

    def on_kill(self) -> None:
        self._killed = True
        # Straight to the hook: provider 6's operator ends a YARN application only through the opt-in REST API.
        if self._running is not None and self._running._hook is not None:
            self._running._hook.on_kill()

    def _spark_conf(self) -> dict[str, str]:
        conf = {name: str(value) for name, value in (self.conf or {}).items()}
        return conf | ({"spark.driver.memory": self._driver_memory} if self._driver_memory else {})

    def _env_vars_as_text(self) -> dict[str, str]:
        return {name: str(value) for name, value in (self.env_vars or {}).items()}

    def _find_cluster(self, conn_id: str | None) -> Cluster:
        return find_cluster(conn_id, self._deploy_mode, self._spark_conf())

    def _plan_launch(self, cluster: Cluster, workspace: Workspace, environment: dict[str, str]) -> Launch:
        if not cluster.remote_driver:
            environment = self._env_vars_as_text() | environment
        return Launch(cluster, workspace, self._spark_binary, self._spark_conf(), environment)

    def _submit(self, launch: Launch, bundle: Bundle, context: Context) -> None:
        if self._killed:
            # Airflow 3 lets a task carry on after on_kill, as a sensor between two pokes would.
            raise AirflowException("The task was told to stop.")
        # SparkSubmitOperator changes its own fields and keeps its hook, so each submission gets a copy.
        job = copy.copy(self)
        job.application = str(bundle.job)
        job.application_args = [STAGED_FLAG]
        job.py_files = ",".join(filter(None, [str(bundle.zip), self.py_files]))
        job.conf = dict(launch.conf)
        job.env_vars = self._env_vars_as_text() if launch.cluster.remote_driver else None
        job.name = str(self.name)
        job._conn_id = launch.cluster.conn_id
        job._spark_binary = launch.spark_binary
        job._launch = launch
        self._running = job
        try:
            execute_as(SparkSubmitOperator, job, context)
        except (AirflowTaskTimeout, KeyboardInterrupt, SystemExit):
            # Airflow calls on_kill only after this has returned, too late to end a remote driver.
            self.on_kill()
            raise
        finally:
            self._running = None

    def _get_hook(self) -> SparkSubmitHook:
        try:
            hook = super()._get_hook()
        except NameError as error:
            if error.name != "kube_client":
                raise
            raise AirflowFailException("A Kubernetes master needs apache-airflow-providers-cncf-kubernetes.") from None
        return ValidationHook(hook, self._launch) if self._launch else hook


class ValidationHook(SparkSubmitHook):
    """Spark's own hook, with a private environment, redacted output and a kill that reaches the Python driver."""

    def __init__(self, configured: SparkSubmitHook, launch: Launch) -> None:
        # The constructor's arguments differ in each version of the Spark provider, so it is left to build the state.
        vars(self).update(vars(configured))
        self._launch = launch
        if not self._connection["master"].startswith(launch.cluster.master):
            raise AirflowException(f"The connection {launch.cluster.conn_id!r} could not be read a second time.")

    def submit(self, application: str = "", **kwargs: Any) -> str | None:
        environment = {**os.environ, **self._launch.environment}
        try:
            return super().submit(application, env=environment, **self._launch.workspace.popen_arguments, **kwargs)
        except FileNotFoundError:
            raise AirflowException(
                f"{self._connection['spark_binary']} was not found on the worker's PATH. The connection "
                f"{self._conn_id!r} names the master {self._connection['master']}: install the Spark client that "
                "matches it, or name that with spark_binary."
            ) from None

    def on_kill(self) -> None:
        # Only a live spark-submit is asked to end a remote driver; a local one needs SIGTERM to tidy up.
        if not self._launch.cluster.remote_driver:
            self._launch.workspace.signal(signal.SIGTERM)
            if self._submit_sp:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._submit_sp.wait(GRACE_SECONDS)
        try:
            super().on_kill()
        finally:
            self._launch.workspace.signal(signal.SIGKILL)
            if self._submit_sp:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._submit_sp.wait(1)

    def _process_spark_submit_log(self, itr: Iterator[Any]) -> None:
        # The last lines are quoted in the exception, which goes to callbacks and e-mails unmasked.
        super()._process_spark_submit_log(redact(line) for line in itr)

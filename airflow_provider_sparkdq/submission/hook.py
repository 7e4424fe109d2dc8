"""Spark's own hook, with a private environment, redacted output and a kill that reaches the Python driver."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.common.compat.sdk import AirflowException, redact

from airflow_provider_sparkdq.submission.launch import Launch
from airflow_provider_sparkdq.submission.workspace import GRACE_SECONDS


class ValidationHook(SparkSubmitHook):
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

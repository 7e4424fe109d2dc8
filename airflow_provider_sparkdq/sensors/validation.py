"""Waits until data passes its rules."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import (
    AirflowSensorTimeout,
    AirflowSkipException,
    BaseSensorOperator,
    PokeReturnValue,
)

from airflow_provider_sparkdq.compat import execute_as
from airflow_provider_sparkdq.operators.validation import ValidationOperator, WrongSuiteError
from airflow_provider_sparkdq.signals.callbacks import RULES_IN_MESSAGE
from airflow_provider_sparkdq.signals.metrics import send_metrics
from sparkdq_engine.errors import InputMissingError
from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import SEVERITIES, RunResult

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import Context


class ValidationSensor(BaseSensorOperator, ValidationOperator):
    """Submit the job on each poke until the severity is acceptable. Sinks are written only on that poke.

    It takes the arguments of ``ValidationOperator`` and of any sensor. An input that does not exist means "not yet".

    :param accept: The severities that end the wait.
    :param mode: ``reschedule`` by default, which frees the worker's slot between pokes.
    """

    def __init__(self, *, accept: str | Collection[str] = ("pass", "warn"), mode: str = "reschedule", **kwargs: Any):
        super().__init__(mode=mode, **kwargs)
        self.accept = [accept] if isinstance(accept, str) else list(accept)
        if "pass" not in self.accept or not set(self.accept) <= set(SEVERITIES):
            raise ValueError(f"accept must hold 'pass', and may hold 'warn' and 'fail'; got {accept!r}")
        self._waiting_on: RunResult | InputMissingError | None = None

    def poke(self, context: Context) -> PokeReturnValue:
        self._waiting_on = None
        try:
            result = self._validate(context, write_only_on=self.accept)
        except InputMissingError as error:
            self._waiting_on = error
        else:
            if result.severity in self.accept:
                return PokeReturnValue(is_done=True, xcom_value=self._conclude(result, context))
            self._waiting_on = result
        self.log.info("Not yet. %s", self._reason())
        return PokeReturnValue(is_done=False)

    def execute(self, context: Context) -> Any:
        try:
            return execute_as(BaseSensorOperator, self, context)
        except (AirflowSensorTimeout, AirflowSkipException) as error:
            if isinstance(error.__cause__, WrongSuiteError) and not self.never_fail:
                # soft_fail is for data that is late. It must not turn a typo into a skip, day after day.
                raise error.__cause__ from None
            if self._waiting_on is None:
                raise
            if isinstance(self._waiting_on, RunResult):
                send_metrics(self.dag_id, self.task_id, self._waiting_on)
                self._push_before_failing(self._waiting_on, context)
            raise type(error)(f"{error}\n{self._reason()}") from None

    def _reason(self) -> str:
        if isinstance(self._waiting_on, RunResult):
            return summary_text(self._waiting_on, limit=RULES_IN_MESSAGE)
        return str(self._waiting_on)

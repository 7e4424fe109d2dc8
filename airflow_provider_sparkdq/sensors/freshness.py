"""Waits until data holds a recent row."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow_provider_sparkdq.sensors.validation import ValidationSensor

if TYPE_CHECKING:
    from airflow_provider_sparkdq.operators.validation import Place


class FreshnessSensor(ValidationSensor):
    """Wait until the newest value of a column is recent enough. Other arguments are those of ``ValidationSensor``.

    :param input: A path, or a source as a suite writes it. (templated)
    :param column: A date or timestamp column. (templated)
    :param max_age: A ``timedelta``, seconds, or text such as ``90m``, ``6h`` or ``2d``. (templated)
    """

    template_fields: Sequence[str] = ("column", "max_age", *ValidationSensor.template_fields)

    def __init__(self, *, input: Place, column: str, max_age: timedelta | float | str, **kwargs: Any) -> None:
        if "suite" in kwargs:
            raise TypeError("FreshnessSensor makes its own suite; use ValidationSensor for other rules")
        super().__init__(suite=(), input=input, **kwargs)
        self.column = column
        self.max_age = max_age

    def _suite_source(self) -> list[dict[str, str]]:
        age = self.max_age.total_seconds() if isinstance(self.max_age, timedelta) else self.max_age
        limit = age if isinstance(age, str) else f"{age:f}".rstrip("0").rstrip(".") + "s"
        return [{"type": "freshness", "column": str(self.column), "must_be": f"<= {limit}"}]

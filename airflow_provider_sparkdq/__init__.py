"""A Spark data-quality gate for Airflow DAGs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_provider_sparkdq.operators.severity_branch import SeverityBranchOperator
    from airflow_provider_sparkdq.operators.validation import ValidationOperator
    from airflow_provider_sparkdq.sensors.freshness import FreshnessSensor
    from airflow_provider_sparkdq.sensors.validation import ValidationSensor

__all__ = ["FreshnessSensor", "SeverityBranchOperator", "ValidationOperator", "ValidationSensor"]

# Airflow imports this package while it is itself still being imported, so nothing is loaded until it is asked for.
_MODULES = {
    "FreshnessSensor": "sensors.freshness",
    "SeverityBranchOperator": "operators.severity_branch",
    "ValidationOperator": "operators.validation",
    "ValidationSensor": "sensors.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

"""What Airflow's provider manager shows and loads."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

DISTRIBUTION = "airflow-provider-sparkdq"


def get_provider_info() -> dict[str, Any]:
    def modules(*names: str) -> list[dict[str, Any]]:
        return [{"integration-name": "SparkDQ", "python-modules": [f"{__package__}.{name}" for name in names]}]

    return {
        "package-name": DISTRIBUTION,
        "name": "SparkDQ",
        "description": "A data-quality gate for Airflow DAGs, run by Spark.",
        "versions": [version(DISTRIBUTION)],
        "operators": modules("operators.validation", "operators.severity_branch"),
        "sensors": modules("sensors.validation", "sensors.freshness"),
    }

"""Adds the "Data quality" tab to Airflow 3's task instance page. On Airflow 2 it adds nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow.providers.common.compat.sdk import AirflowPlugin
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send


async def _app(scope: Scope, receive: Receive, send: Send) -> None:
    # Every Airflow process loads plugins, tasks included. Only the API server should pay for importing the app.
    from airflow_provider_sparkdq.plugin.app import app

    await app(scope, receive, send)


class SparkDQPlugin(AirflowPlugin):
    name = "sparkdq"

    if AIRFLOW_V_3_0_PLUS:
        fastapi_apps = [{"name": "sparkdq", "app": _app, "url_prefix": "/sparkdq"}]
        external_views = [
            {
                "name": "Data quality",
                "destination": "task_instance",
                "url_route": "data-quality",
                # Relative, so that it holds when Airflow is served under a path.
                "href": "sparkdq/dags/{DAG_ID}/tasks/{TASK_ID}/{MAP_INDEX}/runs/{RUN_ID}",
                # By a field, not a class name, so that users' subclasses get the tab too.
                "applies_to": {"task.template_fields": ["result_conn_id"]},
            }
        ]

"""Serves a task instance's page to those who may read its DAG's XComs."""

from __future__ import annotations

from typing import Literal

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.utils.session import create_session
from fastapi import Depends, FastAPI
from fastapi.responses import HTMLResponse

from airflow_provider_sparkdq.compat import NOT_MAPPED
from airflow_provider_sparkdq.plugin.summaries import TaskSummaries
from sparkdq_engine.reporting.pages import run_page
from sparkdq_engine.results import report_rows

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_NO_RESULT = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Data quality</title>
<body style="font-family: system-ui, sans-serif; margin: 2rem">
<h1 style="font-size: 1.2rem">No verdict</h1>
<p>This task instance has not finished, or ended before the data was judged. Its log says which.</p>
<p>A task in a loop, or one whose summary a custom XCom backend keeps elsewhere, cannot be shown here.</p>
</body></html>"""

app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))])


@app.get("/dags/{dag_id}/tasks/{task_id}/{map_index}/runs/{run_id:path}")
def task_instance_page(dag_id: str, task_id: str, map_index: int | Literal["{MAP_INDEX}"], run_id: str) -> HTMLResponse:
    # For a task that is not mapped, Airflow's UI leaves the placeholder as it is.
    index = map_index if isinstance(map_index, int) else NOT_MAPPED
    with create_session(scoped=False) as session:
        summaries = TaskSummaries(session, dag_id, task_id, index)
        result = summaries.of_run(run_id)
        if result is None:
            return HTMLResponse(_NO_RESULT, status_code=404, headers=_HEADERS)
        rows = [row for each in summaries.up_to(run_id) for row in report_rows(each)]
    return HTMLResponse(run_page(result, rows), headers=_HEADERS)

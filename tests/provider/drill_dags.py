"""DAGs that go wrong on purpose. They are copied beside the examples, and run by a real scheduler."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, task

from airflow_provider_sparkdq import SeverityBranchOperator, ValidationOperator

HERE = Path(__file__).parent
OUT = Path(os.environ["SPARKDQ_EXAMPLES_OUT"]) / "drills"


@task
def load():
    pass


def deliver(context):
    OUT.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "data/customers.csv", OUT / "late.csv")


with DAG("retried"):
    check = ValidationOperator(
        task_id="check",
        suite=[{"type": "unique", "columns": ["id"]}],
        input=OUT / "late.csv",
        valid={"path": str(OUT / "valid"), "format": "json", "mode": "append"},
        report={"path": str(OUT / "report"), "format": "json"},
        retries=1,
        retry_delay=timedelta(0),
        on_retry_callback=deliver,
    )
    SeverityBranchOperator(task_id="route", validation=check, on_pass=load())

with DAG("killed"):
    check = ValidationOperator(task_id="check", suite="stalling.json", input=HERE / "data/customers.csv")
    SeverityBranchOperator(task_id="route", validation=check, on_pass=load())

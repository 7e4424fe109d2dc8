"""Validate each day's orders, quarantine the bad rows, and route by severity.

Of the three days, the first passes, the second warns and the third fails.
"""

import os
from datetime import datetime
from pathlib import Path

from airflow.providers.common.compat.sdk import DAG, AirflowFailException, Asset, task

from airflow_provider_sparkdq import SeverityBranchOperator, ValidationOperator

DATA = Path(__file__).parent / "data"
OUT = Path(os.environ.get("SPARKDQ_EXAMPLES_OUT", "~/sparkdq-examples")).expanduser()

with DAG(
    "orders_gate",
    schedule="@daily",
    start_date=datetime(2025, 3, 1),
    end_date=datetime(2025, 3, 3),
    catchup=True,
    max_active_runs=1,
    tags=["sparkdq"],
) as dag:
    check = ValidationOperator(
        task_id="check",
        suite="suites/orders.yml",
        variables={"data": str(DATA), "out": str(OUT / "orders")},
        outlets=[Asset("valid_orders")],
    )
    route = SeverityBranchOperator(
        task_id="route", validation=check, on_pass="load", on_warn=["load", "notify"], on_fail="page"
    )

    @task
    def load(ti=None):
        print("Loading", ti.xcom_pull(task_ids="check")["written"]["valid"])

    @task
    def notify(ti=None):
        summary = ti.xcom_pull(task_ids="check")
        print(summary["invalid_rows"], "rows are in", summary["written"]["invalid"])

    @task
    def page():
        # Only a DAG's last tasks decide whether its run is red, so the fail route ends by failing.
        raise AirflowFailException("The orders failed validation.")

    route >> [load(), notify(), page()]

"""Wait for a day's orders to be complete, then validate, quarantine and route them.

Trigger it by hand with a day. The default day fails, and leaves the run red.
"""

import os
from datetime import timedelta
from pathlib import Path

from airflow.providers.common.compat.sdk import DAG, AirflowFailException, task

from airflow_provider_sparkdq import FreshnessSensor, SeverityBranchOperator, ValidationOperator

DATA = Path(__file__).parent / "data"
OUT = Path(os.environ.get("SPARKDQ_EXAMPLES_OUT", "~/sparkdq-examples")).expanduser()

with DAG("wait_for_orders", schedule=None, params={"day": "2025-03-03"}, tags=["sparkdq"]) as dag:
    wait = FreshnessSensor(
        task_id="wait",
        input=f"{DATA}/orders_{{{{ params.day }}}}.csv",
        column="ordered_at",
        max_age=timedelta(hours=18),
        now="{{ params.day }}T23:59:59",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(hours=6),
    )
    check = ValidationOperator(
        task_id="check",
        suite="suites/orders.yml",
        variables={"ds": "{{ params.day }}", "data": str(DATA), "out": str(OUT / "awaited_orders")},
    )

    @task
    def publish():
        print("The orders are good.")

    @task
    def alert():
        raise AirflowFailException("The orders failed validation; the bad rows are in quarantine.")

    wait >> check
    SeverityBranchOperator(task_id="route", validation=check, on_pass=publish(), on_fail=alert())

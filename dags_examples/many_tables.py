"""Check and route many tables, each by itself, in a mapped task group. Customers pass; products are held back."""

import os
from pathlib import Path

from airflow.providers.common.compat.sdk import DAG, task, task_group

from airflow_provider_sparkdq import SeverityBranchOperator, ValidationOperator

DATA = Path(__file__).parent / "data"
OUT = Path(os.environ.get("SPARKDQ_EXAMPLES_OUT", "~/sparkdq-examples")).expanduser()

with DAG("many_tables", schedule=None, tags=["sparkdq"]) as dag:

    @task
    def list_tables():
        return [
            {"name": name, "path": str(DATA / f"{name}.csv"), "quarantine": str(OUT / "tables" / name)}
            for name in ("customers", "products")
        ]

    @task
    def publish(name):
        print("Publishing", name)

    @task
    def hold_back(name):
        print("Holding back", name)

    @task_group
    def table(name, path, quarantine):
        check = ValidationOperator(
            task_id="check",
            suite="suites/tables.yml",
            select=name,
            input=path,
            invalid={"path": quarantine, "format": "json", "mode": "overwrite"},
            on_failure="warn",
        )
        SeverityBranchOperator(task_id="route", validation=check, on_pass=publish(name), on_fail=hold_back(name))

    table.expand_kwargs(list_tables())

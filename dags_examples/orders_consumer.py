"""Run whenever orders_gate publishes orders. A day that failed validation never triggers it."""

from datetime import datetime

from airflow.providers.common.compat.sdk import DAG, Asset, task

VALID_ORDERS = Asset("valid_orders")

with DAG("orders_consumer", schedule=[VALID_ORDERS], start_date=datetime(2025, 3, 1), tags=["sparkdq"]) as dag:

    @task
    def refresh_dashboard(**context):
        triggers = context.get("triggering_asset_events") or context.get("triggering_dataset_events") or {}
        published = [event.extra for events in triggers.values() for event in events]
        for extra in published:
            print(f"{extra['written']['valid']}: {extra['severity']}, {extra['invalid_rows']} rows left out")
        return [extra["severity"] for extra in published]

    refresh_dashboard()

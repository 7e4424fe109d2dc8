"""Backfill four days at once. `now` is each day's end, so old data is as fresh as it was then."""

import os
from datetime import datetime
from pathlib import Path

from airflow.providers.common.compat.sdk import DAG

from airflow_provider_sparkdq import ValidationOperator

DATA = Path(__file__).parent / "data"
OUT = Path(os.environ.get("SPARKDQ_EXAMPLES_OUT", "~/sparkdq-examples")).expanduser()

SUITE = {
    "name": "readings",
    "input": {"path": str(DATA / "readings.csv"), "schema": "sensor STRING, read_at TIMESTAMP, celsius DOUBLE"},
    "transformations": [{"type": "filter", "condition": "to_date(read_at) = '{{ ds }}'"}],
    "validations": {
        "rules": [
            {"type": "freshness", "column": "read_at", "must_be": "< 1d"},
            {"type": "range", "column": "celsius", "min": 0, "max": 8},
            {"type": "regex", "column": "sensor", "pattern": "^[a-z]{3,}-[0-9]+$"},
        ],
        "report": {"path": str(OUT / "readings_report"), "format": "json"},
    },
}

with DAG(
    "backfill_readings",
    schedule="@daily",
    start_date=datetime(2025, 3, 1),
    end_date=datetime(2025, 3, 4),
    catchup=True,
    max_active_runs=4,
    tags=["sparkdq"],
) as dag:
    ValidationOperator(task_id="check", suite=SUITE, now="{{ macros.ds_add(ds, 1) }}T00:00:00")

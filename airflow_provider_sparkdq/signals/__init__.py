"""Tells the rest of Airflow about a result: assets, callbacks, metrics and lineage."""

"""An Airflow provider that puts a data-quality gate in a DAG."""

"""The private parts of the Spark provider that we rely on. A new version that changes one fails here, by name."""

import inspect

import pytest
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator

pytestmark = pytest.mark.compat


def test_the_operators_private_fields_reach_its_hook(airflow_database, connection):
    given = {"conn_id": "other", "deploy_mode": "client", "driver_memory": "2g", "spark_binary": "spark3-submit"}
    operator = SparkSubmitOperator(task_id="submit", **given)
    assert {name: getattr(operator, f"_{name}") for name in given} == given
    assert operator._hook is None
    operator._conn_id, operator._spark_binary = connection("local", host="local[1]"), "spark-submit"
    hook = operator._get_hook()
    assert (hook._conn_id, hook._submit_sp) == ("local", None)
    assert (hook._connection["master"], hook._connection["spark_binary"]) == ("local[1]", "spark-submit")


def test_the_methods_that_we_override_are_still_called():
    assert "self._get_hook()" in inspect.getsource(SparkSubmitOperator)
    assert "self._process_spark_submit_log(" in inspect.getsource(SparkSubmitHook.submit)

"""Rules written in Python, given to the operator as its suite."""

import subprocess
import sys

import pytest

from airflow_provider_sparkdq import ValidationOperator
from sparkdq_engine import DQDatasetRule, DQRowRule, check_funcs
from tests.provider.dag_runs import NOT_NULL_QTY, run_dag

PARSE_A_DAG = """
import sys
from airflow.providers.common.compat.sdk import DAG
from airflow.serialization.serialized_objects import DagSerialization
from airflow_provider_sparkdq import *
from sparkdq_engine import DQRowRule, check_funcs

with DAG("parsed") as dag:
    check = ValidationOperator(task_id="check", suite=[DQRowRule(check_func=check_funcs.is_not_null, column="id")])
    FreshnessSensor(task_id="wait", input="/in", column="ts", max_age="1h") >> check
    SeverityBranchOperator(task_id="route", validation=check, on_pass="load")
serialised = str(DagSerialization.to_dict(dag))
assert "is_not_null" in serialised
assert " at 0x" not in serialised, "an address would make a new version of the DAG on each parse"
assert not [name for name in sys.modules if name.startswith(("pyspark", "py4j"))]
"""


@pytest.mark.slow
def test_class_rules_run_with_a_function_from_a_module_beside_the_dag(dag, orders, tmp_path, monkeypatch):
    (tmp_path / "team_checks.py").write_text(
        "def is_small(column, most):\n    from pyspark.sql.functions import col\n    return col(column) <= most\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from team_checks import is_small

    rules = [
        DQRowRule(name="small", check_func=is_small, column="id", check_func_kwargs={"most": 1}),
        DQRowRule(name="coded", check_func=check_funcs.regex_match, column="code", check_func_args=["^[a-f]{2}$"]),
        DQDatasetRule(name="key", check_func=check_funcs.is_unique, columns=["id"]),
        NOT_NULL_QTY,
    ]
    ValidationOperator(task_id="check", suite=rules, input=orders, on_failure="warn")
    run = run_dag(dag)
    assert run.states == {"check": "success"}, run.errors("check")
    found = {each["code"]: each["failed_count"] for each in run.xcom("check")["validation_results"]}
    assert found.items() >= {"small": 3, "coded": 1, "key": 0, "not_null(qty)": 1}.items()


def test_a_rule_that_cannot_travel_says_why(dag, orders):
    rule = DQRowRule(check_func=lambda column: column, column="id")
    ValidationOperator(task_id="check", suite=[rule], input=orders, retries=1)
    assert "lambda" in run_dag(dag).error("check")


@pytest.mark.slow
def test_parsing_a_dag_loads_no_pyspark_and_gives_the_same_dag_each_time():
    parsed = subprocess.run([sys.executable, "-c", PARSE_A_DAG], capture_output=True, text=True)
    assert parsed.returncode == 0, parsed.stderr

"""What a task's arguments and its run turn into, seen in the request that spark-submit is given."""

import json
from datetime import timedelta

import pytest
from airflow.providers.common.compat.sdk import Asset, task_group
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS

from airflow_provider_sparkdq import ValidationOperator
from tests.provider.dag_runs import DAY, NOT_NULL_QTY, Step, asset_events, new_dag, run_dag, verdict
from tests.provider.scripted_spark import option

pytestmark = pytest.mark.compat
airflow_3_only = pytest.mark.skipif(not AIRFLOW_V_3_0_PLUS, reason="Airflow 2 has no such runs")

#: Jinja would turn the first into [a-z]2, drop part of the second, and fail on the third.
RULES_THAT_JINJA_BREAKS = [
    {"type": "regex", "column": "code", "pattern": "[a-z]{{2}}"},
    {"type": "regex", "column": "code", "pattern": "a{#x#}b"},
    {"check": {"function": "sql_query", "arguments": {"query": "SELECT false AS condition FROM {{ input_view }}"}}},
]


@pytest.fixture(autouse=True)
def passing(scripted_spark):
    scripted_spark.script(verdict("pass"))


def check(task_id="check", **arguments):
    return ValidationOperator(task_id=task_id, **{"suite": [NOT_NULL_QTY], "input": "/in/orders.csv", **arguments})


def test_jinja_never_renders_rule_text_however_the_suite_is_given(dag, scripted_spark):
    rules = RULES_THAT_JINJA_BREAKS
    made = Step(task_id="make", value=rules).output
    check("listed", suite=rules)
    check("from_task", suite=made)
    check("partly_from_task", suite={"name": "{{ ds }}", "validations": {"rules": made}})
    ValidationOperator.partial(task_id="partial", suite=rules).expand(input=["/in/a.json"])
    ValidationOperator.partial(task_id="expanded", input="/in/a.json").expand(suite=[rules])
    assert set(run_dag(dag).states.values()) == {"success"}
    assert len(scripted_spark.requests) == 5
    for request in scripted_spark.requests:
        assert request["suite"]["name"].startswith(f"{dag.dag_id}.")
        assert all(text in request["suite"]["text"] for text in ("[a-z]{{2}}", "a{#x#}b", "{{ input_view }}"))


def test_overrides_are_templated_and_the_run_gives_variables(dag, scripted_spark, tmp_path):
    (tmp_path / "tables.yml").write_text(json.dumps({"a": [NOT_NULL_QTY], "b": [NOT_NULL_QTY]}))
    check(
        suite="tables.yml",
        select="{{ 'b' }}",
        input="/in/{{ ds }}.json",
        references={"old": {"path": "/old/{{ ds_nodash }}"}},
        report=tmp_path / "report",
        on_failure="{{ 'warn' }}",
        variables={"region": "{{ 'eu' }}", "ts": "mine"},
        now="{{ ts }}",
    )
    run = run_dag(dag)
    (request,) = scripted_spark.requests
    overrides = request["overrides"]
    assert (overrides["select"], overrides["input"], overrides["on_failure"]) == ("b", "/in/2025-03-01.json", "warn")
    assert (overrides["references"], overrides["report"]) == ({"old": {"path": "/old/20250301"}}, f"{tmp_path}/report")
    assert overrides["variables"].items() >= {"ds": "2025-03-01", "region": "eu", "ts": "mine"}.items()
    assert (
        overrides["variables"]["data_interval_end"]
        == request["options"]["now"]
        == request["options"]["as_of"]
        == DAY.isoformat()
    )
    assert request["options"]["run_id"] == f"{dag.dag_id}/check/-1/{run.dag_run.run_id}"


def test_native_rendering_changes_no_text(airflow_database, scripted_spark, tmp_path):
    with new_dag("native", tmp_path, render_template_as_native_obj=True, params={"least": 3}) as dag:
        check(
            input="{{ ds_nodash }}",
            variables={"version": "1.10", "least": "{{ params.least }}", "day": "{{ logical_date.date() }}"},
            now="{{ logical_date + macros.timedelta(hours=6) }}",
            env_vars={"THREADS": "{{ params.least }}"},
        )
        assert run_dag(dag).states == {"check": "success"}
    (call,) = scripted_spark.calls
    overrides = call["request"]["overrides"]
    assert (overrides["input"], call["environment"]["THREADS"]) == ("20250301", "3")
    assert overrides["variables"].items() >= {"version": "1.10", "least": 3, "day": "2025-03-01"}.items()
    assert call["request"]["options"]["now"] == (DAY + timedelta(hours=6)).isoformat()


@airflow_3_only
def test_a_run_with_no_logical_date_has_no_ds(dag, scripted_spark):
    check()
    check("needs_ds", suite={"input": "/in/{{ ds }}.csv", "validations": {"rules": [NOT_NULL_QTY]}}, input=None)
    run = run_dag(dag, logical_date=None)
    (request,) = scripted_spark.requests
    assert (request["options"]["as_of"], list(request["overrides"]["variables"])) == (None, ["run_id"])
    assert "ds" in run.error("needs_ds")


def test_each_map_index_has_its_own_run_id_and_failed_ones_trigger_no_asset(dag, scripted_spark):
    scripted_spark.script(verdict("fail", on_failure="warn"))

    @task_group
    def table(path):
        check(input=path, outlets=[Asset("grouped")])

    table.expand(path=["/in/a", "/in/b"])
    ValidationOperator.partial(task_id="mapped", suite=[NOT_NULL_QTY], outlets=[Asset("mapped")]).expand(input=["/c"])
    assert set(run_dag(dag).states.values()) == {"success"}
    by_input = {
        each["overrides"]["input"]: each["options"]["run_id"].split("/")[1:3] for each in scripted_spark.requests
    }
    assert by_input == {"/in/a": ["table.check", "0"], "/in/b": ["table.check", "1"], "/c": ["mapped", "0"]}
    siblings = {each["overrides"]["input"]: each["options"]["siblings"] for each in scripted_spark.requests}
    assert siblings["/in/a"] == siblings["/in/b"] != siblings["/c"]
    assert not asset_events(dag)


@airflow_3_only
def test_each_turn_of_a_loop_has_its_own_run_id(dag, scripted_spark):
    task_group(group_id="batch")(lambda: check()).loop(max_iterations=2)
    run_dag(dag)
    assert len({request["options"]["run_id"] for request in scripted_spark.requests}) == 2


def test_a_retry_submits_afresh_under_the_same_run_id(dag, scripted_spark):
    scripted_spark.script({"exit": 1}, verdict("pass"))
    check(retries=1, py_files="/lib/mine.zip")
    assert run_dag(dag).states == {"check": "success"}
    first, second = scripted_spark.requests
    assert first["options"]["run_id"] == second["options"]["run_id"] and first["attempt"] != second["attempt"]
    assert option(scripted_spark.calls[1], "--py-files")[0].split(",")[1:] == ["/lib/mine.zip"]


def test_wrong_arguments_are_named_and_not_retried(dag, scripted_spark):
    suite = {"input": "/in/yesterday.csv", "validations": {"rules": [NOT_NULL_QTY]}}
    wrong = {
        "absent.yml": {"suite": "absent.yml"},
        "came out empty": {"suite": suite, "input": Step(task_id="returns_nothing").output},
        "input": {"input": None},
        "teatime": {"now": "teatime"},
        "ignore": {"on_failure": "ignore"},
        "variables must be a dict": {"variables": "a=b"},
    }
    for number, arguments in enumerate(wrong.values()):
        check(f"check{number}", retries=1, **arguments)
    run = run_dag(dag)
    for number, named in enumerate(wrong):
        assert named in run.error(f"check{number}")
    assert not scripted_spark.calls


def test_the_job_cannot_be_replaced():
    with pytest.raises(TypeError, match="takes no application"):
        check(application="mine.py")


def test_a_callback_that_raises_stops_neither_the_task_nor_the_next_callback(dag, scripted_spark):
    scripted_spark.script(verdict("warn"))
    seen = []
    check(on_warning_callback=[lambda context: 1 / 0, lambda context: seen.append(context["validation"]["severity"])])
    assert (run_dag(dag).states, seen) == ({"check": "success"}, ["warn"])

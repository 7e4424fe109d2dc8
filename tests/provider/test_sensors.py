"""The sensors, in real DAG runs."""

from datetime import timedelta

import pytest
from airflow.providers.common.compat.sdk import Asset

from airflow_provider_sparkdq import FreshnessSensor, SeverityBranchOperator, ValidationSensor
from tests.provider.dag_runs import NOT_NULL_QTY, asset_events, json_rows, run_dag, steps, verdict
from tests.provider.scripted_spark import option

MISSING = {"deliver": {"format_version": 1, "status": "input_missing", "message": "/in/orders.csv does not exist"}}
BLOCKED = verdict("fail", status="blocked")


def wait(task_id="wait", **arguments):
    defaults = {"suite": [NOT_NULL_QTY], "input": "/in/orders.csv", "poke_interval": 0}
    return ValidationSensor(task_id=task_id, **{**defaults, **arguments})


def routed(sensor):
    load, notify, page = steps("load", "notify", "page")
    SeverityBranchOperator(task_id="route", validation=sensor, on_pass=load, on_warn=notify, on_fail=page)


@pytest.mark.slow
def test_real_pokes_wait_for_the_file_then_for_good_rows_and_only_the_last_one_writes(dag, tmp_path):
    path, report = tmp_path / "orders.csv", tmp_path / "report"
    deliveries = iter([None, "id,qty\n1,\n", "id,qty\n1,5\n2,6\n"])
    written_before = []

    def deliver(context):
        written_before.append(sorted(each.name for each in (report, tmp_path / "valid") if each.exists()))
        if text := next(deliveries):
            path.write_text(text)

    sensor = wait(
        input=path,
        report={"path": str(report), "format": "json", "write_on_failure": True},
        valid={"path": str(tmp_path / "valid"), "format": "json"},
        on_failure="warn",
        pre_execute=deliver,
    )
    routed(sensor)
    run = run_dag(dag)
    assert run.in_state("success") == {"wait", "route", "load"}
    assert written_before == [[], [], []]
    assert len(json_rows(tmp_path / "valid")) == run.xcom("wait")["row_count"] == 2
    assert {row["severity"] for row in json_rows(report)} == {"pass"}


@pytest.mark.compat
@pytest.mark.parametrize("mode", ["reschedule", "poke"])
def test_each_poke_is_a_fresh_submission_until_the_severity_is_acceptable(dag, scripted_spark, mode):
    scripted_spark.script(MISSING, BLOCKED, verdict("warn"))
    warnings = []
    routed(wait(mode=mode, on_warning_callback=warnings.append, outlets=[Asset(mode)]))
    assert run_dag(dag).in_state("success") == {"wait", "route", "notify"}
    assert [request["options"]["write_only_on"] for request in scripted_spark.requests] == [["pass", "warn"]] * 3
    assert len({request["attempt"] for request in scripted_spark.requests}) == 3
    assert "," not in option(scripted_spark.calls[-1], "--py-files")[0]
    assert (len(warnings), asset_events(dag)[mode]["severity"]) == (1, "warn")


def test_it_reschedules_by_default():
    assert wait().reschedule


@pytest.mark.compat
def test_a_time_out_names_the_failing_rules_and_takes_the_fail_route(dag, scripted_spark):
    scripted_spark.script(BLOCKED)
    routed(wait(timeout=0, retries=1))
    run = run_dag(dag)
    assert "timed out" in run.error("wait") and "not_null(qty)" in run.error("wait")
    assert run.in_state("success") == {"route", "page"}


@pytest.mark.parametrize(("last", "named"), [(MISSING, "does not exist"), (verdict("warn"), "not_null(qty)")])
def test_a_time_out_without_failed_data_opens_no_route(dag, scripted_spark, last, named):
    scripted_spark.script(last)
    routed(wait(timeout=0, accept="pass"))
    run = run_dag(dag)
    assert named in run.error("wait")
    assert not run.in_state("success")


def test_soft_fail_skips_late_data_but_not_a_wrong_suite(dag, scripted_spark):
    scripted_spark.script(MISSING)
    wait("late", timeout=0, soft_fail=True)
    wait("wrong", suite=[{"type": "not_nul"}], soft_fail=True, retries=1)
    run = run_dag(dag)
    assert run.states == {"late": "skipped", "wrong": "failed"}
    assert "not_nul" in run.error("wrong")


def test_a_crash_is_not_taken_for_not_yet(dag, scripted_spark):
    scripted_spark.script({"exit": 1})
    wait()
    assert "Error code is: 1" in run_dag(dag).error("wait")


def test_a_sensor_that_was_told_to_stop_submits_no_more(dag, scripted_spark):
    wait(mode="poke", pre_execute=lambda context: context["task"].on_kill())
    assert "told to stop" in run_dag(dag).error("wait")
    assert not scripted_spark.calls


@pytest.mark.parametrize("accept", [[], ["warn"], ["pass", "ok"]])
def test_accept_must_be_able_to_end_the_wait(accept):
    with pytest.raises(ValueError, match="accept"):
        wait(accept=accept)


@pytest.mark.compat
def test_max_age_is_a_timedelta_seconds_or_text(dag, scripted_spark):
    scripted_spark.script(verdict("pass"))
    FreshnessSensor.partial(task_id="wait", input="/in/a", column="ts").expand(max_age=[90, 0.5, "{{ 6 }}h"])
    FreshnessSensor(task_id="long", input="/in/a", column="ts", max_age=timedelta(days=100))
    assert set(run_dag(dag).states.values()) == {"success"}
    suites = " ".join(request["suite"]["text"] for request in scripted_spark.requests)
    assert all(f"<= {limit}" in suites for limit in ("90s", "0.5s", "6h", "8640000s"))

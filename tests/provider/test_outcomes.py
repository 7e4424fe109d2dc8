"""Each way in which a validation can end, in a real DAG run with real spark-submit."""

import pytest
from airflow.providers.common.compat.sdk import AirflowSkipException, Asset, BaseNotifier

from airflow_provider_sparkdq import SeverityBranchOperator, ValidationOperator
from tests.provider.dag_runs import NOT_NULL_QTY, Step, asset_events, json_rows, run_dag, steps

pytestmark = pytest.mark.slow


class Notifier(BaseNotifier):
    template_fields = ("text",)

    def __init__(self):
        super().__init__()
        self.text = "{{ ti.task_id }}: {{ validation.severity }}\n{{ validation_text }}"
        self.sent = []

    def notify(self, context):
        self.sent.append(self.text)


class Gate:
    def __init__(self, name, **arguments):
        self.notifier = Notifier()
        self.check = ValidationOperator(
            task_id="check", retries=1, on_warning_callback=self.notifier, outlets=[Asset(name)], **arguments
        )
        route = SeverityBranchOperator(
            task_id="route", validation=self.check, on_pass="load", on_warn=["load", "notify"], on_fail="page"
        )
        route >> steps("load", "notify", "page")


def assert_no_route(run):
    assert run.xcom("check") is None
    assert run.in_state("failed") == {"check", "route"}
    assert run.in_state("upstream_failed") == {"load", "notify", "page"}


def test_pass(dag, orders, tmp_path, staging):
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites" / "ids.yml").write_text("name: ids\nvalidations:\n  rules: [{type: unique, columns: [id]}]\n")
    gate = Gate("passed", suite="suites/ids.yml", input=orders, html=tmp_path / "run.html")
    run = run_dag(dag)
    assert run.in_state("success") == {"check", "route", "load"}
    summary = run.xcom("check")
    assert (summary["severity"], summary["row_count"], summary["as_of"]) == ("pass", 4, "2025-03-01T00:00:00+00:00")
    assert asset_events(dag)["passed"]["counts"] == summary["counts"]
    assert "unique(id)" in (tmp_path / "run.html").read_text()
    assert not gate.notifier.sent
    assert not list(staging.iterdir())


@pytest.mark.compat
def test_warn(dag, orders, tmp_path):
    gate = Gate(
        "warned",
        suite=[{**NOT_NULL_QTY, "tolerance": 1}, {"type": "regex", "column": "code", "pattern": "^[a-z]{2}$"}],
        input=orders,
        valid={"path": f"{tmp_path}/valid/{{{{ ds }}}}", "format": "json"},
        invalid={"path": f"{tmp_path}/invalid/{{{{ ds }}}}", "format": "json"},
    )
    run = run_dag(dag)
    assert run.in_state("success") == {"check", "route", "load", "notify"}
    assert sorted(int(row["id"]) for row in json_rows(tmp_path / "valid/2025-03-01")) == [1, 2, 4]
    assert [int(row["id"]) for row in json_rows(tmp_path / "invalid/2025-03-01")] == [3]
    (message,) = gate.notifier.sent
    assert message.startswith("check: warn\n") and "not_null(qty)" in message
    event = asset_events(dag)["warned"]
    assert (event["severity"], event["row_count"], event["invalid_rows"]) == ("warn", 4, 1)


@pytest.mark.parametrize(("on_failure", "warnings"), [("warn", 1), ("skip", 0)])
def test_fail_that_does_not_block(dag, orders, on_failure, warnings):
    gate = Gate("failed", suite=[NOT_NULL_QTY], input=orders, on_failure=on_failure)
    run = run_dag(dag)
    assert run.in_state("success") == {"check", "route", "page"}
    assert run.xcom("check")["severity"] == "fail"
    assert len(gate.notifier.sent) == warnings
    assert not asset_events(dag)


@pytest.mark.compat
def test_blocked(dag, orders, tmp_path):
    gate = Gate("blocked", suite=[NOT_NULL_QTY], input=orders, valid=tmp_path / "valid")
    run = run_dag(dag)
    assert (run.states["check"], run.in_state("success")) == ("failed", {"route", "page"})
    assert "not_null(qty)" in run.error("check")
    assert run.xcom("check")["status"] == "blocked"
    assert not (tmp_path / "valid").exists() and not asset_events(dag) and not gate.notifier.sent


def test_a_split_that_cannot_be_trusted_blocks_whatever_on_failure_says(dag, orders, tmp_path):
    rules = [{"type": "not_null", "columns": ["absent"]}]
    Gate("untrusted", suite=rules, input=orders, valid=tmp_path / "valid", on_failure="skip")
    run = run_dag(dag)
    assert (run.states["check"], run.in_state("success")) == ("failed", {"route", "page"})
    assert "absent" in run.error("check")
    assert not (tmp_path / "valid").exists()


def test_a_wrong_suite_is_refused_before_spark_starts(dag, orders, scripted_spark):
    Gate("wrong", suite=[{"type": "not_nul", "columns": ["id"]}, {**NOT_NULL_QTY, "tolerence": 1}], input=orders)
    run = run_dag(dag)
    assert_no_route(run)
    assert "'not_null'" in run.error("check") and "'tolerance'" in run.error("check")
    assert not scripted_spark.calls


def test_a_wrong_suite_that_only_the_driver_can_see_is_not_retried(dag, orders):
    Gate("wrong_later", suite=[{**NOT_NULL_QTY, "filter": "code = '{{ env.NEVER_SET }}'"}], input=orders)
    run = run_dag(dag)
    assert_no_route(run)
    assert "NEVER_SET" in run.error("check")


def test_a_missing_input_and_a_crash_are_retried(dag, tmp_path):
    def deliver_a_broken_file(context):
        (tmp_path / "late.parquet").write_text("not Parquet")

    gate = Gate("crashed", suite=[NOT_NULL_QTY], input=tmp_path / "late.parquet")
    gate.check.on_retry_callback = [*gate.check.on_retry_callback, deliver_a_broken_file]
    run = run_dag(dag)
    assert_no_route(run)
    missing, crash = run.errors("check")
    assert "late.parquet" in missing and "\n" not in missing
    assert "Error code is: 1" in crash


def test_skipped(dag, orders):
    def skip(context):
        raise AirflowSkipException

    Step(task_id="extract", action=skip) >> Gate("skipped", suite=[NOT_NULL_QTY], input=orders).check
    assert set(run_dag(dag).states.values()) == {"skipped"}

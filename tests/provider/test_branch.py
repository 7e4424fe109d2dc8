"""The branch in real DAG runs. Its validations are plain tasks that end as a validation can."""

import pytest
from airflow.models import xcom
from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException, TaskGroup, task, task_group

from airflow_provider_sparkdq import SeverityBranchOperator
from tests.provider.dag_runs import Step, run_dag, steps, verdict

pytestmark = pytest.mark.compat


def end_as(ending, ti):
    if ending == "skipped":
        raise AirflowSkipException
    if ending == "crash":
        raise RuntimeError("Spark crashed")
    if ending in ("blocked", "pass_then_crash"):
        summary = verdict("fail", status="blocked") if ending == "blocked" else verdict("pass")
        ti.xcom_push(key="return_value", value=summary.to_xcom())
        raise AirflowFailException(ending)
    others = {
        "nothing": None,
        "not_a_summary": {"severity": "pass"},
        "untrusted_split": verdict("warn", status="blocked").to_xcom(),
    }
    return others[ending] if ending in others else verdict(ending).to_xcom()


@task
def check(ending, ti=None):
    return end_as(ending, ti)


def routed(validation):
    route = SeverityBranchOperator(
        task_id="route", validation=validation, on_pass="load", on_warn=["load", "notify"], on_fail="page"
    )
    route >> steps("load", "notify", "page")
    return route


def taken(run):
    return run.in_state("success") & {"load", "notify", "page"}


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        (["pass", "warn", "skipped"], {"load", "notify"}),
        (["pass", "blocked"], {"page"}),
        (["untrusted_split"], {"page"}),
    ],
)
def test_the_worst_of_several_validations_wins(dag, endings, expected):
    routed([check(ending) for ending in endings])
    assert taken(run_dag(dag)) == expected


@pytest.mark.parametrize("ending", ["crash", "nothing", "not_a_summary", "pass_then_crash"])
def test_one_validation_without_a_verdict_closes_every_route(dag, ending):
    routed([check("pass"), check.override(task_id="odd")(ending)]).retries = 1
    run = run_dag(dag)
    assert "odd gave no verdict" in run.error("route")
    assert run.in_state("upstream_failed") == {"load", "notify", "page"}


def test_a_pass_left_in_xcom_by_a_task_that_did_not_run_again_is_no_pass(dag):
    def leave_old_pass(context):
        ti = context["ti"]
        stored = xcom.XComModel if hasattr(xcom, "XComModel") else xcom.XCom
        stored.set("return_value", verdict("pass").to_xcom(), dag_id=ti.dag_id, task_id="check", run_id=ti.run_id)
        raise AirflowFailException("the extract failed this time")

    validation = check("pass")
    Step(task_id="extract", action=leave_old_pass) >> validation
    routed(validation)
    run = run_dag(dag)
    assert run.xcom("check")["severity"] == "pass"
    assert "its state is upstream_failed" in run.error("route")
    assert not taken(run)


@pytest.mark.parametrize(
    ("endings", "state", "expected"),
    [
        (["pass", "skipped"], "success", {"load"}),
        (["pass", "blocked"], "success", {"page"}),
        (["pass", "crash"], "failed", set()),
        ([], "skipped", set()),
    ],
)
def test_a_mapped_validation_counts_with_every_index(dag, endings, state, expected):
    routed(check.expand(ending=endings))
    run = run_dag(dag)
    assert (run.states["route"], taken(run)) == (state, expected)


def test_warn_follows_on_pass_and_fail_fails_the_branch_by_default(dag):
    for severity in ("warn", "fail"):
        with TaskGroup(severity):
            SeverityBranchOperator(task_id="route", validation=check(severity), on_pass="load") >> steps("load")
    run = run_dag(dag)
    assert (run.states["warn.load"], run.states["fail.load"]) == ("success", "upstream_failed")
    assert "no on_fail" in run.error("fail.route")
    assert (run.xcom("warn.route"), run.xcom("fail.route", "severity")) == (["warn.load"], "fail")


def test_mapped_tasks_and_groups_on_the_pass_route_do_not_run_on_failed_data(dag):
    @task_group
    def loads(value):
        Step(task_id="first") >> Step(task_id="second")

    fixed = Step.partial(task_id="fixed").expand(value=[1, 2])
    late = Step.partial(task_id="late").expand(value=Step(task_id="list", value=[1, 2]).output)
    on_pass = [fixed, late, loads.expand(value=[1, 2])]
    SeverityBranchOperator(task_id="route", validation=check("fail"), on_pass=on_pass, on_fail=steps("page"))
    run = run_dag(dag)
    assert run.in_state("success") == {"list", "check", "route", "page"}
    assert set(run.states.values()) == {"success", "skipped"}


def test_each_index_of_a_mapped_group_has_its_own_route(dag):
    @task_group
    def table(ending):
        check(ending)
        route = SeverityBranchOperator(task_id="route", validation="check", on_pass="load", on_fail="page")
        route >> steps("load", "page")

    table.expand(ending=Step(task_id="list", value=["pass", "blocked", "crash"]).output)
    states = run_dag(dag).states
    assert [states[f"table.load[{index}]"] for index in range(3)] == ["success", "skipped", "upstream_failed"]
    assert [states[f"table.page[{index}]"] for index in range(3)] == ["skipped", "success", "upstream_failed"]


def test_the_failure_of_another_upstream_task_is_not_hidden(dag):
    check.override(task_id="prepare")("crash") >> routed(check("pass"))
    run = run_dag(dag)
    assert "prepare failed" in run.error("route")
    assert not taken(run)


def test_wiring_that_would_let_bad_data_through_is_refused_on_a_good_day(dag):
    good = check("pass")

    def branch(name, **routes):
        load, page = steps(f"{name}_load", f"{name}_page")
        routes = {"on_pass": load.task_id, "on_fail": page.task_id, **routes}
        SeverityBranchOperator(task_id=name, validation=good, **routes) >> [load, page]
        return load, page

    branch("typo", on_fail="typo_pgae")
    branch("loose", on_fail="typo_page")
    load, page = branch("joined")
    page >> load
    load, page = branch("meant", on_fail=["meant_page", "meant_load"])
    page >> load
    mapped = SeverityBranchOperator.partial(task_id="mapped", validation="check").expand(on_pass=["mapped_load"])
    good >> mapped >> steps("mapped_load")
    run = run_dag(dag)
    assert "did you mean 'typo_page'" in run.error("typo")
    assert "must be directly downstream" in run.error("loose")
    assert "downstream of the fail route" in run.error("joined")
    assert "mapped task group" in run.error("mapped")
    assert run.states["meant"] == "success"


@task
def tell(summary):
    return summary["severity"]


@pytest.mark.parametrize("ending", ["blocked", "pass", "crash"])
def test_the_fail_route_can_take_the_summary_of_a_check_that_blocked(dag, ending):
    summary = check(ending)

    def told(name, **arguments):
        return tell.override(task_id=name, **arguments)(summary)

    with TaskGroup("alerts") as alerts:
        told("first") >> told("second")
    page, load = told("page"), told("load")
    route = SeverityBranchOperator(task_id="route", validation=summary, on_pass=load, on_fail=[page, alerts, "named"])
    route >> told("named")
    page >> told("ticket")
    [page, load] >> told("publish", trigger_rule="none_failed_min_one_success")
    run = run_dag(dag)
    fail_route = {"page", "ticket", "named", "alerts.first", "alerts.second"}
    expected = {"blocked": fail_route, "pass": {"load", "publish"}, "crash": set()}[ending]
    assert run.in_state("success") - {"check", "route"} == expected
    assert {run.xcom(name) for name in expected} <= {"fail" if ending == "blocked" else "pass"}


def test_each_index_of_a_mapped_group_is_paged_with_its_own_summary(dag):
    @task_group
    def table(ending):
        summary = check(ending)
        SeverityBranchOperator(task_id="route", validation=summary, on_pass=steps("load"), on_fail=tell(summary))

    table.expand(ending=Step(task_id="list", value=["pass", "blocked"]).output)
    run = run_dag(dag)
    assert (run.states["table.tell[0]"], run.xcom("table.tell[1]")) == ("skipped", "fail")


def test_a_fail_route_that_a_blocked_check_would_stop_is_refused_on_a_good_day(dag):
    summary = check("pass")
    page = Step(task_id="page")
    tell(summary) >> page
    SeverityBranchOperator(task_id="route", validation=summary, on_pass=steps("load"), on_fail=page)
    assert "Name tell in on_fail too" in run_dag(dag).error("route")

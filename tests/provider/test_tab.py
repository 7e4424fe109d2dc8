"""The "Data quality" tab's route, in Airflow's own API app."""

from dataclasses import replace
from datetime import timedelta
from urllib.parse import quote

import pytest
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS

from airflow_provider_sparkdq.plugin import SparkDQPlugin
from tests.provider.dag_runs import DAY, Step, new_dag, run_dag, verdict

airflow_3_only = pytest.mark.skipif(not AIRFLOW_V_3_0_PLUS, reason="Airflow 2 has no such tabs")
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def runs(airflow_database, tmp_path_factory):
    """Four days, run out of order as in a backfill. The second failed, and so did the third."""

    def check(context):
        day = context["logical_date"]
        result = verdict("fail" if day.day in (2, 3) else "pass", message=MARKUP)
        return replace(result, run_id=str(day), as_of=day, validated_at=day, pipeline_name=MARKUP).to_xcom()

    with new_dag("with_tab", tmp_path_factory.mktemp("tab")) as dag:
        Step(task_id="check", action=check)
        Step(task_id="other", value="no summary")
        Step.partial(task_id="mapped").expand(value=[verdict("pass").to_xcom(), verdict("warn").to_xcom()])
        return {day: run_dag(dag, DAY + timedelta(days=day - 1)) for day in (4, 1, 3, 2)}


@pytest.fixture(scope="module")
def open_tab(runs):
    from airflow.api_fastapi.app import create_app, get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
    from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
    from fastapi.testclient import TestClient

    def is_authorized_dag(*, method, user, access_entity=None, details=None):
        """Airflow's simple manager has no rights by DAG, which production ones do."""
        may_not = {"no_xcoms": access_entity == DagAccessEntity.XCOM, "other_team": details.id == "with_tab"}
        return method == "GET" and not may_not.get(user.username, False)

    client = TestClient(create_app("core"))

    def get(user="on_call", day=3, task_id="check", index="{MAP_INDEX}", dag_id="with_tab"):
        token = user and get_auth_manager().generate_jwt(SimpleAuthManagerUser(username=user, role="viewer"))
        run_id = quote(runs[day].dag_run.run_id, safe="")
        href = SparkDQPlugin.external_views[0]["href"]
        url = "/" + href.format(DAG_ID=dag_id, TASK_ID=task_id, MAP_INDEX=index, RUN_ID=run_id)
        return client.get(url, headers={"Authorization": f"Bearer {token}"} if user else {})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(get_auth_manager(), "is_authorized_dag", is_authorized_dag)
        yield get


@airflow_3_only
@pytest.mark.parametrize(("user", "status"), [(None, 401), ("no_xcoms", 403), ("other_team", 403), ("on_call", 200)])
def test_only_who_may_read_the_dags_xcoms_can_open_it(open_tab, user, status):
    response = open_tab(user)
    assert (response.status_code, "not_null(qty)" in response.text) == (status, status == 200)


@airflow_3_only
def test_the_wildcard_dag_id_finds_nothing(open_tab):
    assert open_tab("other_team", dag_id="~").status_code == 404


@airflow_3_only
def test_the_trend_holds_the_earlier_days_only_and_text_stays_text(open_tab):
    response = open_tab(day=3)
    assert "Last 3 runs" in response.text
    assert MARKUP not in response.text and "&lt;script&gt;" in response.text
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


@airflow_3_only
def test_each_map_index_has_its_own_page(open_tab):
    assert ["<title>WARN" in open_tab(task_id="mapped", index=index).text for index in (0, 1)] == [False, True]


@airflow_3_only
def test_a_task_without_a_summary_or_one_that_was_cleared_shows_no_verdict(open_tab, runs):
    assert "<title>PASS" in open_tab(day=4).text
    runs[4].instances["check"].set_state(None)
    for response in (open_tab(day=4), open_tab(task_id="other"), open_tab(task_id="absent")):
        assert (response.status_code, "No verdict" in response.text) == (404, True)


@pytest.mark.compat
def test_airflow_finds_the_provider_and_its_plugin(airflow_database):
    from airflow import plugins_manager
    from airflow.providers_manager import ProvidersManager

    assert ProvidersManager().providers["airflow-provider-sparkdq"].data["name"] == "SparkDQ"
    (plugin,) = [each for each in plugins_manager.get_plugin_info() if each["name"] == "sparkdq"]
    assert [view["name"] for view in plugin.get("external_views", [])] == ["Data quality"] * AIRFLOW_V_3_0_PLUS

"""Every example DAG, and a retry, a clear and a kill, under a real scheduler and API server."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

from tests.provider.dag_runs import json_rows
from tests.provider.live_airflow import PASSWORD, USER, LiveAirflow, instances_path
from tests.provider.plugins import write_stalling_suite
from tests.provider.processes import alive
from tests.support import ROOT, require

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("standalone")
    dags = shutil.copytree(ROOT / "dags_examples", home / "dags")
    shutil.copy(Path(__file__).with_name("drill_dags.py"), dags)
    write_stalling_suite(dags)
    live = LiveAirflow(home, dags)
    try:
        live.start()
        yield live
    finally:
        live.stop()


@pytest.fixture(scope="module")
def started(airflow):
    """All DAGs but the backfill run side by side, so that the tests wait for Spark only once."""
    for dag_id in ("orders_consumer", "orders_gate"):
        airflow.unpause(dag_id)
    for dag_id in ("retried", "wait_for_orders", "many_tables"):
        airflow.trigger(dag_id)
    return airflow


@pytest.fixture(scope="module")
def days(started):
    return started.finished_runs("orders_gate", 3)


def test_a_backfill_runs_four_days_at_once_each_with_its_own_clock(airflow):
    airflow.unpause("backfill_readings")
    runs = airflow.finished_runs("backfill_readings", 4)
    assert [run["state"] for run in runs] == ["success"] * 4
    checks = [airflow.instances(run)["check"] for run in runs]
    assert max(each["start_date"] for each in checks) < min(each["end_date"] for each in checks)
    report = json_rows(airflow.out / "readings_report")
    ages = [(row["as_of"][:10], row["metric_value"]) for row in report if row["rule_type"] == "freshness"]
    assert sorted(ages) == [(f"2025-03-0{day}", 7200) for day in (1, 2, 3, 4)]


def test_three_days_take_three_routes(airflow, days):
    assert [run["state"] for run in days] == ["success", "success", "failed"]
    assert [airflow.in_state(run, "skipped") for run in days] == [{"notify", "page"}, {"page"}, {"load", "notify"}]
    assert sorted(path.name for path in (airflow.out / "orders/valid").glob("ds=*")) == [
        "ds=2025-03-01",
        "ds=2025-03-02",
    ]
    assert len(json_rows(airflow.out / "orders/quarantine")) == 1 + 8


def test_only_days_that_were_published_trigger_the_consumer(airflow, days):
    def severities():
        runs = airflow.finished_runs("orders_consumer")
        return sorted(severity for run in runs for severity in airflow.xcom(run, "refresh_dashboard"))

    airflow.wait(lambda: len(severities()) >= 2, "the consumer")
    assert severities() == ["pass", "warn"]
    assert airflow.call("GET", "assets/events")["total_entries"] == 2


def test_lineage_has_the_facets_on_failure_too(airflow, days):
    def ended():
        events = [each for each in airflow.lineage_events() if each["job"]["name"] == "orders_gate.check"]
        return {Path(each["inputs"][0]["name"]).stem: each for each in events if each["eventType"] != "START"}

    airflow.wait(lambda: len(ended()) == 3, "the lineage events")
    good, bad = ended()["orders_2025-03-01"], ended()["orders_2025-03-03"]
    assert (good["eventType"], bad["eventType"]) == ("COMPLETE", "FAIL")
    facets = bad["inputs"][0]["inputFacets"]
    broken = {each["assertion"] for each in facets["dataQualityAssertions"]["assertions"] if not each["success"]}
    assert (broken, facets["dataQualityMetrics"]["rowCount"]) == ({"not_null", "unique", "foreign_key"}, 40)
    published = [any("/valid/" in output["name"] for output in event["outputs"]) for event in (good, bad)]
    assert published == [True, False]


def test_counts_and_duration_reach_statsd(airflow, days):
    prefix = "airflow.sparkdq.orders_gate.check."
    sent = {line.removeprefix(prefix) for line in airflow.metrics if line.startswith(prefix)}
    assert sent >= {
        "runs.pass:1|c",
        "runs.warn:1|c",
        "runs.fail:1|c",
        "rows:40|g",
        "invalid_rows:8|g",
        "rules.fail:3|g",
    }
    assert any(line.startswith("duration:") for line in sent)


def test_waiting_then_failing_leaves_the_run_red_and_the_rows_in_quarantine(started):
    (run,) = started.finished_runs("wait_for_orders")
    assert (run["state"], started.in_state(run, "success")) == ("failed", {"wait", "route"})
    assert started.in_state(run, "skipped") == {"publish"}
    assert len(json_rows(started.out / "awaited_orders/quarantine")) == 8


def test_many_tables_each_have_their_own_route_and_files(started):
    (run,) = started.finished_runs("many_tables")
    assert (run["state"], started.in_state(run, "skipped")) == ("success", {"table.hold_back[0]", "table.publish[1]"})
    assert [len(json_rows(started.out / "tables" / name)) for name in ("customers", "products")] == [0, 3]


def test_a_retry_and_a_clear_leave_one_copy(started):
    (run,) = started.finished_runs("retried")
    assert (run["state"], started.instances(run)["check"]["try_number"]) == ("success", 2)
    report = json_rows(started.out / "drills/report")
    cleared = {"dag_run_id": run["dag_run_id"], "task_ids": ["check"], "include_downstream": True}
    started.call("POST", "dags/retried/clearTaskInstances", dry_run=False, only_failed=False, **cleared)
    (run,) = started.finished_runs("retried")
    assert (run["state"], started.instances(run)["check"]["try_number"]) == ("success", 3)
    assert len(json_rows(started.out / "drills/valid")) == 10
    again = json_rows(started.out / "drills/report")
    assert len(again) == len(report) and again != report


def test_a_killed_task_leaves_nothing_and_opens_no_route(airflow):
    run = airflow.trigger("killed")
    airflow.wait((airflow.dags / "stalled.json").exists, "the driver to start")
    driver_and_jvm = json.loads((airflow.dags / "stalled.json").read_text())
    assert alive(driver_and_jvm) == driver_and_jvm
    airflow.call("PATCH", f"{instances_path(run)}/check", new_state="failed")
    airflow.wait(lambda: not alive(driver_and_jvm), "Spark to end")
    airflow.wait(lambda: not list(airflow.staging.glob("sparkdq-*")), "the staged files to go")
    airflow.finished_runs("killed")
    assert airflow.in_state(run, "upstream_failed") == {"load"}


def test_the_tab_in_a_browser(airflow, days, tmp_path):
    (tables,) = airflow.finished_runs("many_tables")
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium is not None, "chromium on PATH")
    tasks = f"{airflow.url}/dags/orders_gate/runs/{days[-1]['dag_run_id']}/tasks"
    with sync_playwright() as playwright:
        # In a narrower window, whether Airflow moves the tab into a menu depends on the machine's fonts.
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 2560, "height": 1100})
        page.set_default_timeout(60_000)
        page.goto(airflow.url)
        page.locator("input[name=username]").fill(USER)
        page.locator("input[name=password]").fill(PASSWORD)
        page.locator("button[type=submit]").click()
        page.get_by_role("link", name="Dags").first.wait_for()

        page.goto(f"{tasks}/check")
        page.get_by_role("link", name="Data quality").click()
        tab = page.frame_locator("iframe[title='Data quality']")
        expect(tab.get_by_role("heading", level=1)).to_contain_text("orders", timeout=60_000)
        expect(tab.locator("body")).to_contain_text("known_customer")
        expect(tab.locator("body")).to_contain_text("Last 3 runs")
        page.screenshot(path=tmp_path / "tab.png")
        assert httpx.get(page.frames[-1].url, trust_env=False).status_code == 401

        page.goto(f"{airflow.url}/dags/many_tables/runs/{tables['dag_run_id']}/tasks/table.check/mapped/1")
        page.get_by_role("link", name="Data quality").click()
        expect(tab.locator("body")).to_contain_text("unique(sku)", timeout=60_000)

        page.goto(f"{tasks}/route", wait_until="networkidle")
        expect(page.get_by_role("link", name="XCom")).to_be_visible(timeout=60_000)
        expect(page.get_by_role("link", name="Data quality")).to_have_count(0)

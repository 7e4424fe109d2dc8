"""Masters and deploy modes. Standalone is real; for YARN and Kubernetes the hook calls a scripted spark-submit."""

import contextlib
import json
import os
import shutil
import venv
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from airflow.providers.apache.spark.hooks import spark_submit as spark_hook
from airflow.providers.common.compat.sdk import AirflowTaskTimeout
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

from airflow_provider_sparkdq import ValidationOperator
from airflow_provider_sparkdq.submission.result_file import airflow_uri
from tests.conftest import QUICK_JVM
from tests.provider.dag_runs import NOT_NULL_QTY, json_rows, run_dag, verdict
from tests.provider.plugins import write_code_checks
from tests.provider.scripted_spark import option
from tests.support import spark_home

SPARK_HOME = spark_home()
KUBERNETES = "k8s://https://127.0.0.1:6443"
CLUSTER_MODE = {"deploy-mode": "cluster"}


def check(task_id="check", **arguments):
    return ValidationOperator(task_id=task_id, **{"suite": [NOT_NULL_QTY], "input": "/in/orders.csv", **arguments})


@pytest.fixture
def kubernetes_provider(monkeypatch):
    """The hook asks only that it be there, until a pod must be polled or deleted."""
    monkeypatch.setattr(spark_hook, "kube_client", object(), raising=False)


@pytest.fixture
def bare_cluster(tmp_path):
    """The environment of a machine that has Spark, Java and a Python with no packages."""
    venv.create(tmp_path / "bare")
    return {
        "PATH": os.pathsep.join([str(tmp_path / "bare/bin"), str(Path(shutil.which("java")).parent), os.defpath]),
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
    }


@pytest.mark.slow
def test_client_mode_on_a_real_standalone_cluster(
    dag, connection, standalone, orders, tmp_path, monkeypatch, bare_cluster
):
    monkeypatch.setenv("PATH", os.pathsep.join([str(SPARK_HOME / "bin"), bare_cluster.pop("PATH")]))
    check(
        conn_id=connection("standalone", host=standalone.url),
        env_vars=bare_cluster,
        executor_memory="512m",
        conf={"spark.executor.extraJavaOptions": QUICK_JVM},
        suite=[{**NOT_NULL_QTY, "tolerance": 1}],
        input=orders,
        invalid={"path": f"{tmp_path}/invalid", "format": "json"},
    )
    run = run_dag(dag)
    assert run.states == {"check": "success"}, run.errors("check")
    assert (run.xcom("check")["severity"], len(json_rows(tmp_path / "invalid"))) == ("warn", 1)
    applications = standalone.status()
    assert f"sparkdq {dag.dag_id}.check" in str(applications["completedapps"] + applications["activeapps"])


@pytest.mark.slow
def test_a_driver_in_an_empty_folder_has_the_engine_the_suite_and_its_plugins(
    dag, connection, scripted_spark, orders, tmp_path, bare_cluster
):
    suite = write_code_checks(tmp_path / "suites")
    scripted_spark.script({"driver": {"spark_submit": f"{SPARK_HOME}/bin/spark-submit", "environment": bare_cluster}})
    yarn = connection("yarn", host="yarn", extra=CLUSTER_MODE)
    check(conn_id=yarn, suite=suite, input=orders, on_failure="warn", result_path=f"file://{tmp_path}/results")
    run = run_dag(dag)
    assert run.states == {"check": "success"}, run.errors("check")
    found = {each["code"]: each["failed_count"] for each in run.xcom("check")["validation_results"]}
    assert (found["early_code"], found["few_rows"]) == (2, 4)
    assert not list((tmp_path / "results").glob("*.json"))


@pytest.mark.compat
@pytest.mark.parametrize("master", ["spark://127.0.0.1:7077", "yarn", KUBERNETES])
def test_client_mode_needs_no_shared_disk(dag, connection, scripted_spark, kubernetes_provider, staging, master):
    scripted_spark.script(verdict("pass"))
    check(conn_id=connection("cluster", host=master), env_vars={"TOKEN": "canary-token"})
    assert run_dag(dag).states == {"check": "success"}
    (call,) = scripted_spark.calls
    assert option(call, "--master") == [master]
    assert call["request"]["result"].startswith(str(staging))
    assert call["environment"]["TOKEN"] == "canary-token" and "canary-token" not in " ".join(call["argv"])
    # The worker's Python and local tuning mean nothing on another machine.
    assert call["environment"].get("PYSPARK_PYTHON") == os.environ.get("PYSPARK_PYTHON")
    assert not option(call, "--conf")


@pytest.mark.compat
@pytest.mark.parametrize(
    ("master", "conf"),
    [
        ("yarn", {"spark.yarn.maxAppAttempts=1", "spark.yarn.appMasterEnv.REGION=eu"}),
        (KUBERNETES, {"spark.kubernetes.driverEnv.REGION=eu"}),
    ],
)
def test_cluster_mode_reads_the_result_from_result_path(
    dag, connection, scripted_spark, kubernetes_provider, tmp_path, master, conf
):
    scripted_spark.script({"deliver": verdict("warn").to_dict(), "say": "exit code: 0"})
    conn_id = connection("cluster", host=master, extra=CLUSTER_MODE)
    check(conn_id=conn_id, result_path=f"file://{tmp_path}/{{{{ ds }}}}.json", env_vars={"REGION": "eu"})
    assert run_dag(dag).xcom("check")["severity"] == "warn"
    (call,) = scripted_spark.calls
    assert (option(call, "--deploy-mode"), set(option(call, "--conf"))) == (["cluster"], conf)
    assert (Path(call["argv"][-2]).name, call["argv"][-1]) == ("sparkdq_job.py", "--staged")
    assert (tmp_path / "2025-03-01.json").exists()


def test_an_s3a_result_is_read_through_airflows_object_storage(dag, connection, scripted_spark, tmp_path):
    from airflow.sdk.io import attach

    attach("s3", connection("store", "aws"), fs=DirFileSystem(str(tmp_path), LocalFileSystem()))
    scripted_spark.script({"deliver": verdict("warn").to_dict(), "mount": ["s3a:/", str(tmp_path)]})
    yarn = connection("yarn", host="yarn", extra=CLUSTER_MODE)
    check(conn_id=yarn, result_path="s3a://bucket/results", result_conn_id="store")
    run = run_dag(dag)
    assert run.states == {"check": "success"}, run.errors("check")
    assert scripted_spark.requests[0]["result"].startswith("s3a://bucket/results/")
    assert (run.xcom("check")["severity"], list((tmp_path / "bucket/results").iterdir())) == ("warn", [])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({}, "not from this try"),
        ({"deliver": verdict("pass").to_dict(), "cut_at": 200}, "not whole"),
        ({"deliver": verdict("pass").to_dict(), "exit": 1}, "Error code is: 1"),
        ({"deliver": {**verdict("pass").to_dict(), "format_version": 99}}, "another version"),
    ],
)
def test_a_stale_or_damaged_result_is_never_a_pass(dag, scripted_spark, tmp_path, step, message):
    (tmp_path / "result.json").write_text(json.dumps({**verdict("pass").to_dict(), "attempt": "yesterday"}))
    scripted_spark.script(step)
    check(result_path=tmp_path / "result.json", retries=1)
    run = run_dag(dag)
    assert (run.states, run.xcom("check")) == ({"check": "failed"}, None)
    assert [message in error for error in run.errors("check")] == [True, True]


def test_no_result_is_never_a_pass(dag, scripted_spark):
    check(retries=1)
    assert ["left no result" in error for error in run_dag(dag).errors("check")] == [True, True]


@pytest.mark.compat
def test_set_ups_that_cannot_work_are_refused_before_submitting(dag, connection, scripted_spark, monkeypatch):
    monkeypatch.delattr(spark_hook, "kube_client", raising=False)
    yarn = {"conn_id": connection("yarn", host="yarn", extra=CLUSTER_MODE)}
    database = {"conn_id": connection("warehouse", "postgres", host="127.0.0.1")}
    refused = {
        "result_path must be a URI": yarn,
        "both can reach": {**yarn, "result_path": "/results"},
        "such as s3a://": {
            "conn_id": connection("client", host="yarn"),
            "conf": {"spark.submit.deployMode": "cluster"},
        },
        "cannot read result_path": {**yarn, "result_path": "nowhere://bucket/results"},
        "holds a password": {**yarn, "result_path": "nowhere://key:hunter2@bucket/results"},
        "absent_store": {**yarn, "result_path": "file:///results", "result_conn_id": "absent_store"},
        "{{ env.NAME }}": {**yarn, "result_path": "file:///results", "input": {**database, "table": "orders"}},
        "cannot run a Python job in cluster mode": {"deploy_mode": "cluster"},
        "absent_cluster": {"conn_id": "absent_cluster"},
        "default_args": {"default_args": database},
        "cncf-kubernetes": {"conn_id": connection("kubernetes", host=KUBERNETES)},
        "spark9-submit was not found": {"spark_binary": "spark9-submit"},
    }
    for number, arguments in enumerate(refused.values()):
        check(f"check{number}", **arguments)
    run = run_dag(dag)
    for number, named in enumerate(refused):
        assert named in run.error(f"check{number}")
    assert not scripted_spark.calls


@pytest.mark.compat
def test_a_timed_out_task_ends_its_yarn_application(dag, connection, scripted_spark, tmp_path, staging):
    scripted_spark.script({"say": "Submitted application_17_0042", "hang": 60})
    scripted_spark.add_command("yarn", f'echo "$@" >> "{tmp_path}/yarn.log"')
    yarn = connection("yarn", host="yarn", extra=CLUSTER_MODE)
    check(conn_id=yarn, result_path=f"file://{tmp_path}/results", execution_timeout=timedelta(seconds=3))
    # Airflow 2 lets a time-out escape from a test run.
    with contextlib.suppress(AirflowTaskTimeout):
        run_dag(dag)
    assert (tmp_path / "yarn.log").read_text() == "application -kill application_17_0042\n"
    assert not psutil.pid_exists(scripted_spark.calls[0]["pid"])
    assert not list(staging.iterdir())


def test_a_missing_java_gets_one_line(dag, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    check()
    (line,) = run_dag(dag).error("check").splitlines()
    assert "Java" in line


@pytest.mark.parametrize(
    ("hadoop", "airflow"),
    [
        ("s3a://bucket/dq/1.json", "s3://bucket/dq/1.json"),
        ("gs://bucket/dq/1.json", "gs://bucket/dq/1.json"),
        ("abfss://lake@account.dfs.core.windows.net/dq/1.json", "abfs://lake/dq/1.json"),
        ("file:///shared/dq/1.json", "file:///shared/dq/1.json"),
    ],
)
def test_hadoop_spellings_are_translated(hadoop, airflow):
    assert airflow_uri(hadoop) == airflow


def test_own_settings_win_over_the_local_defaults(dag, scripted_spark, monkeypatch, tmp_path):
    monkeypatch.delenv("AIRFLOW_CONN_SPARK_DEFAULT")
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    (tmp_path / "bin").symlink_to(scripted_spark.folder)
    scripted_spark.script(verdict("pass"))
    own = "spark.sql.adaptive.enabled true\nspark.driver.defaultJavaOptions=-Xss4m\nspark.my.token canary-token\n"
    (tmp_path / "own.conf").write_text(own)
    check(driver_memory="700m", conf={"spark.sql.shuffle.partitions": 3}, properties_file=f"{tmp_path}/own.conf")
    assert run_dag(dag).states == {"check": "success"}
    (call,) = scripted_spark.calls
    assert (option(call, "--master"), call["environment"]["SPARK_HOME"]) == (["local[*]"], str(tmp_path))
    conf = dict(each.split("=", 1) for each in option(call, "--conf"))
    assert conf.items() >= {"spark.driver.memory": "700m", "spark.sql.shuffle.partitions": "3"}.items()
    assert not conf.keys() & {"spark.sql.adaptive.enabled", "spark.driver.defaultJavaOptions", "spark.my.token"}

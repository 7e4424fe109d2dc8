"""JDBC connections, and a canary password that must show up nowhere."""

import json
import zipfile

import pytest
from airflow.providers.common.compat.sdk import AirflowFailException, Asset

from airflow_provider_sparkdq import ValidationOperator
from airflow_provider_sparkdq.submission.jdbc import jdbc_options
from sparkdq_engine.suite import CONNECTIONS_VARIABLE
from tests.provider.conftest import HOME
from tests.provider.dag_runs import NOT_NULL_QTY, asset_events, json_rows, run_dag

CANARY = "canary-7f3a9c"


def everything_kept(*folders):
    """Every file that Airflow and the job left: the database with its XComs and rendered fields, logs and reports."""
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_real_database_is_read_and_written_without_showing_its_password(dag, connection, postgres, tmp_path, capfd):
    postgres.sql(
        f"CREATE ROLE gate LOGIN SUPERUSER PASSWORD '{CANARY}';"
        "CREATE TABLE gate_orders AS SELECT * FROM (VALUES (1, 5), (2, NULL), (3, 7)) AS t(id, qty)"
    )
    login = {"login": "gate", "password": CANARY}
    connection("warehouse", "postgres", host=postgres.host, port=postgres.port, schema=postgres.database, **login)
    # No driver takes this URL, so Java quotes it, password and all.
    connection("broken", "jdbc", host=f"jdbc:nothing://{postgres.host}/db?password={CANARY}")
    common = {"suite": [{**NOT_NULL_QTY, "tolerance": 1}], "jars": str(postgres.jar)}
    ValidationOperator(
        task_id="check",
        input={"format": "jdbc", "conn_id": "warehouse", "table": "gate_orders"},
        valid={"format": "jdbc", "conn_id": "warehouse", "table": "gate_valid", "mode": "append"},
        report={"path": str(tmp_path / "report"), "format": "json"},
        html=tmp_path / "run.html",
        **common,
    )
    ValidationOperator(task_id="fails", input={"format": "jdbc", "conn_id": "broken", "table": "orders"}, **common)
    run = run_dag(dag)
    assert run.states == {"check": "success", "fails": "failed"}, run.errors("check")
    assert postgres.sql("SELECT string_agg(id::text, '+' ORDER BY id) FROM gate_valid").strip() == "1+3"
    logs = "".join(capfd.readouterr())
    assert "Spark-Submit cmd" in logs
    assert CANARY not in logs + run.error("fails")
    assert CANARY.encode() not in everything_kept(HOME, tmp_path)


@pytest.mark.slow
def test_a_header_cannot_reach_a_connection_and_the_output_can_be_opened(dag, connection, postgres, tmp_path):
    login = {"login": postgres.user, "password": postgres.password}
    connection("warehouse", "postgres", host=postgres.host, port=postgres.port, schema=postgres.database, **login)
    name = f"${{env:{CONNECTIONS_VARIABLE}}}"
    (tmp_path / "in.csv").write_text(f"qty,{name}\n1,a\n")
    suite = {
        "input": str(tmp_path / "in.csv"),
        "rules": [NOT_NULL_QTY],
        "report": {"conn_id": "warehouse", "table": "header_report"},
        "outputs": {"valid": {"path": "{{ env.LAKE }}/valid", "format": "json"}},
    }
    environment, outlets = {"LAKE": str(tmp_path)}, [Asset("file:///valid")]
    ValidationOperator(task_id="check", suite=suite, jars=postgres.jar, env_vars=environment, outlets=outlets)
    run = run_dag(dag)
    assert run.states == {"check": "success"}, run.errors("check")
    (event,) = asset_events(dag).values()
    assert event["written"] == run.xcom("check")["written"]
    assert json_rows(event["written"]["valid"]) == [{"qty": 1, name: "a"}]
    assert postgres.password.encode() not in everything_kept(HOME, tmp_path)


@pytest.mark.compat
@pytest.mark.parametrize("suite", [[NOT_NULL_QTY], "hdfs://lake/suites/orders.yml"], ids=["shipped", "remote"])
def test_a_secret_travels_only_in_the_environment(dag, connection, scripted_spark, suite):
    scripted_spark.script({"say": f"could not log in with {CANARY}", "exit": 1})
    source = {"format": "jdbc", "conn_id": "warehouse", "table": "orders"}
    connection("warehouse", "postgres", host="127.0.0.1", login="gate", password=CANARY)
    ValidationOperator(task_id="check", suite=suite, input=source, conn_id=connection("yarn", host="yarn"))
    error = run_dag(dag).error("check")
    (call,) = scripted_spark.calls
    assert json.loads(call["environment"][CONNECTIONS_VARIABLE])["warehouse"]["password"] == CANARY
    assert CANARY not in " ".join(call["argv"]) + error
    with zipfile.ZipFile(call["zip"]) as staged:
        assert not [name for name in staged.namelist() if CANARY.encode() in staged.read(name)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"conn_type": "postgres", "host": "::1", "schema": "a?ssl=false", "extra": {"sslmode": "verify-full"}},
            {"url": "jdbc:postgresql://[::1]:5432/a%3Fssl%3Dfalse", "sslmode": "verify-full"},
        ),
        (
            {"conn_type": "mssql", "host": "db", "port": 1444, "schema": "a;b", "extra": {"encrypt": True}},
            {"url": "jdbc:sqlserver://db:1444", "databaseName": "a;b", "encrypt": "true"},
        ),
        ({"conn_type": "mysql", "host": "db", "login": "me"}, {"url": "jdbc:mysql://db:3306/", "user": "me"}),
        (
            {"conn_type": "jdbc", "host": "jdbc:trino://db:443", "extra": {"driver_class": "io.trino.Driver"}},
            {"url": "jdbc:trino://db:443", "driver": "io.trino.Driver"},
        ),
    ],
)
def test_a_connection_becomes_jdbc_options(airflow_database, connection, fields, expected):
    assert jdbc_options(connection("database", **fields)).items() >= expected.items()


def test_a_connection_that_is_no_database_is_refused(airflow_database, connection):
    with pytest.raises(AirflowFailException, match="jdbc: URL"):
        jdbc_options(connection("web", "http", host="127.0.0.1"))

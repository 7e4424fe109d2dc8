"""One real Airflow, with a database of its own, for all the DAG runs of this folder."""

import asyncio
import atexit
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

# Airflow reads its settings when it is imported, which the test modules do as they are collected.
HOME = Path(tempfile.mkdtemp(prefix="airflow-home-"))
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
(HOME / "dags").mkdir()
for name in [name for name in os.environ if name.startswith("AIRFLOW_")]:
    del os.environ[name]
os.environ.update(
    AIRFLOW_HOME=str(HOME),
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    # Airflow 2 would define spark_default as YARN.
    AIRFLOW__DATABASE__LOAD_DEFAULT_CONNECTIONS="False",
)


@pytest.fixture(scope="session")
def airflow_database():
    from airflow import settings
    from airflow.utils.db import initdb

    initdb()
    yield
    # Left to Airflow, this is done outside an event loop at exit, and prints a stack trace.
    if getattr(settings, "async_engine", None):
        asyncio.run(settings.async_engine.dispose())


@pytest.fixture
def dag(airflow_database, request, tmp_path):
    """An open DAG, whose file is taken to be in the test's folder."""
    from tests.provider.dag_runs import new_dag

    with new_dag(request.node.name, tmp_path) as dag:
        yield dag


@pytest.fixture
def connection(monkeypatch):
    def define(conn_id, conn_type="spark", **fields):
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps({"conn_type": conn_type, **fields}))
        return conn_id

    return define


@pytest.fixture
def staging(monkeypatch, tmp_path):
    """The folder in which tasks stage their files."""
    folder = tmp_path / "staging"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def orders(tmp_path):
    """Four rows, of which the one with id 3 has no qty."""
    path = tmp_path / "orders.csv"
    path.write_text("id,qty,code\n1,5,ab\n2,7,cd\n3,,ef\n4,1,gh\n")
    return str(path)


@pytest.fixture
def scripted_spark(monkeypatch, tmp_path, connection):
    """Puts a spark-submit that follows a script on PATH, behind a standalone master that is never contacted."""
    from tests.provider.scripted_spark import ScriptedSpark

    spark = ScriptedSpark(tmp_path / "scripted")
    monkeypatch.setenv("PATH", f"{spark.folder}{os.pathsep}{os.environ['PATH']}")
    connection("spark_default", host="spark://127.0.0.1", port=7077)
    return spark

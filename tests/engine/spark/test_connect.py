"""Over Spark Connect: Spark's own server, and Sail for Delta."""

import json
import subprocess
import sys

import pytest

from sparkdq_engine import SparkDQError, SuiteError, run_suite, validate
from tests.conftest import QUICK_JVM
from tests.engine.cases import CASES
from tests.engine.frames import check, column
from tests.support import ROOT, clean_environment, free_port, is_listening, require, running, spark_home, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    from pyspark.sql.connect.session import SparkSession

    folder, port = tmp_path_factory.mktemp("connect"), free_port()
    conf = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.extraJavaOptions": QUICK_JVM,
    }
    command = [spark_home() / "bin/spark-submit", *(f"--conf={name}={value}" for name, value in conf.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    environment = clean_environment(SPARK_HOME=spark_home(), PYSPARK_PYTHON=sys.executable)
    with running(command, folder / "log", env=environment, cwd=folder), pytest.MonkeyPatch.context() as patch:
        wait_until(lambda: is_listening(port), 120, "the Spark Connect server")
        # PySpark's functions are one kind or the other for the whole process.
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
        yield session
        session.stop()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(remote, case):
    case.run(remote)
    assert remote.catalog.listTables() == []


def test_random_values_are_split_once(remote):
    rows = remote.range(500).selectExpr("id", "CAST(reflect('java.lang.Math', 'random') AS DOUBLE) AS coin")
    with validate(rows, [check("is_not_less_than", "coin", limit=0.5)]) as run:
        assert sorted(column(run.valid, "id") + column(run.invalid, "id")) == list(range(500))


def test_csv_goes_to_a_table_and_file_sinks_are_refused(remote, tmp_path):
    (tmp_path / "in.csv").write_text("id;qty\n1;2\n2;0\n")
    suite = {"input": str(tmp_path / "in.csv"), "tolerance": 1, "rules": [{"type": "range", "column": "qty", "min": 1}]}
    with pytest.raises(SuiteError, match="over Spark Connect"):
        run_suite(suite, remote, valid=str(tmp_path / "valid"))
    run_suite(suite, remote, valid={"table": "remote_valid"})
    assert column(remote.table("remote_valid"), "id") == [1]
    remote.sql("DROP TABLE remote_valid")


def test_delta_through_sail(tmp_path):
    programs, port = ROOT / ".venv-sail/bin", free_port()
    require((programs / "sail").exists(), "Sail: make .venv-sail/.ready")
    url = f"sc://127.0.0.1:{port}"

    def python(*arguments):
        environment = clean_environment(PYTHONPATH=ROOT / "spark_jobs", SPARKDQ_DEBUG=1)
        done = subprocess.run(
            [programs / "python", *arguments], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def on_sail(code):
        start = f"import pyspark.sql\nspark = pyspark.sql.SparkSession.builder.remote('{url}').getOrCreate()\n"
        (tmp_path / "client.py").write_text(start + code)
        return python("client.py")

    def delta(name, **keys):
        return {"format": "delta", "path": str(tmp_path / name), **keys}

    def run(day, **valid):
        suite = {
            "input": delta("in", transformations=[{"type": "filter", "condition": f"day = '{day}'"}]),
            "rules": [{"type": "range", "column": "qty", "min": 1}, {"type": "unique", "column": "id"}],
            "on_failure": "warn",
            "outputs": {"valid": delta("valid", **valid), "invalid": delta("invalid", mode="append")},
            "report": delta("report"),
        }
        (tmp_path / "suite.json").write_text(json.dumps(suite))
        python(ROOT / "spark_jobs/sparkdq_job.py", "suite.json", "--remote", url)

    def ids(name):
        return json.loads(
            on_sail(f"print(sorted(row.id for row in spark.read.format('delta').load('{tmp_path / name}').collect()))")
        )

    with running([programs / "sail", "spark", "server", "--ip", "127.0.0.1", "--port", port], tmp_path / "log"):
        wait_until(lambda: is_listening(port), 60, "Sail")
        rows = "SELECT * FROM VALUES (1, 1, 'mon'), (2, 0, 'mon'), (3, 1, 'tue') AS t(id, qty, day)"
        on_sail(f"spark.sql({rows!r}).write.format('delta').save('{tmp_path}/in')")
        run("mon", partition_by="day")
        run("tue", partition_by="day", mode="append")
        run("mon", partition_by="day", mode="overwrite")
        assert (ids("valid"), ids("invalid")) == ([1, 3], [2, 2])
        run("tue", mode="overwrite")
        assert ids("valid") == [3]
        with pytest.raises(AssertionError, match="append or overwrite"):
            run("tue")


def test_a_source_that_the_engine_does_not_know_is_read_once(remote):
    from pyspark.sql.datasource import DataSource, DataSourceReader

    class Reader(DataSourceReader):
        def read(self, partition):
            import random

            return ((index, random.random()) for index in range(300))

    class Coins(DataSource):
        def schema(self):
            return "id int, coin double"

        def reader(self, schema):
            return Reader()

    remote.dataSource.register(Coins)
    with validate(remote.read.format("Coins").load(), [check("is_not_less_than", "coin", limit=0.5)]) as run:
        valid, invalid = column(run.valid, "id"), column(run.invalid, "id")
        assert (sorted(valid + invalid), len(invalid)) == (list(range(300)), run.validation_results[0].failed_count)


def test_a_file_that_changes_is_noticed(remote, tmp_path):
    (tmp_path / "a b[1].json").write_text('{"id": 1}\n')
    with validate(remote.read.json(str(tmp_path)), [{"type": "unique", "column": "id"}]) as run:
        (tmp_path / "a b[1].json").write_text('{"id": 1}\n{"id": 1}\n')
        with pytest.raises(SparkDQError, match="the input changed"):
            _ = run.valid

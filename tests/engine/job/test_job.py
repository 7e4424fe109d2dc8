"""The job and the command, as processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import venv

import pytest

from sparkdq_engine.launch.class_cache import class_cache
from sparkdq_engine.launch.local import local_spark
from sparkdq_engine.suite import load_suite
from tests.conftest import QUICK_JVM
from tests.engine.frames import column
from tests.support import BIN, ROOT, clean_environment, running, spark_home, wait_until

SUITE = """\
name: orders
input: {path: in.csv, schema: "id INT, code STRING"}
validations:
  samples: 2
  rules:
    - {type: not_null, column: code, tolerance: 1}
    - {type: row_count, min: "{{ least }}"}
    - {type: unique, column: id}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "suite.yml").write_text(SUITE)
    (tmp_path / "in.csv").write_text("id,code\n1,abba\n77707,\n3,<b>abc\n")
    return tmp_path


def call(folder, *command, **environment):
    command = list(map(str, command))
    return subprocess.run(command, cwd=folder, env=clean_environment(**environment), capture_output=True, text=True)


def sparkdq(folder, *arguments, **environment):
    return call(folder, BIN / "sparkdq", *arguments, **environment)


def noise(done):
    return [line for line in done.stderr.splitlines() if not line.startswith(("WARNING: Using incubator", "["))]


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.mark.slow
def test_a_blocked_run_then_its_history(folder):
    flags = ["--var", "least=5", "--result", "result.json", "--html", "run.html", "--now", "2026-01-01"]
    done = sparkdq(folder, "run", "suite.yml", *flags, "--report", "report", PATH="/usr/bin:/bin")
    assert (done.returncode, noise(done)) == (3, [])
    assert done.stdout.splitlines() == [
        "orders: FAIL. 3 rows read, nothing published.",
        "FAIL  row_count       3 rows; must be >= 5",
        "warn  not_null(code)  1 row (33.3%), within the tolerance of 1 row",
        "1 rule passed",
        "The data failed its rules, and on_failure is fail. Nothing was written.",
    ]
    result = result_in(folder)
    assert (result["status"], result["severity"], result["as_of"]) == ("blocked", "fail", "2026-01-01T00:00:00+00:00")
    assert "77707" in (folder / "run.html").read_text()
    assert "77707" not in json.dumps(result)
    assert sparkdq(folder, "run", "suite.yml", *flags, "--report", "report", "--on-failure", "warn").returncode == 0
    assert sparkdq(folder, "history", "report", "--html", "history.html").stdout == "Wrote history.html: 1 run.\n"
    assert "not_null(code)" in (folder / "history.html").read_text()


@pytest.mark.slow
def test_a_profile_gives_a_suite_that_passes(folder):
    assert "Wrote in.yml" in sparkdq(folder, "profile", "in.csv").stdout
    assert sparkdq(folder, "run", "in.yml").stdout.startswith("in: PASS. 3 rows read.")
    assert sparkdq(folder, "profile", "in.csv").returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("input", "words", "status"),
    [("gone.csv", "gone.csv does not exist", "input_missing"), ("in.parquet", "in.parquet", None)],
)
def test_an_input_that_cannot_be_read_gets_one_line(folder, input, words, status):
    (folder / "in.parquet").write_text("not Parquet at all")
    (folder / "result.json").write_text('{"severity": "pass"}')
    done = sparkdq(folder, "run", "suite.yml", "--var", "least=1", "--input", input, "--result", "result.json")
    (line,) = noise(done)
    assert done.returncode == 1
    assert words in line
    assert (result_in(folder)["status"] if (folder / "result.json").exists() else None) == status


@pytest.mark.slow
@pytest.mark.compat
def test_a_pattern_from_a_cell_cannot_end_the_jobs_jvm(folder):
    (folder / "in.csv").write_text(f"note,pattern\n{'a' * 50_000},^(a|bc)*$\n")
    (folder / "suite.yml").write_text(
        "- check: {function: sql_expression, arguments: {expression: note RLIKE pattern}}\n- type: row_count"
    )
    done = sparkdq(folder, "run", "suite.yml", "--input", "in.csv", "--result", "result.json")
    assert done.returncode == 3, done.stderr
    overflowed, counted = result_in(folder)["validation_results"]
    assert ("StackOverflowError" in overflowed["error"], counted["severity"]) == (True, "pass")


def test_a_wrong_suite_is_refused_before_spark_starts(folder):
    done = sparkdq(folder, "run", "suite.yml", "--result", "result.json", JAVA_HOME="/nowhere")
    assert (done.returncode, result_in(folder)["status"]) == (2, "suite_error")
    assert done.stderr == "sparkdq: suite.yml:7: validations.rules[1].min: the variable 'least' is not set\n"


@pytest.mark.parametrize(("variable", "words"), [("JAVA_HOME", "Java was"), ("SPARK_HOME", "spark-submit was")])
def test_a_missing_program_gets_one_line(folder, variable, words):
    done = sparkdq(folder, "run", "suite.yml", "--var", "least=1", **{variable: "/nowhere"})
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert f"{words} not found" in done.stderr


def test_lint_loads_no_spark(folder):
    (folder / "wrong.yml").write_text("- {type: uniq}")
    done = call(folder, sys.executable, "-X", "importtime", BIN / "sparkdq", "lint", "suite.yml", "wrong.yml")
    assert (done.returncode, done.stdout) == (2, "suite.yml: ok, 3 rules\n")
    assert "wrong.yml:1: [0].type: unknown type 'uniq'; did you mean 'unique'?" in done.stderr
    assert "pyspark" not in done.stderr
    assert "airflow" not in done.stderr


def test_lint_checks_every_table_of_a_file(folder):
    (folder / "tables.yml").write_text("one: [{type: row_count}]\ntwo: [{type: row_count}]")
    done = sparkdq(folder, "lint", "tables.yml")
    assert (done.returncode, done.stdout) == (0, "tables.yml: ok, 2 rules\n")


@pytest.mark.slow
def test_the_bundle_runs_on_a_cluster_whose_python_has_nothing(folder, standalone):
    venv.create(folder / "bare")
    shutil.copy(ROOT / "tests/engine/own_rules.py", folder)
    (folder / "suite.yml").write_text(
        SUITE.replace("{{ least }}", "1").replace("name: orders", "plugins: [own_rules]")
        + "    - {type: few_blanks, column: code, most: 1}\n"
        + "    - {check: {function: 'own_rules:is_palindrome', arguments: {column: code}}, filter: code IS NOT NULL, tolerance: 1}\n"
    )
    assert sparkdq(folder, "bundle", "out").returncode == 0
    conf = [f"--conf=spark.{role}.extraJavaOptions={QUICK_JVM}" for role in ("driver", "executor")]
    submit = [
        spark_home() / "bin/spark-submit",
        "--master",
        standalone.url,
        *conf,
        "--conf=spark.sql.shuffle.partitions=2",
    ]
    flags = [
        "--input",
        folder / "in.csv",
        "--valid",
        folder / "valid.json",
        "--result",
        "result.json",
        "--html",
        "run.html",
    ]
    done = call(
        folder,
        *[*submit, "--py-files", "out/sparkdq.zip", "out/sparkdq_job.py", "suite.yml", *flags],
        SPARK_HOME=spark_home(),
        PYSPARK_PYTHON=folder / "bare/bin/python",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [each["severity"] for each in result_in(folder)["validation_results"]] == [
        "warn",
        "pass",
        "pass",
        "pass",
        "warn",
    ]
    assert [path.read_text() for path in (folder / "valid.json").glob("*.json")] == ['{"id":1,"code":"abba"}\n']
    assert len(done.stdout.splitlines() + done.stderr.splitlines()) < 20


@pytest.mark.slow
def test_a_suite_at_a_uri_under_plain_spark_submit(folder):
    # Hadoop's viewfs stands for any remote file system: only Spark can read it.
    mount = f"--conf=spark.hadoop.fs.viewfs.mounttable.store.link./dq={folder.as_uri()}"
    job = [
        spark_home() / "bin/spark-submit",
        mount,
        "--driver-java-options",
        QUICK_JVM,
        ROOT / "spark_jobs/sparkdq_job.py",
    ]
    flags = ["--var", "least=1", "--result", "viewfs://store/dq/result.json", "--valid", "viewfs://store/dq/valid"]
    done = call(
        folder, *job, "viewfs://store/dq/suite.yml", *flags, SPARK_HOME=spark_home(), PYSPARK_PYTHON=sys.executable
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (result_in(folder)["severity"], result_in(folder)["discarded_rows"]) == ("warn", 1)


@pytest.mark.slow
def test_a_driver_killed_during_a_write_leaves_the_old_output_whole(spark, folder):
    lake = folder / "lake"
    spark.range(3).write.parquet(str(lake / "valid"))
    stall = {"type": "with_column", "column": "nap", "expression": "reflect('java.lang.Thread', 'sleep', {{ nap }}L)"}
    valid = {"path": str(lake / "valid"), "mode": "overwrite", "transformations": [stall]}
    (folder / "slow.json").write_text(
        json.dumps({"input": "in.csv", "rules": [{"type": "row_count"}], "output": valid})
    )
    with running(
        [BIN / "sparkdq", "run", "slow.json", "--var", "nap=600000"],
        folder / "log",
        cwd=folder,
        env=clean_environment(),
    ) as driver:
        wait_until(lambda: list(lake.glob(".sparkdq*/new/_temporary")), 120, "the write to start")
        wait_until(lambda: "Writing output" in (folder / "log").read_text(), 60, "a line of progress")
        os.killpg(driver.pid, signal.SIGKILL)
    assert column(spark.read.parquet(str(lake / "valid")), "id") == [0, 1, 2]
    assert sparkdq(folder, "run", "slow.json", "--var", "nap=0").returncode == 0
    assert [path.name for path in lake.iterdir()] == ["valid"]
    assert column(spark.read.parquet(str(lake / "valid")), "id") == [1, 3, 77707]


def test_local_defaults_follow_the_inputs_size_and_give_way(folder, monkeypatch):
    monkeypatch.setenv("SPARKDQ_CACHE", "off")
    monkeypatch.setenv("SPARK_CONF_DIR", str(folder))
    suite = load_suite({"input": str(folder / "in.csv"), "rules": [{"type": "row_count"}]})

    def settings(**conf):
        with local_spark(suite, conf) as local:
            return local.conf

    assert "TieredStopAtLevel=1" in settings()["spark.driver.defaultJavaOptions"]
    (folder / "spark-defaults.conf").write_text("spark.driver.memory 9g\n")
    own = settings(**{"spark.driver.extraJavaOptions": "-XX:+UseG1GC", "spark.ui.showConsoleProgress": "true"})
    assert ("spark.driver.memory" in own, own["spark.ui.showConsoleProgress"]) == (False, "true")
    assert "GC" not in own["spark.driver.defaultJavaOptions"]
    os.truncate(folder / "in.csv", 2**30)
    assert "TieredStopAtLevel" not in settings()["spark.driver.defaultJavaOptions"]
    (folder / "in.csv").unlink()
    assert "TieredStopAtLevel" not in settings()["spark.driver.defaultJavaOptions"]


@pytest.mark.slow
def test_a_small_runs_session_settings_give_way(folder):
    script = """
from sparkdq_engine.job.session import session
from sparkdq_engine.suite import load_suite
suite = load_suite({"input": "in.csv", "rules": [{"type": "row_count"}]})
with session(suite, None, {"spark.sql.shuffle.partitions": "7"}) as spark:
    print(*(spark.conf.get(f"spark.sql.{name}") for name in ("shuffle.partitions", "adaptive.enabled")))
"""
    assert call(folder, sys.executable, "-c", script).stdout.split() == ["7", "false"]


def test_a_cache_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARKDQ_CACHE", str(tmp_path))
    for mode, used in ((0o700, True), (0o777, False)):
        tmp_path.chmod(mode)
        with class_cache("spark-submit", [], {}, {}) as flags:
            assert bool(flags) is used


@pytest.mark.slow
def test_a_damaged_cache_costs_only_speed(folder, monkeypatch):
    monkeypatch.setenv("SPARKDQ_CACHE", str(folder / "cache"))
    run = ["run", "suite.yml", "--var", "least=1"]
    assert sparkdq(folder, *run).returncode == 0
    (archive,) = wait_until(
        lambda: [path for path in folder.glob("cache/*.jsa") if "list" not in path.name], 300, "the archive"
    )
    archive.chmod(0o600)
    with archive.open("r+b") as file:
        file.seek(archive.stat().st_size // 4)
        file.write(bytes(archive.stat().st_size // 2))
    done = sparkdq(folder, *run)
    archive.unlink()
    assert (done.returncode, noise(done), done.stdout[:13]) == (0, [], "orders: WARN.")

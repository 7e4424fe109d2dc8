"""The package as users install it: outside the checkout, in an environment that is not on PATH."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

SOURCES = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "airflow_provider_sparkdq", "spark_jobs"]

DAG_FILE = """
import sys
from airflow.sdk import DAG
import airflow_provider_sparkdq, sparkdq_engine

with DAG("installed") as dag:
    airflow_provider_sparkdq.ValidationOperator(task_id="check", suite="suite.json", result_path="operator.json")

if __name__ == "__main__":
    from airflow.utils.db import initdb

    assert all(module.__file__.startswith(sys.prefix) for module in (airflow_provider_sparkdq, sparkdq_engine))
    initdb()
    sys.exit(dag.test().state != "success")
"""


def run(*command, **arguments):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that what is tested is what is about to be committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    environment = {"PATH": os.environ["PATH"]}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *arguments, cwd=folder, env=environment)
    return folder


def new_environment(folder):
    """It borrows Airflow and Spark from the tests' own, by a path entry that does not follow editable installs."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_operator_and_the_command_work_when_installed(repository, tmp_path, orders, source):
    package = f"git+file://{repository}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", repository)
        (package,) = (tmp_path / "dist").glob("*.whl")
    programs = new_environment(tmp_path / "environment")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(programs / "python", "-m", "pip", "install", *offline, package)

    dags = tmp_path / "dags"
    dags.mkdir()
    (dags / "installed.py").write_text(DAG_FILE)
    (dags / "suite.json").write_text(json.dumps({"input": orders, "rules": [{"type": "row_count", "min": 4}]}))
    environment = {
        "PATH": os.pathsep.join([str(Path(shutil.which("java")).parent), os.defpath]),
        "HOME": os.environ["HOME"],
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    }
    run(programs / "sparkdq", "run", "suite.json", "--result", "command.json", cwd=dags, env=environment)
    run(programs / "python", dags / "installed.py", cwd=dags, env=environment)
    for result in (json.loads((dags / name).read_text()) for name in ("command.json", "operator.json")):
        assert (result["severity"], result["row_count"]) == ("pass", 4)

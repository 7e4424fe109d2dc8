"""However a task ends, it leaves no JVM, no Python driver and no staged files."""

import json
import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pytest

from airflow_provider_sparkdq import ValidationOperator
from tests.provider.dag_runs import run_dag
from tests.provider.plugins import write_stalling_suite
from tests.provider.processes import alive
from tests.support import wait_until

pytestmark = pytest.mark.slow

TASK_WITH_A_STUBBORN_CHILD = """
import subprocess, time
from airflow_provider_sparkdq.submission.workspace import Workspace

workspace = Workspace()
(workspace.folder / "staged").touch()
script = "trap '' TERM; sleep 600 & echo $$ $! $0; wait"
subprocess.Popen(["sh", "-c", script, workspace.folder], **workspace.popen_arguments).wait()
"""


def test_a_timed_out_task(dag, orders, tmp_path, staging):
    marker = tmp_path / "stalled.json"

    def time_out_once_spark_is_up():
        wait_until(marker.exists, 120, "the driver to start")
        os.kill(os.getpid(), signal.SIGALRM)

    suite = write_stalling_suite(tmp_path)
    ValidationOperator(task_id="check", suite=suite, input=orders, execution_timeout=timedelta(seconds=130))
    threading.Thread(target=time_out_once_spark_is_up, daemon=True).start()
    assert "Timeout" in run_dag(dag).error("check")
    assert not alive(json.loads(marker.read_text()))
    assert not list(staging.iterdir())


def test_a_task_that_gets_sigkill():
    with subprocess.Popen(
        [sys.executable, "-c", TASK_WITH_A_STUBBORN_CHILD], stdout=subprocess.PIPE, text=True
    ) as task:
        child, grandchild, folder = task.stdout.readline().split()
        pids = [int(child), int(grandchild)]
        assert alive(pids) == pids and Path(folder, "staged").exists()
        task.kill()
    wait_until(lambda: not alive(pids), 30, "the orphans to be ended")
    assert not Path(folder).exists()

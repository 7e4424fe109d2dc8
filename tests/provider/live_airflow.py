"""`airflow standalone` on loopback, driven through its REST API."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
from urllib.parse import quote

import httpx
import psutil

from tests.support import BIN, free_port, wait_until

USER, PASSWORD = "admin", "only-for-this-test"


class LiveAirflow:
    def __init__(self, home, dags):
        self.home, self.dags = home, dags
        self.out, self.staging = home / "out", home / "staging"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.metrics = []
        self._statsd = socket.socket(type=socket.SOCK_DGRAM)
        self._api = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def start(self):
        self.staging.mkdir()
        (self.home / "passwords.json").write_text(json.dumps({USER: PASSWORD}))
        self._statsd.bind(("127.0.0.1", 0))
        threading.Thread(target=self._collect_metrics, daemon=True).start()
        with (self.home / "standalone.log").open("w") as log:
            self._process = subprocess.Popen(
                ["airflow", "standalone"], env=self._environment(), stdout=log, stderr=log, start_new_session=True
            )
        wait_until(self._log_in, 180, f"Airflow's API; see {self.home}/standalone.log")

    def stop(self):
        family = [psutil.Process(self._process.pid), *psutil.Process(self._process.pid).children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        self._process.wait()
        self._statsd.close()
        self._api.close()

    def call(self, method, path, **body):
        response = self._api.request(method, f"/api/v2/{path}", json=body or None)
        assert response.is_success, response.text
        return response.json()

    def unpause(self, dag_id):
        wait_until(lambda: self._api.get(f"/api/v2/dags/{dag_id}").is_success, 120, f"{dag_id} to be parsed")
        self.call("PATCH", f"dags/{dag_id}", is_paused=False)

    def trigger(self, dag_id):
        self.unpause(dag_id)
        return self.call("POST", f"dags/{dag_id}/dagRuns", logical_date=None)

    def finished_runs(self, dag_id, count=1):
        def runs():
            listed = self.call("GET", f"dags/{dag_id}/dagRuns?order_by=run_after")["dag_runs"]
            return [run for run in listed if run["state"] in ("success", "failed")]

        self.wait(lambda: len(runs()) >= count, f"{count} finished runs of {dag_id}")
        return runs()

    def wait(self, predicate, what):
        """Asks once a second, since the API server shares the machine with Spark."""
        wait_until(lambda: predicate() or threading.Event().wait(1), 400, f"{what}; see {self.home}")

    def instances(self, run):
        listed = self.call("GET", instances_path(run))["task_instances"]
        return {each["task_id"] + (f"[{each['map_index']}]" if each["map_index"] >= 0 else ""): each for each in listed}

    def in_state(self, run, state):
        return {name for name, each in self.instances(run).items() if each["state"] == state}

    def xcom(self, run, task_id):
        return self.call("GET", f"{instances_path(run)}/{task_id}/xcomEntries/return_value")["value"]

    def lineage_events(self):
        return [json.loads(path.read_text()) for path in self.home.glob("lineage*")]

    def _environment(self):
        settings = {
            "CORE__DAGS_FOLDER": self.dags,
            "CORE__PARALLELISM": 4,
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": self.home / "passwords.json",
            "API__HOST": "127.0.0.1",
            "API__PORT": httpx.URL(self.url).port,
            "API__BASE_URL": self.url,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 3600,
            "LOGGING__WORKER_LOG_SERVER_PORT": free_port(),
            "LOGGING__TRIGGER_LOG_SERVER_PORT": free_port(),
            "WORKERS__MIN_HEARTBEAT_INTERVAL": 2,
            "METRICS__STATSD_ON": True,
            "METRICS__STATSD_HOST": "127.0.0.1",
            "METRICS__STATSD_PORT": self._statsd.getsockname()[1],
            "OPENLINEAGE__TRANSPORT": json.dumps({"type": "file", "log_file_path": str(self.home / "lineage")}),
            "OPENLINEAGE__EXECUTION_TIMEOUT": 60,
        }
        return {
            **os.environ,
            **{f"AIRFLOW__{name}": str(value) for name, value in settings.items()},
            "AIRFLOW_HOME": str(self.home),
            "PATH": os.pathsep.join([str(BIN), os.environ["PATH"]]),
            "SPARKDQ_EXAMPLES_OUT": str(self.out),
            "TMPDIR": str(self.staging),
        }

    def _log_in(self):
        assert self._process.poll() is None, (self.home / "standalone.log").read_text()
        try:
            response = self._api.post("/auth/token", json={"username": USER, "password": PASSWORD})
        except httpx.TransportError:
            return False
        self._api.headers["Authorization"] = f"Bearer {response.json()['access_token']}"
        return True

    def _collect_metrics(self):
        with contextlib.suppress(OSError):
            while True:
                self.metrics.append(self._statsd.recv(65536).decode())


def instances_path(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}/taskInstances"

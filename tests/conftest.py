"""The real parts that tests run against: local Spark, PostgreSQL and a standalone cluster."""

import getpass
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import clean_environment, free_port, is_listening, require, running, spark_home, wait_until

JDBC_JAR = Path("/usr/share/java/postgresql.jar")
#: Tests are over before the optimising compiler has paid for itself.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=512m"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker("spark")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    conf = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    if JDBC_JAR.exists():
        conf["spark.driver.extraClassPath"] = str(JDBC_JAR)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local[2]").config(map=conf).getOrCreate()
    yield session
    session.stop()
    # py4j logs as the interpreter exits, when pytest has closed its streams.
    logging.getLogger("py4j").setLevel(logging.ERROR)


@dataclass
class Postgres:
    port: int
    programs: Path
    host: str = "127.0.0.1"
    database: str = "postgres"
    user: str = "tester"
    password: str = "pg-canary-7f3a9c"
    jar: str = str(JDBC_JAR)

    @property
    def url(self):
        return f"jdbc:postgresql://{self.host}:{self.port}/{self.database}"

    def sql(self, text):
        command = [self.programs / "psql", "-XqAt", "-h", self.host, "-p", str(self.port), "-U", self.user]
        environment = os.environ | {"PGPASSWORD": self.password}
        return subprocess.check_output([*command, "-c", text, self.database], env=environment, text=True).strip()


@pytest.fixture(scope="session")
def postgres():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    require(installed and JDBC_JAR.exists(), "PostgreSQL: apt-get install postgresql libpostgresql-jdbc-java")
    server = Postgres(free_port(), installed[-1].parent)
    # PostgreSQL refuses to run as root.
    owner = "postgres" if os.geteuid() == 0 else getpass.getuser()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, owner)
        Path(folder, "password").write_text(server.password)

        def run(program, *arguments):
            command = [server.programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", server.user, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-p {server.port} -h {server.host} -k {folder} -F", "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def standalone(tmp_path_factory):
    """A master and two workers of one core each, on loopback."""
    folder, port, web = tmp_path_factory.mktemp("standalone"), free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"
    options = f"{QUICK_JVM} -Dspark.master.rest.enabled=false"
    environment = clean_environment(SPARK_HOME=spark_home(), SPARK_DAEMON_JAVA_OPTS=options)

    def daemon(name, role, *arguments):
        command = [spark_home() / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1"]
        return running([*command, *arguments], folder / f"{name}.log", env=environment)

    def status():
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{web}/json/") as response:
            return json.load(response)

    def has_workers():
        try:
            return status()["aliveworkers"] == 2
        except (OSError, ValueError):
            return False

    with ExitStack() as stack:
        stack.enter_context(daemon("master", "master.Master", "--port", port, "--webui-port", web))
        wait_until(lambda: is_listening(port), 90, "the master")
        for name in ("first", "second"):
            resources = ["--cores", 1, "--memory", "2g", "--work-dir", folder / name, "--webui-port", free_port()]
            stack.enter_context(daemon(name, "worker.Worker", *resources, url))
        wait_until(has_workers, 90, "two workers")
        yield SimpleNamespace(url=url, status=status)

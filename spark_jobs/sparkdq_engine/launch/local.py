"""Finds Java and Spark on this machine, and chooses settings for a local master. The user's own always win."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sparkdq_engine.errors import SetupError
from sparkdq_engine.launch.class_cache import class_cache
from sparkdq_engine.launch.run_size import is_small
from sparkdq_engine.suite import Suite

_MEBIBYTE = 2**20
_FOR_A_FAST_START = ("-XX:TieredStopAtLevel=1", "-Xmn256m")
#: At the usual thresholds, the loops over rows wait while the optimising compiler works on Spark's planner.
_FOR_THROUGHPUT = (
    "-XX:-DontCompileHugeMethods",
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=150000",
    "-XX:Tier4BackEdgeThreshold=200000",
)
_JAVA_OPTION_VARIABLES = (
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "SPARK_SUBMIT_OPTS",
    "PYSPARK_SUBMIT_ARGS",
)


@dataclass(frozen=True)
class LocalSpark:
    spark_submit: str
    conf: dict[str, str]
    #: To add to the environment.
    env: dict[str, str]


def _java() -> Path:
    home = os.environ.get("JAVA_HOME")
    if found := shutil.which("java", path=os.path.join(home, "bin") if home else None):
        return Path(found).resolve()
    if home:
        raise SetupError(f"Java was not found in JAVA_HOME ({home}); point it at Java 17 or later")
    raise SetupError(
        "Java was not found; install Java 17 or later (apt-get install openjdk-17-jre-headless), or set JAVA_HOME"
    )


def _spark_home() -> Path:
    if home := os.environ.get("SPARK_HOME"):
        if not Path(home, "bin", "spark-submit").is_file():
            raise SetupError(
                f"spark-submit was not found in SPARK_HOME ({home}); correct it, or unset it to use PySpark's"
            )
        return Path(home)
    spec, on_path = importlib.util.find_spec("pyspark"), shutil.which("spark-submit")
    homes = [Path(spec.origin).parent] if spec and spec.origin else []
    homes += [Path(on_path).resolve().parent.parent] if on_path else []
    for candidate in homes:
        if (candidate / "bin" / "spark-submit").is_file() and (candidate / "jars").is_dir():
            return candidate
    raise SetupError("spark-submit was not found; run `pip install pyspark`, or set SPARK_HOME")


def _site_settings(conf_folder: Path) -> dict[str, str]:
    try:
        text = (conf_folder / "spark-defaults.conf").read_text(errors="replace")
    except OSError:
        return {}
    return dict(re.findall(r"^\s*(spark\.[^\s=:]+)[ \t=:]+(.*?)\s*$", text, re.MULTILINE))


def _heap_mebibytes() -> int:
    """A third of what this machine or container has, so that a few tasks can run at once."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return min(max(memory // 3 // _MEBIBYTE, 1024), 1024 * max(4, os.cpu_count() or 1))


def _jvm_flags(small: bool, own: str, quiet: bool) -> list[str]:
    # The JVM refuses to start with two collectors.
    flags = [] if re.search(r"-XX:\+Use\w+GC", own) else ["-XX:+UseSerialGC" if small else "-XX:+UseParallelGC"]
    flags += _FOR_A_FAST_START if small else _FOR_THROUGHPUT
    if quiet and "log4j" not in own:
        flags.append(f"-Dlog4j2.configurationFile={Path(__file__).with_name('quiet-log4j2.properties').as_uri()}")
    return [flag for flag in flags if re.split(r"[=\d]", flag)[0].replace("-XX:-", "") not in own]


@contextmanager
def local_spark(suite: Suite | None, conf: Mapping[str, str]) -> Iterator[LocalSpark]:
    """Raises ``SetupError`` when Java or Spark is missing. Keep it open until Spark has exited."""
    java, home = _java(), _spark_home()
    conf_folder = Path(os.environ.get("SPARK_CONF_DIR") or home / "conf")
    own = _site_settings(conf_folder) | dict(conf)
    own_flags = " ".join(
        [*(os.environ.get(name, "") for name in _JAVA_OPTION_VARIABLES), own.get("spark.driver.extraJavaOptions", "")]
    )
    env = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON") or sys.executable}
    # spark-submit first starts a JVM that only builds the command line.
    env["SPARK_LAUNCHER_OPTS"] = os.environ.get("SPARK_LAUNCHER_OPTS", "-XX:TieredStopAtLevel=1 -XX:-UsePerfData")
    if own.get("spark.master", "local").startswith("local"):
        env["SPARK_LOCAL_IP"] = os.environ.get("SPARK_LOCAL_IP") or "127.0.0.1"
    defaults = {} if "SPARK_DRIVER_MEMORY" in os.environ else {"spark.driver.memory": f"{_heap_mebibytes()}m"}
    defaults["spark.ui.showConsoleProgress"] = "false"
    quiet = "spark.log.level" not in own and not (conf_folder / "log4j2.properties").exists()
    submit = str(home / "bin" / "spark-submit")
    shares = "spark.driver.defaultJavaOptions" not in own and not re.search("Xshare|SharedArchive", own_flags)
    with ExitStack() as stack:
        sharing = stack.enter_context(class_cache(submit, [java, home / "jars"], own, env)) if shares else []
        defaults["spark.driver.defaultJavaOptions"] = " ".join(
            [*_jvm_flags(is_small(suite), own_flags, quiet), *sharing]
        )
        yield LocalSpark(submit, {name: value for name, value in defaults.items() if name not in own} | dict(conf), env)

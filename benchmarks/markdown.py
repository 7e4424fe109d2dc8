"""What both benchmarks print."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import psutil


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def gigabytes(size: int) -> str:
    return f"{size / 2**30:.1f} GB"


def describe_machine() -> str:
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    java_version = subprocess.run([java, "--version"], capture_output=True, text=True).stdout.splitlines()[0]
    return (
        f"{os.cpu_count()} cores of {_processor()}, {gigabytes(psutil.virtual_memory().total)} of memory, "
        f"{platform.system()}, {java_version}, Python {platform.python_version()}, Spark {version('pyspark')}."
    )


def _processor() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    return model[1] if model else platform.machine()

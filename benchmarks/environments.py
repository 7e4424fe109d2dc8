"""An environment for each peer, on the engine's PySpark and with telemetry off."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.paths import ENVIRONMENTS, HOME, REQUIREMENTS, ROOT

_NOT_INHERITED = ("SPARK_", "AIRFLOW", "CUALLEE_")


def python_for(side: str) -> Path:
    """The interpreter that runs a side. A peer is installed on first use, and again when its pins change."""
    pin_file = REQUIREMENTS / f"{side}.txt"
    if not pin_file.exists():
        return Path(sys.executable)
    pins = [*pin_file.read_text().split(), *(f"{name}=={version(name)}" for name in ("pyspark", "py4j"))]
    environment = ENVIRONMENTS / side
    python, installed = environment / "bin" / "python", environment / "installed.txt"
    if not installed.exists() or installed.read_text().split() != pins:
        print(f"Installing {side}", file=sys.stderr)
        _uv("venv", "--clear", "--python", sys.executable, str(environment))
        # Without resolving, because Soda asks for an older PySpark than it can run on.
        _uv("pip", "install", "--no-deps", "--compile-bytecode", "--python", str(python), *pins)
        installed.write_text("\n".join(pins))
    return python


def variables_for(python: Path, home: Path = HOME) -> dict[str, str]:
    soda_config = home / ".soda" / "config.yml"
    soda_config.parent.mkdir(parents=True, exist_ok=True)
    soda_config.write_text("send_anonymous_usage_stats: false\n")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    return inherited | {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "GX_ANALYTICS_ENABLED": "false",
        "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "PYSPARK_PYTHON": str(python),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def _uv(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)

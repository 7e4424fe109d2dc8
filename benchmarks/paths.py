"""Where the benchmarks keep what they make."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = ROOT / "benchmarks" / "requirements"
WORK = ROOT / "benchmarks" / ".work"
DATA = WORK / "data"
ENVIRONMENTS = WORK / "envs"
HOME = WORK / "home"
LOGS = WORK / "logs"
OUTPUT = WORK / "output"

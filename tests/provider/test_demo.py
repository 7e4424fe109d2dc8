"""The demo, as `make demo` runs it."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT

DEMO = ROOT / "scripts" / "demo.py"


@pytest.mark.slow
def test_the_demo_takes_all_three_routes_and_quarantines_its_bad_rows(tmp_path):
    demo = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (0, ""), demo.stdout
    routes = re.findall(r"route: (.*); DAG run: (\w+)", demo.stdout)
    assert routes == [("load", "success"), ("load + notify", "success"), ("page", "failed")]
    assert re.findall(r"in quarantine: (\d+)", demo.stdout) == ["1", "8"]
    assert len(demo.stdout.splitlines()) < 50

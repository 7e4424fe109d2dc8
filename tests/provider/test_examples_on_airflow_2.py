"""The examples on the oldest supported pair. On Airflow 3 they all run under a real scheduler."""

import pytest
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS

from tests.provider.dag_runs import json_rows, run_dag
from tests.support import ROOT

pytestmark = [pytest.mark.compat, pytest.mark.slow, pytest.mark.skipif(AIRFLOW_V_3_0_PLUS, reason="for Airflow 2")]


def test_all_parse_and_many_tables_runs(airflow_database, monkeypatch, tmp_path):
    from airflow.models import DagBag

    monkeypatch.setenv("SPARKDQ_EXAMPLES_OUT", str(tmp_path))
    examples = DagBag(ROOT / "dags_examples")
    assert (examples.import_errors, len(examples.dags)) == ({}, 5)
    with examples.dags["many_tables"] as dag:
        run = run_dag(dag)
    assert (run.dag_run.state, run.in_state("skipped")) == ("success", {"table.hold_back[0]", "table.publish[1]"})
    assert len(json_rows(tmp_path / "tables/products")) == 3

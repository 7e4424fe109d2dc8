"""Runs a DAG for real, in this process, on either Airflow, and reads back what happened."""

import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.providers.common.compat.sdk import DAG, BaseOperator
from airflow.providers.common.compat.version_compat import AIRFLOW_V_3_0_PLUS
from airflow.utils.session import create_session

from sparkdq_engine.results import RunResult, ValidationResult

DAY = datetime(2025, 3, 1, tzinfo=timezone.utc)
NOT_NULL_QTY = {"type": "not_null", "columns": ["qty"]}
#: The text of each try's exception, by DAG and task.
_errors = defaultdict(list)


class Step(BaseOperator):
    """A task that really runs, unlike EmptyOperator, which the scheduler marks as done."""

    def __init__(self, *, action=None, value=None, **kwargs):
        super().__init__(**kwargs)
        self.action, self.value = action, value

    def execute(self, context):
        return self.action(context) if self.action else self.value


def steps(*task_ids):
    return [Step(task_id=task_id) for task_id in task_ids]


def new_dag(name, folder, **arguments):
    defaults = {"retry_delay": timedelta(0), "on_failure_callback": _keep_error, "on_retry_callback": _keep_error}
    dag = DAG(re.sub(r"\W", "_", name)[-80:], schedule=None, start_date=DAY, default_args=defaults, **arguments)
    dag.fileloc = str(Path(folder, "dag.py"))
    Path(dag.fileloc).write_text("# Defined by a test.\n")
    return dag


def _keep_error(context):
    _errors[context["ti"].dag_id, context["ti"].task_id].append(str(context["exception"]))


@dataclass
class Run:
    dag_run: object

    @property
    def instances(self):
        """By ``task_id``, or ``task_id[index]`` when mapped."""
        return {
            each.task_id if each.map_index < 0 else f"{each.task_id}[{each.map_index}]": each
            for each in self.dag_run.get_task_instances()
        }

    @property
    def states(self):
        return {name: each.state for name, each in self.instances.items()}

    def in_state(self, state):
        return {name for name, found in self.states.items() if found == state}

    def xcom(self, name, key="return_value"):
        instance = self.instances[name]
        return instance.xcom_pull(task_ids=instance.task_id, key=key, map_indexes=instance.map_index)

    def errors(self, task_id):
        """One for each try that failed."""
        return _errors[self.dag_run.dag_id, task_id]

    def error(self, task_id):
        """That of a task that failed once and was not retried."""
        (only,) = self.errors(task_id)
        return only


def run_dag(dag, logical_date=DAY, **arguments):
    """Run a DAG that is still open, as the ``dag`` fixture's is."""
    dag.__exit__(None, None, None)
    try:
        if AIRFLOW_V_3_0_PLUS:
            _register(dag)
            return Run(dag.test(logical_date=logical_date, **arguments))
        # As the DAG bag does when it has loaded a file.
        dag.resolve_template_files()
        dag.sync_to_db()
        return Run(dag.test(execution_date=logical_date, **arguments))
    finally:
        dag.__enter__()


def _register(dag):
    """What the DAG processor does for a DAG in a file."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.dagbag import DagBag, sync_bag_to_db

    dag.relative_fileloc = "dag.py"
    DagBundlesManager().sync_bundles_to_db()
    bag = DagBag(dag_folder=os.environ["AIRFLOW_HOME"] + "/dags")
    bag.bag_dag(dag)
    sync_bag_to_db(bag, "dags-folder", None)
    assert not bag.import_errors


def asset_events(dag):
    """The metadata of each event that the DAG emitted, by the asset's URI."""
    if AIRFLOW_V_3_0_PLUS:
        from airflow.models.asset import AssetEvent as Event
    else:
        from airflow.models.dataset import DatasetEvent as Event
    with create_session() as session:
        return {event.uri: event.extra for event in session.query(Event).filter_by(source_dag_id=dag.dag_id)}


def verdict(severity, **fields):
    """A result with one rule, of that severity."""
    failed = 0 if severity == "pass" else 3
    rule = ValidationResult(
        "not_null", severity != "fail", f"{failed} rows", failed, severity, code="not_null(qty)", columns=["qty"]
    )
    return RunResult("orders", "run", DAY, DAY, 100, [rule], invalid_rows=failed, **fields)


def json_rows(folder):
    files = Path(folder).rglob("[!._]*.json")
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]

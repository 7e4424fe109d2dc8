"""Whole processes: the command line, spark-submit, DAG parsing and the operator."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml
from pyspark.sql import SparkSession

from benchmarks import datasets
from benchmarks.paths import HOME
from benchmarks.processes import SPARKDQ, SUBMIT_JOB, Command, run_to_end
from benchmarks.sweep.case import FOLDER, Case, Spec, made, mixed_rules, suite_of

_AIRFLOW = Path(sys.executable).with_name("airflow")
_DAGS = HOME / "airflow" / "dags"
_EMPTY_TASK = "from airflow.providers.standard.operators.empty import EmptyOperator as Operator"
_SPARK_TASK = "from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator as Operator"
_VALIDATION_TASK = "from airflow_provider_sparkdq import ValidationOperator as Operator"
_DAG = """\
from airflow.providers.common.compat.sdk import DAG
{import_line}

with DAG({name!r}, schedule=None):
    for number in range({tasks}):
        Operator(task_id=f"task_{{number}}", **{arguments!r})
"""


def cases(spark: SparkSession, rows: int) -> Iterator[Case]:
    path = made(spark, datasets.orders(rows))
    suite = _write_suite("mixed", suite_of(path, mixed_rules(rows)))
    ranges = [{"type": "range", "column": f"m{index}", "min": 0} for index in range(1_000)]
    checked = partial(_write_dag, import_line=_VALIDATION_TASK, suite=str(suite))
    checked("one_check", 1)
    _write_dag("one_empty_task", 1, _EMPTY_TASK)
    run_to_end("airflow-db", (_AIRFLOW, "db", "migrate"))
    # Untimed, because the first run builds the class-data cache.
    run_to_end("sweep", (SPARKDQ, "run", suite))

    yield _process("lint, 24 rules", 0, (SPARKDQ, "lint", suite))
    yield _process("lint, 1,000 rules", 0, (SPARKDQ, "lint", _write_suite("long", suite_of(path, ranges))))
    yield _process("parse a DAG of 100 checks", 0, (sys.executable, checked("many_checks", 100)))
    yield _process("parse a DAG of 100 Spark tasks", 0, (sys.executable, _write_dag("many_jobs", 100, _SPARK_TASK)))
    yield _process("sparkdq run", rows, (SPARKDQ, "run", suite))
    yield _process("spark-submit", rows, (*SUBMIT_JOB, suite))
    yield _process("airflow dags test, one check", rows, (_AIRFLOW, "dags", "test", "one_check"))
    yield _process("airflow dags test, one empty task", 0, (_AIRFLOW, "dags", "test", "one_empty_task"))


def _process(name: str, rows: int, command: Command) -> Case:
    return Case(name, rows, partial(run_to_end, "sweep-" + "-".join(name.replace(",", "").split()), command))


def _write_suite(name: str, suite: Spec) -> Path:
    file = FOLDER / f"{name}.yml"
    file.write_text(yaml.safe_dump(suite))
    return file


def _write_dag(name: str, tasks: int, import_line: str, **arguments: str) -> Path:
    _DAGS.mkdir(parents=True, exist_ok=True)
    file = _DAGS / f"{name}.py"
    file.write_text(_DAG.format(name=name, tasks=tasks, import_line=import_line, arguments=arguments))
    return file

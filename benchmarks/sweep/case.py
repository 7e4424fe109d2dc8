"""One thing to time, and the two ways of running the engine in this process."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

import sparkdq_engine
from benchmarks.datasets import Dataset
from benchmarks.paths import OUTPUT
from benchmarks.sides.sparkdq import translate
from benchmarks.workloads import order_rules

FOLDER = OUTPUT / "sweep"
Spec = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """Only `action` is timed: a group makes a case's data before it yields the case."""

    name: str
    rows: int
    action: Callable[[], object]


class RuleNotEvaluatedError(Exception):
    """A rule with an error did no work, so its time would mislead."""


def made(spark: SparkSession, data: Dataset) -> str:
    data.make(spark)
    return str(data.path)


def check(function: str, **arguments: object) -> Spec:
    return {"check": {"function": function, "arguments": arguments}}


def mixed_rules(rows: int) -> list[Spec]:
    return [translate(rule) for rule in order_rules(rows)]


def suite_of(source: str | Spec, rules: list[Spec], **sinks: Spec) -> Spec:
    return {"name": "sweep", "input": source, "validations": {"on_failure": "warn", "rules": rules, **sinks}}


def quarantine(sink: Callable[[str], Spec] = lambda name: {"path": str(FOLDER / name)}) -> dict[str, Spec]:
    return {"outputs": {name: sink(name) | {"mode": "overwrite"} for name in ("valid", "invalid")}}


def validating(name: str, rows: int, table: DataFrame, rules: list[Spec], **references: DataFrame) -> Case:
    def action() -> None:
        with sparkdq_engine.validate(table, rules, references=references) as run:
            _refuse_errors(run.validation_results)

    return Case(name, rows, action)


def running(name: str, rows: int, spark: SparkSession, suite: Spec) -> Case:
    return Case(name, rows, lambda: _refuse_errors(sparkdq_engine.run_suite(suite, spark).validation_results))


def _refuse_errors(results: Iterable[Any]) -> None:
    for result in results:
        if result.error:
            raise RuleNotEvaluatedError(f"{result.code}: {result.error}")

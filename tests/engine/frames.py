"""Builds small frames, and checks a case's answers."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from sparkdq_engine import validate
from sparkdq_engine.checks import sql

ERROR = "error"


def frame(spark, schema, rows):
    """Each cell is text or None, and is cast to its column's type. A row of one column may be its bare cell."""
    fields = spark.createDataFrame([], schema).schema
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]

    def literal(cell, kind):
        if cell is not None and "<" in kind:
            return f"from_json({sql.text(json.dumps(cell))}, {sql.text(kind)})"
        return f"CAST({'NULL' if cell is None else sql.text(str(cell))} AS {kind})"

    kinds = [each.dataType.simpleString() for each in fields]
    tuples = ", ".join(f"({', '.join(map(literal, row, kinds))})" for row in rows or [[None] * len(kinds)])
    return spark.sql(f"SELECT * FROM VALUES {tuples}" + ("" if rows else " LIMIT 0")).toDF(*fields.names)


def check(function, column=None, *, rule=None, **arguments):
    arguments = arguments if column is None else {"column": column, **arguments}
    return {"check": {"function": function, "arguments": arguments}, **(rule or {})}


def answers(results):
    return [ERROR if result.error else (result.severity, result.failed_count) for result in results]


def column(rows, name):
    return sorted((row[name] for row in rows.collect()), key=lambda value: (value is None, str(value)))


@contextmanager
def configured(spark, **settings):
    settings = {name.replace("_", "."): value for name, value in settings.items()}
    before = {name: spark.conf.get(name) for name in settings}
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


@dataclass
class Case:
    name: str
    schema: str
    rows: list
    #: Each rule with its answer: ERROR, or its severity, its failed_count and perhaps its metric_value.
    rules: list
    invalid: int | None = None
    references: dict = field(default_factory=dict)
    now: str | None = None

    def run(self, spark):
        references = {name: frame(spark, *given) for name, given in self.references.items()}
        rules = [rule for rule, *_ in self.rules]
        expected = [answer for _, *answers in self.rules for answer in answers]
        with validate(frame(spark, self.schema, self.rows), rules, references, self.now) as run:
            found = [
                ERROR if result.error else (result.severity, result.failed_count, result.metric_value)[: len(answer)]
                for result, answer in zip(run.validation_results, expected, strict=True)
            ]
            assert found == expected, [(result.code, result.message) for result in run.validation_results]
            if self.invalid is not None:
                assert len(run.invalid.collect()) == self.invalid
                assert run.valid.count() == len(self.rows) - self.invalid

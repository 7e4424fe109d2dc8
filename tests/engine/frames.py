"""Builds small frames, and checks a case's answers."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from sparkdq_engine import BlockedError, run_suite, validate
from sparkdq_engine.checks import sql
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import null_of

ERROR = "error"


def frame(spark, schema, rows):
    """Each cell is text or None, and is cast to its column's type. A row of one column may be its bare cell."""
    fields = Session(spark).parse_ddl(schema)
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]

    def literal(cell, kind):
        if "<" in kind.simpleString():
            return (
                null_of(kind)
                if cell is None
                else f"from_json({sql.text(json.dumps(cell))}, {sql.text(kind.simpleString())})"
            )
        return f"CAST({'NULL' if cell is None else sql.text(str(cell))} AS {kind.simpleString()})"

    kinds = [each.dataType for each in fields]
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
    before = {name: spark.conf.get(name, None) for name in settings}
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def run_from_files(spark, folder, rows, rules, references=None, **keys):
    """Writes the frames as Parquet and runs the rules with both row sinks. Gives the result and the sinks' rows."""
    paths = {name: str(folder / name) for name in ("input", "valid", "invalid")}
    rows.write.parquet(paths["input"])
    for name, reference in (references or {}).items():
        reference.write.parquet(str(folder / name))
    places = {name: str(folder / name) for name in references or {}}
    result = run_suite(rules, spark, references=places, on_failure="warn", **paths, **keys)
    return result, *(spark.read.parquet(paths[name]).collect() for name in ("valid", "invalid"))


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
        with validate(*self._inputs(spark), self.now) as run:
            self._check(run.validation_results)
            if self.invalid is not None:
                assert (len(run.invalid.collect()), run.valid.count()) == (self.invalid, len(self.rows) - self.invalid)

    def run_from_files(self, spark, folder, plain):
        try:
            result, valid, invalid = run_from_files(spark, folder, *self._inputs(spark), now=self.now, plain=plain)
        except BlockedError as blocked:
            assert ERROR in self._expected and self.invalid is None
            result = blocked.result
        else:
            assert (len(invalid), len(valid)) == (result.invalid_rows, len(self.rows) - result.invalid_rows)
            assert self.invalid in (None, len(invalid))
        self._check(result.validation_results)
        return result

    @property
    def _expected(self):
        return [answer for _, *answers in self.rules for answer in answers]

    def _inputs(self, spark):
        references = {name: frame(spark, *given) for name, given in self.references.items()}
        return frame(spark, self.schema, self.rows), [rule for rule, *_ in self.rules], references

    def _check(self, results):
        found = [
            ERROR if result.error else (result.severity, result.failed_count, result.metric_value)[: len(answer)]
            for result, answer in zip(results, self._expected, strict=True)
        ]
        assert found == self._expected, [(result.code, result.message) for result in results]

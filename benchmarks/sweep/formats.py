"""The mixed rules over each kind of source, and a quarantine into each kind of sink."""

from collections.abc import Iterator
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from benchmarks import datasets
from benchmarks.sweep.case import FOLDER, Case, Spec, made, mixed_rules, quarantine, running, suite_of

_FILE_OPTIONS = {"parquet": {}, "orc": {}, "csv": {"header": "true"}, "json": {}, "xml": {"rowTag": "order"}}
# Derby comes with Spark and runs in its JVM, but is too slow to fill with every row.
_DATABASE = "jdbc:derby:memory:sweep;create=true"
_DATABASE_SHARE = 10


def cases(spark: SparkSession, rows: int) -> Iterator[Case]:
    for kind in (*_FILE_OPTIONS, "table", "jdbc"):
        count = rows // _DATABASE_SHARE if kind == "jdbc" else rows
        path, rules = made(spark, datasets.orders(count)), mixed_rules(count)
        orders = spark.read.parquet(path)
        source = _place(kind, "source")
        _write(orders, source)
        if kind in ("csv", "json", "xml"):
            yield running(f"{kind} source, no schema", count, spark, suite_of(source, rules))
            source = source | {"schema": ", ".join(f"{name} {type_}" for name, type_ in orders.dtypes)}
        if kind in ("csv", "json"):
            yield running(f"{kind} malformed_rows", count, spark, suite_of(source, [{"type": "malformed_rows"}]))
        yield running(f"{kind} source", count, spark, suite_of(source, rules))
        yield running(f"{kind} sinks", count, spark, suite_of(path, rules, **quarantine(partial(_place, kind))))


def _place(kind: str, name: str) -> Spec:
    if kind == "table":
        return {"table": f"sweep_{name}"}
    if kind == "jdbc":
        return {"format": kind, "options": {"url": _DATABASE, "dbtable": f"sweep_{name}"}}
    return {"format": kind, "path": str(FOLDER / f"{name}-{kind}"), "options": _FILE_OPTIONS[kind]}


def _write(orders: DataFrame, place: Spec) -> None:
    if "table" in place:
        orders.write.saveAsTable(place["table"], mode="overwrite")
    else:
        orders.write.save(place.get("path"), place["format"], mode="overwrite", **place["options"])

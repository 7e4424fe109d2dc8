"""Data that the comparison's workloads do not have: awkward keys, rows and layouts, and ten times the rows."""

from collections.abc import Iterator
from dataclasses import replace

from pyspark.sql import SparkSession

from benchmarks import datasets
from benchmarks.datasets import Dataset, draw, shuffled_key, spoil
from benchmarks.sweep.case import Case, Spec, check, made, mixed_rules, quarantine, running, suite_of, validating
from benchmarks.workloads import EMAIL

_MOST_FILES = 3_000
_WIDTH = 1_000


def keys(spark: SparkSession, rows: int) -> Iterator[Case]:
    dense = shuffled_key("key", rows)
    columns = {
        "dense": dense,
        "sorted": "id",
        "every_1000th": f"1000 * {dense}",
        "sparse": f"xxhash64({dense})",
        "dense_with_outlier": f"if(id = 0, {2**62}, {dense})",
        "skewed": spoil("skew", "7", (2, dense)),
        "half_null": spoil("null", "NULL", (2, dense)),
        "mostly_repeated": draw("repeated", rows // 3),
        "unique_text": f"md5(string({dense}))",
        "skewed_text": spoil("skew", "'none'", (2, "md5(string(id))")),
        "mostly_repeated_text": f"md5(string({draw('repeated', rows // 3)}))",
    }
    path = made(spark, Dataset("keys", rows, columns))
    table = spark.read.parquet(path)
    for column in columns:
        unique = [{"type": "unique", "columns": [column]}]
        foreign_key = [check("foreign_key", columns=[column], ref_columns=[column], ref_df_name="half")]
        yield validating(f"unique, {column}", rows, table, unique)
        yield running(f"unique, {column}, quarantined", rows, spark, suite_of(path, unique, **quarantine()))
        yield validating(f"foreign_key, {column}", rows, table, foreign_key, half=table.where("sorted % 2 = 0"))


def shapes(spark: SparkSession, rows: int) -> Iterator[Case]:
    orders = datasets.orders(rows)
    yield from _with_and_without_quarantine("ordinary orders", spark, orders, mixed_rules(rows))

    bad_emails = spoil("rare", "concat('nobody', id)", (100, orders.columns["email"]))
    bad = replace(orders, columns=orders.columns | {"email": bad_emails, "order_id": draw("few", rows // 3)})
    yield from _with_and_without_quarantine("nearly all rows bad", spark, bad, mixed_rules(rows))

    scattered = datasets.orders(rows, files=min(rows // 10, _MOST_FILES))
    yield from _with_and_without_quarantine(f"{scattered.files:,} files", spark, scattered, mixed_rules(rows))

    texts = Dataset("long_texts", rows // 20, {"body": "concat(repeat(md5(string(id)), 300), '@example.com')"})
    text_rules = [
        {"type": "unique", "columns": ["body"]},
        {"type": "regex", "column": "body", "pattern": EMAIL},
        {"type": "invalid_count", "column": "body", "valid_max_length": 10_000, "must_be": "= 0"},
    ]
    yield from _with_and_without_quarantine("10 KB strings", spark, texts, text_rules)

    wide = datasets.measurements(rows // 40, _WIDTH)
    ranges = [{"type": "range", "column": column, "min": 0, "max": 1_000} for column in wide.columns]
    yield from _with_and_without_quarantine(f"{_WIDTH:,} rules and columns", spark, wide, ranges)


def scale(spark: SparkSession, rows: int) -> Iterator[Case]:
    for multiple in (5, 50):
        orders = datasets.orders(multiple * rows, files=4 * multiple // 5)
        yield running("mixed rules", orders.rows, spark, suite_of(made(spark, orders), mixed_rules(orders.rows)))


def _with_and_without_quarantine(name: str, spark: SparkSession, data: Dataset, rules: list[Spec]) -> Iterator[Case]:
    path = made(spark, data)
    yield running(name, data.rows, spark, suite_of(path, rules))
    yield running(f"{name}, quarantined", data.rows, spark, suite_of(path, rules, **quarantine()))

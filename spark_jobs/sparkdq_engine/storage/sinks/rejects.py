"""Which partitions an overwrite replaces when it gets rejected rows.

A rejected row's partition value may be the very thing that is wrong with it, so it never deletes anything. Partitions
are replaced where the run has valid rows, and elsewhere rejects are added.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.rows import ERRORS, WARNINGS
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.frames import col, project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sinks.encoding import EXACT_TIMES
from sparkdq_engine.storage.transformations import columns_named, transformed
from sparkdq_engine.suite import Sink


def holds_only_rejects(sink: Sink) -> bool:
    return sink.role in ("invalid", "failed_rows")


def replaced_partitions(
    session: Session, sink: Sink, rows: DataFrame, valid_rows: DataFrame | None
) -> DataFrame | None:
    """The values of the partitions to replace, or None for those that the sink's own rows have.

    :param rows: what the sink stores.
    :param valid_rows: the run's valid rows, before the sink's transformations.
    """
    if sink.mode != "overwrite" or not sink.partition_by or (valid_rows is None and not holds_only_rejects(sink)):
        return None
    names = columns_named(rows, sink.partition_by)
    if valid_rows is not None:
        # The query of a failed_rows rule can give columns that valid rows lack.
        with suppress(SuiteError):
            valid = transformed(valid_rows, sink.transformations, session)
            values = valid.select(*map(col, columns_named(valid, names))).toDF(*names).distinct()
            # Every run's rows with an unreadable value end under null, so in a quarantine it is no one run's.
            known = sql.all_of(f"{sql.column(name)} IS NOT NULL" for name in names)
            return values.where(known) if holds_only_rejects(sink) else values
    return rows.select(*map(col, names)).limit(0)


def within(rows: DataFrame, partitions: DataFrame) -> DataFrame:
    return _joined(rows, partitions, "left_semi")


def outside(rows: DataFrame, partitions: DataFrame) -> DataFrame:
    return _joined(rows, partitions, "left_anti")


def _joined(rows: DataFrame, partitions: DataFrame, how: str) -> DataFrame:
    keys = {f"_sparkdq_key{index}": name for index, name in enumerate(partitions.columns)}
    same = sql.all_of(f"{sql.column(name)} <=> {key}" for key, name in keys.items())
    return rows.join(partitions.toDF(*keys), F.expr(same), how)


def not_yet_stored(rows: DataFrame, stored: DataFrame, sink: Sink) -> DataFrame:
    """The rows, less one for each equal row in the table, so that a retry adds no second copy.

    A table does not say which run wrote a row, but a row's reasons do. They are compared by their ``run_id`` alone,
    as their ``run_time`` differs from try to try.
    """
    names, reasons = rows.columns, (ERRORS, WARNINGS) if sink.annotate is True else ()
    if not {name.lower() for name in names} <= {name.lower() for name in stored.columns}:
        return rows
    nearby = within(stored, rows.select(*map(col, columns_named(rows, sink.partition_by))).distinct())
    copies = (
        _with_content(nearby, names, reasons).groupBy("_sparkdq_content").agg(F.count("*").alias("_sparkdq_copies"))
    )
    number = F.expr("row_number() OVER (PARTITION BY _sparkdq_content ORDER BY _sparkdq_content)")
    numbered = (
        _with_content(rows, names, reasons).withColumn("_sparkdq_copy", number).join(copies, "_sparkdq_content", "left")
    )
    return numbered.where("_sparkdq_copy > coalesce(_sparkdq_copies, 0)").select(*map(col, names))


def _with_content(frame: DataFrame, names: Sequence[str], reasons: Sequence[str]) -> DataFrame:
    """Adds each row's values as one text, since Spark cannot compare maps."""
    types = dict(frame.dtypes)

    def compared(name: str) -> str:
        value = sql.column(name)
        if name not in reasons:
            return value
        return f"get_json_object({value if types[name] == 'string' else f'to_json({value})'}, '$[0].run_id')"

    values = ", ".join(f"{compared(name)} AS c{index}" for index, name in enumerate(columns_named(frame, names)))
    own = {name: sql.column(name) for name in frame.columns}
    whole = project(frame, own | {"_sparkdq_content": f"struct({values})"})
    return whole.withColumn("_sparkdq_content", F.to_json("_sparkdq_content", EXACT_TIMES))

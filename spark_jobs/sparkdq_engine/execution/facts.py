"""Asks Spark's plans for the facts from which the strategy is chosen. No row is read."""

from __future__ import annotations

from sparkdq_engine.execution import scans
from sparkdq_engine.execution.helpers import Expression, helpers_of, with_helpers
from sparkdq_engine.execution.planning import Plan
from sparkdq_engine.execution.strategy import Facts, RowsWanted
from sparkdq_engine.spark.frames import resolves
from sparkdq_engine.spark.plans import stability_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.stability import Stability


def facts_of(session: Session, plan: Plan, rows_wanted: RowsWanted, *, sink_can_write_early: bool = False) -> Facts:
    table = plan.table
    expressions = [each for each in helpers_of(planned.needs for planned in plan.rules) if isinstance(each, Expression)]
    if rows_wanted is RowsWanted.NEVER or not expressions:
        reads_only_columns, has_volatile_flags = True, False
    else:
        # An expression can also read what only the source has, such as _metadata.file_name.
        reads_only_columns = resolves(lambda frame: with_helpers(frame, expressions), table.blank)
        rows = table.blank if reads_only_columns else table.frame
        has_volatile_flags = stability_of(session, with_helpers(rows, expressions)) is Stability.VOLATILE
    is_sound = not any(planned.error for planned in plan.rules)
    has_only_own_columns = len(table.frame.columns) == len(table.columns.own)
    return Facts(
        rows_wanted=rows_wanted,
        input=stability_of(session, table.frame),
        passes=scans.count_queries(plan.wanted(with_offender_counts=True)),
        has_tolerance=plan.suite.tolerance is not None,
        has_volatile_flags=has_volatile_flags,
        can_write_early=sink_can_write_early and is_sound and reads_only_columns and has_only_own_columns,
        plain=session.plain,
    )

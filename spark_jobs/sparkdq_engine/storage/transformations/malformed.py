"""What a step does to the rows of malformed lines."""

from __future__ import annotations

import re
from dataclasses import replace

from pyspark.sql import functions as F

from sparkdq_engine.checks import user_sql
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.transformations.steps import ROW_STEPS, Rows, origins_of, stepped
from sparkdq_engine.suite.model import Transformation

_NEEDS_OTHER_ROWS = re.compile(r"\b(?:OVER|monotonically_increasing_id)\b", re.IGNORECASE)


def followed(malformed: Rows, count: int, step: Transformation, whole: Rows, session: Session) -> Rows:
    """The malformed rows after a step, with the columns that the whole rows now have.

    They get what the step computes, if it can be computed for each of them alone. Otherwise they keep the cells that
    the step copies, or replaces with others of the same type.
    """
    if step.type in ROW_STEPS:
        return malformed
    expressions = [*step.arguments.get("columns", ()), step.arguments.get("expression")]
    if step.type != "sql" and not any(
        _NEEDS_OTHER_ROWS.search(user_sql.outline_of(each)) for each in expressions if isinstance(each, str)
    ):
        try:
            after = stepped(malformed, step, session, strict=False)
            if step.type in ("rename", "drop", "cast"):
                return after
            after = replace(after, frame=session.cached(after.frame, essential=True))
            if after.frame.count() == count:
                return after
        except Exception as error:
            if failures.is_crash(error):
                raise
    alike = {name: name for name, _ in set(malformed.visible.dtypes) & set(whole.visible.dtypes)}
    origins, types = alike | origins_of(malformed, step, session), whole.frame.schema
    cells = {name: col(origin) for name, origin in origins.items()}
    cells |= {text: col(malformed.texts[origins[name]]) for name, text in whole.texts.items()}
    columns = [cells.get(each.name, F.lit(None)).cast(each.dataType).alias(each.name) for each in types]
    return replace(malformed, frame=malformed.frame.select(*columns, *malformed.carried), notes=whole.notes)

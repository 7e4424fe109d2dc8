"""Finds out whether reading a frame twice gives the same rows. When in doubt, it does not."""

from __future__ import annotations

import re
from contextlib import redirect_stdout
from enum import Enum
from io import StringIO
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.spark.frames import own_plan
from sparkdq_engine.spark.session import Session

#: Spark calls these deterministic, but they depend on the clock, on users' code or on the order of rows.
_VOLATILE_PATTERNS = ("CURRENT_LIKE", "PYTHON_UDF", "SCALA_UDF", "LIMIT", "WINDOW_EXPRESSION")
_VOLATILE_NODES = re.compile(
    r"(?m)^[\s:+\-'!]*(Deduplicate|Sample|Offset|Tail|\w*Map\w+|Script\w+|\w+UDTF)\b|\b(first|last|any_value|m(?:in|ax)_by|mode)\("
)
_COLUMNAR = re.compile(r"(?i)parquet|orc|^(LocalRelation|Range|OneRowRelation|InMemoryRelation)$")
_LAKE = re.compile(r"(?i)delta|iceberg|hudi|hoodie")
_FILES = re.compile(r"(?i)^(csv|json|text|avro|xml|binaryFile|HiveTableRelation)$")
_VOLATILE_IN_TEXT = re.compile(
    r"(?i)jdbc|udf|\b(rand|randn|random|uuid|shuffle|now|current_\w+|reflect|java_method|monotonically_\w+)\(|Limit"
)


class Stability(Enum):
    """What reading a frame again gives."""

    STABLE = "the same rows, cheaply"
    COSTLY = "the same rows, for the price of parsing all of them"
    LIVE = "the same rows, unless another job commits to the table meanwhile"
    VOLATILE = "perhaps other rows"


def stability_of(frame: DataFrame) -> Stability:
    if not Session(frame.sparkSession).has_jvm:
        return _by_description(frame)
    # What is cached is not computed again, so its place in the plan is taken by the cache.
    plan = own_plan(frame)._jdf.queryExecution().withCachedData()
    patterns = frame.sparkSession._jvm.org.apache.spark.sql.catalyst.trees.TreePattern  # type: ignore[union-attr]
    if not plan.deterministic() or any(plan.containsPattern(patterns.withName(name)) for name in _VOLATILE_PATTERNS):
        return Stability.VOLATILE
    leaves = plan.collectLeaves()
    kinds = {_kind(leaves.apply(index)) for index in range(leaves.size())} - {"CTERelationRef"}
    if kinds != {"InMemoryRelation"} and _VOLATILE_NODES.search(plan.toString()):
        return Stability.VOLATILE
    if any(_LAKE.search(kind) for kind in kinds):
        kinds = {kind for kind in kinds if not _LAKE.search(kind) and not _COLUMNAR.search(kind)}
        return Stability.VOLATILE if kinds else Stability.LIVE
    others = [kind for kind in kinds if not _COLUMNAR.search(kind)]
    if not others:
        return Stability.STABLE
    return Stability.COSTLY if all(_FILES.search(kind) for kind in others) else Stability.VOLATILE


def _kind(leaf: Any) -> str:
    name = str(leaf.nodeName())
    if name == "LogicalRelation":
        relation = leaf.relation()
        if (relation_class := str(relation.getClass().getName())).endswith("HadoopFsRelation"):
            index_class = str(relation.location().getClass().getName())
            return index_class if _LAKE.search(index_class) else str(relation.toString())
        return relation_class
    return str(leaf.table().getClass().getName()) if name == "DataSourceV2Relation" else name


def _by_description(frame: DataFrame) -> Stability:
    """Spark Connect shows a plan only as text."""
    with redirect_stdout(StringIO()) as printed:
        frame.explain(extended=True)
    plan = printed.getvalue()
    if _VOLATILE_IN_TEXT.search(plan) or _VOLATILE_NODES.search(plan):
        return Stability.VOLATILE
    if _LAKE.search(plan):
        return Stability.LIVE
    return Stability.COSTLY if re.search(r"FileScan (csv|json|text)", plan) else Stability.STABLE

"""Reads a frame's plan to find out whether it gives the same rows again. What is not known to, does not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.spark.frames import own_plan
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.stability import Stability, least_stable

#: By the name of a plan's leaf, or of the format of its files.
_SOURCES = {
    **dict.fromkeys(("parquet", "orc", "localrelation", "range", "onerowrelation"), Stability.STABLE),
    **dict.fromkeys(("inmemoryrelation", "cterelationref"), Stability.STABLE),
    **dict.fromkeys(("csv", "json", "text", "avro", "xml", "binaryfile", "hivetablerelation"), Stability.COSTLY),
}
_LAKE = re.compile(r"(?i)delta|tahoe|iceberg|hudi|hoodie")
#: Spark calls these deterministic, but they depend on the clock, on users' code or on the order of rows.
_VOLATILE_PATTERNS = ("CURRENT_LIKE", "PYTHON_UDF", "SCALA_UDF", "LIMIT", "WINDOW_EXPRESSION")
_VOLATILE_STEPS = re.compile(
    r"(?m)^[\s:+\-'!]*(Deduplicate|Sample|Offset|Tail|\w*Map\w+|Script\w+|\w+UDTF)\b|^[\s:+\-]*Aggregate .* more fields"
    r"|\b(first|last|any_value|m(?:in|ax)_by|mode|collect_list|listagg)\("
)
#: The same and what is not deterministic, for a plan that is known only as text. A long list is cut short there.
_VOLATILE_IN_TEXT = re.compile(
    r"(?i)udf|EvalPython|Limit|Window|^(?![\s:+\-]*(Local)?Relation).* more fields"
    r"|\b(rand\w*|uniform|uuid|shuffle|now|curdate|localtimestamp|current_\w+|\w*reflect|java_method|monotonically_\w+|spark_partition_id)\(",
    re.MULTILINE,
)


def stability_of(session: Session, frame: DataFrame) -> Stability:
    if not session.has_jvm:
        with redirect_stdout(StringIO()) as printed:
            frame.explain(extended=True)
        return stability_by_description(printed.getvalue())
    # What is cached is not computed again, so its place in the plan is taken by the cache.
    plan = own_plan(frame)._jdf.queryExecution().withCachedData()
    patterns = session.java_class("org.apache.spark.sql.catalyst.trees.TreePattern")
    if not plan.deterministic() or any(plan.containsPattern(patterns.withName(name)) for name in _VOLATILE_PATTERNS):
        return Stability.VOLATILE
    found = list(leaves(plan))
    if any(leaf.nodeName() != "InMemoryRelation" for leaf in found) and _VOLATILE_STEPS.search(plan.toString()):
        return Stability.VOLATILE
    return least_stable({_of_leaf(leaf) for leaf in found})


def leaves(plan: Any) -> Iterator[Any]:
    """The sources of a plan in the JVM, its subqueries' too."""
    for each in (plan, *_items(plan.subqueriesAll())):
        yield from _items(each.collectLeaves())


def file_relation(leaf: Any) -> Any | None:
    is_files = leaf.nodeName() == "LogicalRelation" and leaf.relation().getClass().getSimpleName() == "HadoopFsRelation"
    return leaf.relation() if is_files else None


def _items(sequence: Any) -> list[Any]:
    return [sequence.apply(index) for index in range(sequence.size())]


def _of_leaf(leaf: Any) -> Stability:
    name = str(leaf.nodeName())
    if relation := file_relation(leaf):
        name, implementation = relation.toString(), relation.location()
    elif name in ("LogicalRelation", "DataSourceV2Relation"):
        implementation = leaf.relation() if name == "LogicalRelation" else leaf.table()
    else:
        implementation = leaf
    if _LAKE.search(implementation.getClass().getName()):
        return Stability.LIVE
    return _SOURCES.get(name.lower(), Stability.VOLATILE)


def stability_by_description(explained: str) -> Stability:
    """For Spark Connect, which shows a plan only as the text of ``explain(extended=True)``."""
    analyzed = explained.partition("== Analyzed Logical Plan ==\n")[2].partition("\n== ")[0]
    # The first line lists the columns.
    lines = [line for line in analyzed.splitlines()[1:] if line]
    if not lines or _VOLATILE_IN_TEXT.search("\n".join(lines)) or _VOLATILE_STEPS.search(analyzed):
        return Stability.VOLATILE
    depths = [len(line) - len(line.lstrip(" :+-")) for line in lines]
    sources = set()
    for line, depth, next_depth in zip(lines, depths, [*depths[1:], 0], strict=True):
        if next_depth <= depth:
            first, *rest = line[depth:].lower().split()
            sources.add(_SOURCES.get(rest[-1] if first == "relation" else first, Stability.VOLATILE))
    is_lake = _LAKE.search("".join(re.findall(r"Location: \w+", explained)))
    return least_stable({*sources, Stability.LIVE} if is_lake else sources)

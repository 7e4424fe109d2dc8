"""The input with a bit for each rule that a row breaks. The split and the reasons both come from these bits."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.rows import MALFORMED_REASON, RAW_TEXT
from sparkdq_engine.execution.table import Table
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.spark.dataset import CLEAN, INVALID, SIDE, WARNED
from sparkdq_engine.spark.frames import own_plan
from sparkdq_engine.suite import Rule

ERRORS, WARNINGS = "_errors", "_warnings"
_ISSUE = (
    "name STRING, code STRING, message STRING, columns ARRAY<STRING>, filter STRING, function STRING, "
    "run_time TIMESTAMP, run_id STRING, user_metadata MAP<STRING, STRING>"
)
_ISSUE_FIELDS = ("name", "code", "message", "columns", "filter", "function", "run_time", "run_id", "user_metadata")
_BITS_A_MASK = 60


@dataclass(frozen=True)
class Flag:
    rule: Rule
    predicate: str
    reason: str
    reason_sql: str | None = None


@dataclass(frozen=True)
class Stamp:
    """What each reason says of the run."""

    run_id: str
    run_time: datetime
    secrets: Secrets


class Marks:
    def __init__(self, table: Table, flags: Sequence[Flag], stamp: Stamp) -> None:
        self.flags, self._stamp, self._table = flags, stamp, table
        names = table.schema.names
        self._own = [sql.backticked(name) for name in names if name not in (RAW_TEXT, MALFORMED_REASON)]
        self._raw = [RAW_TEXT] * (RAW_TEXT in names)
        masks = [
            sql.combine("|", [f"IF({flag.predicate}, {1 << bit}L, 0L)" for bit, flag in enumerate(chunk)])
            for chunk in (flags[start : start + _BITS_A_MASK] for start in range(0, len(flags), _BITS_A_MASK))
        ]
        added = [f"{mask} AS _sparkdq_mask{index}" for index, mask in enumerate(masks)]
        added += [f"{flag.reason_sql} AS _sparkdq_reason{index}" for index, flag in enumerate(flags) if flag.reason_sql]
        self._masks = [f"_sparkdq_mask{index}" for index in range(len(masks))]
        self.frame = own_plan(table.prepared(added).select(*self._own, *self._raw, *map(F.expr, added)))
        #: The rows that break any rule, which is all that the counts, the quarantine and the samples read.
        self.flagged = self.frame.where(self._any(range(len(flags))))

    def _any(self, indexes: Collection[int]) -> str:
        bits = [0] * len(self._masks)
        for index in indexes:
            bits[index // _BITS_A_MASK] |= 1 << index % _BITS_A_MASK
        return sql.any_of(
            f"({mask} & {wanted}L) != 0" for mask, wanted in zip(self._masks, bits, strict=True) if wanted
        )

    def _indexes(self, *, warns: bool, codes: Collection[str] = ()) -> list[int]:
        return [
            index
            for index, flag in enumerate(self.flags)
            if flag.rule.warns == warns and (not codes or flag.rule.code in codes)
        ]

    def count(self, kept_codes: Collection[str] = ()) -> tuple[list[int], int, int]:
        """The rows with each flag, the invalid rows, and those of them that break one of the given rules."""
        tests = [self._any([index]) for index in range(len(self.flags))]
        tests += [self._any(self._indexes(warns=False, codes=codes)) for codes in ((), kept_codes)]
        counts = ", ".join(f"count_if({test})" for test in tests)
        *by_flag, invalid, kept = (count or 0 for count in self.flagged.selectExpr(f"array({counts})").collect()[0][0])
        return by_flag, invalid, kept

    def everything(self, annotate: bool | str = False) -> DataFrame:
        return self._shaped(self.frame, annotate)

    def valid(self, annotate: bool | str = False) -> DataFrame:
        return self._shaped(self.frame.where(f"NOT ({self._any(self._indexes(warns=False))})"), annotate)

    def invalid(self, annotate: bool | str = True, codes: Collection[str] = ()) -> DataFrame:
        return self._shaped(self.flagged.where(self._any(self._indexes(warns=False, codes=codes))), annotate, self._raw)

    def sided(self) -> DataFrame:
        """Every row, with a column that says whether it is clean, has only warnings, or is invalid."""
        errors, warnings = (self._any(self._indexes(warns=warns)) for warns in (False, True))
        side = f"CASE WHEN {errors} THEN {INVALID} WHEN {warnings} THEN {WARNED} ELSE {CLEAN} END AS {SIDE}"
        return self.frame.select(*self._own, *self._raw, F.expr(side))

    def take_flagged_from(self, rows: DataFrame) -> None:
        """Marks a copy of the flagged rows again, which spares a pass over all the others."""
        self.flagged = Marks(self._table.over(rows), self.flags, self._stamp).frame

    def sample(self, code: str, size: int) -> list[dict[str, Any]]:
        indexes = [index for index, flag in enumerate(self.flags) if flag.rule.code == code]
        texts = [F.substring(F.col(name).cast("string"), 1, 200).alias(name[1:-1]) for name in self._own]
        rows = self.flagged.where(self._any(indexes)).limit(size).select(*texts, *self._raw)
        return [row.asDict() for row in rows.collect()] if indexes else []

    def _shaped(self, frame: DataFrame, annotate: bool | str, extra: Sequence[str] = ()) -> DataFrame:
        if annotate is True:
            added = [
                self._issues(self._indexes(warns=False)).alias(ERRORS),
                self._issues(self._indexes(warns=True)).alias(WARNINGS),
            ]
        elif annotate:
            codes = self._issues(range(len(self.flags))).getField("code")
            added = [F.coalesce(codes, F.expr("CAST(array() AS ARRAY<STRING>)")).alias(annotate)]
        else:
            added = []
        # Codes from an earlier quarantine give way to this run's.
        own = [
            name
            for name in self._own
            if not isinstance(annotate, str) or name.lower() != sql.backticked(annotate).lower()
        ]
        return frame.select(*own, *extra, *added)

    def _issues(self, indexes: Collection[int]) -> Column:
        """The reasons for the flags that are set, or null. A clean row builds nothing."""
        if not indexes:
            return F.expr(f"CAST(NULL AS ARRAY<STRUCT<{_ISSUE}>>)")
        # One JSON literal is folded to a constant, however many rules there are.
        known = json.dumps([{"flag": index, **self._issue(self.flags[index])} for index in indexes])
        every = f"from_json({sql.text(known)}, 'ARRAY<STRUCT<flag INT, {_ISSUE}>>')"
        mask = (
            self._masks[0]
            if len(self._masks) == 1
            else f"array({', '.join(self._masks)})[int(issue.flag DIV {_BITS_A_MASK})]"
        )
        broken = f"filter({every}, issue -> (shiftright({mask}, issue.flag % {_BITS_A_MASK}) & 1) = 1)"
        varying = " ".join(
            f"WHEN {index} THEN _sparkdq_reason{index}" for index in indexes if self.flags[index].reason_sql
        )
        fields = {name: f"issue.`{name}`" for name in _ISSUE_FIELDS}
        fields |= {"run_time": sql.timestamp(self._stamp.run_time), "run_id": sql.text(self._stamp.run_id)}
        if varying:
            fields["message"] = f"CASE issue.flag {varying} ELSE issue.message END"
        issue = ", ".join(f"{value} AS `{name}`" for name, value in fields.items())
        return F.expr(sql.only_if(self._any(indexes), f"transform({broken}, issue -> struct({issue}))"))

    def _issue(self, flag: Flag) -> dict[str, Any]:
        rule, hide = flag.rule, self._stamp.secrets.hide
        filters = [shown(each) for each in rule.filters]
        return {
            "name": rule.name or rule.code,
            "code": rule.code,
            "message": hide(flag.reason),
            "columns": rule.columns,
            "filter": hide(sql.all_of(filters)) if filters else None,
            "function": rule.kind,
            "user_metadata": dict(rule.user_metadata),
        }

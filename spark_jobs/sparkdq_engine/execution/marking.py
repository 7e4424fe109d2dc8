"""Mark: the flagged rows as sinks and callers get them, with the reasons that their bits stand for."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.rows import ERRORS, RAW_TEXT, WARNINGS
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.execution.flagging import BITS, BITS_A_WORD, Flag, FlaggedRows, has_any, reason_column
from sparkdq_engine.execution.planning import Plan
from sparkdq_engine.execution.reasons import REASON, holds_codes
from sparkdq_engine.spark.dataset import INVALID, SIDE
from sparkdq_engine.spark.frames import project


@dataclass(frozen=True)
class MarkedRows:
    """Each method takes ``annotate``: true for ``_errors`` and ``_warnings``, or a name for a column of codes.

    With ``as_text``, columns whose type was inferred are given as the file spelt them.
    """

    plan: Plan
    rows: FlaggedRows
    run_id: str
    run_time: datetime

    def everything(self, annotate: bool | str = False, *, as_text: bool = False) -> DataFrame:
        return self._shaped(self.rows.all, annotate, as_text)

    def valid(self, annotate: bool | str = False, *, as_text: bool = False, raw_text: bool = False) -> DataFrame:
        """:param raw_text: give them the invalid rows' columns."""
        return self._shaped(self.rows.all.where(f"{SIDE} != {INVALID}"), annotate, as_text, raw_text)

    def invalid(self, annotate: bool | str = True, codes: Collection[str] = (), *, as_text: bool = False) -> DataFrame:
        """:param codes: only the rows that break these rules."""
        is_kept = has_any(self.rows.indexes(warns=False, codes=codes)) if codes else f"{SIDE} = {INVALID}"
        return self._shaped(self.rows.not_clean.where(is_kept), annotate, as_text, raw_text=True)

    def sample(self, code: str, size: int) -> list[dict[str, Any]]:
        indexes = [index for index, flag in enumerate(self.rows.flags) if flag.rule.code == code]
        texts = {name: f"left(CAST({value} AS STRING), 200)" for name, value in self._own(as_text=True).items()}
        rows = project(self.rows.not_clean.where(has_any(indexes)).limit(size), texts | self._raw_text)
        return [row.asDict() for row in rows.collect()] if indexes else []

    def _own(self, as_text: bool) -> dict[str, str]:
        columns, own = self.plan.table.columns, {}
        keys = frozenset().union(*(planned.keys for planned in self.plan.rules))
        for term in columns.own:
            note = columns.note(term.name)
            # As a decimal, the key 1.1 beside 1.25 would be written as 1.10, which is another key.
            is_spelt_key = term.name in keys and term.is_spelt_number and not note.is_canonical
            own[term.name] = (
                term.file_text if term.file_text and (as_text or note.needs_text or is_spelt_key) else term.sql
            )
        return own

    @property
    def _raw_text(self) -> dict[str, str]:
        return {RAW_TEXT: RAW_TEXT} if RAW_TEXT in self.plan.table.frame.columns else {}

    def _shaped(self, frame: DataFrame, annotate: bool | str, as_text: bool, raw_text: bool = False) -> DataFrame:
        own, added = self._own(as_text), {}
        if annotate is True:
            added = {name: self._reasons(self.rows.indexes(warns=name == WARNINGS)) for name in (ERRORS, WARNINGS)}
        elif annotate:
            codes = f"{self._reasons(range(len(self.rows.flags)))}.code"
            added = {annotate: f"coalesce({codes}, CAST(array() AS ARRAY<STRING>))"}
        for name in [name for name in own if name.lower() in map(str.lower, added)]:
            # Codes from an earlier quarantine give way to this run's.
            if annotate is True or not holds_codes(self.plan.table.frame, name):
                raise SuiteError(
                    f"the input has a column {name} of its own, which the reasons would replace; rename it"
                )
            del own[name]
        return project(frame, own | (self._raw_text if raw_text else {}) | added)

    def _reasons(self, indexes: Sequence[int]) -> str:
        """The reasons for those of the flags that are set, or null. A clean row builds nothing."""
        ddl = ", ".join(f"`{name}` {kind}" for name, kind in REASON.items())
        if not indexes:
            return f"CAST(NULL AS ARRAY<STRUCT<{ddl}>>)"
        # One JSON literal is folded to a constant, however many rules there are.
        known = json.dumps([{"flag": index, **self._reason(self.rows.flags[index])} for index in indexes])
        every = f"from_json({sql.text(known)}, 'ARRAY<STRUCT<flag INT, {ddl}>>')"
        word = f"element_at({BITS}, int(_sparkdq_it.flag DIV {BITS_A_WORD}) + 1)"
        is_set = f"(shiftright({word}, _sparkdq_it.flag % {BITS_A_WORD}) & 1) = 1"
        fields = {name: f"_sparkdq_it.`{name}`" for name in REASON}
        fields |= {"run_time": sql.timestamp(self.run_time), "run_id": sql.text(self.run_id)}
        if varying := [index for index in indexes if self.rows.flags[index].reason_sql]:
            cases = " ".join(f"WHEN {index} THEN {reason_column(index)}" for index in varying)
            fields["message"] = f"CASE _sparkdq_it.flag {cases} ELSE _sparkdq_it.message END"
        reason = ", ".join(f"{value} AS `{name}`" for name, value in fields.items())
        reasons = f"transform(filter({every}, _sparkdq_it -> {is_set}), _sparkdq_it -> struct({reason}))"
        return sql.only_if(has_any(indexes), reasons)

    def _reason(self, flag: Flag) -> dict[str, Any]:
        rule, hide = flag.rule, self.plan.suite.secrets.hide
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

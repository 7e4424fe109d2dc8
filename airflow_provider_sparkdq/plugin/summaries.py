"""Reads a task's summaries from Airflow's database."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from airflow.models.xcom import XComModel
from sqlalchemy import func, select

from sparkdq_engine.results import RunResult

if TYPE_CHECKING:
    from sqlalchemy import Select
    from sqlalchemy.orm import Session

RUNS_IN_TREND = 30


@dataclass(frozen=True)
class TaskSummaries:
    session: Session
    dag_id: str
    task_id: str
    map_index: int

    def of_run(self, run_id: str) -> RunResult | None:
        ended = self.session.scalars(self._ended_runs().where(DagRun.run_id == run_id)).first()
        return self._summary(run_id) if ended else None

    def up_to(self, run_id: str) -> list[RunResult]:
        """The last summaries up to this run's logical date. The page decides which of them count as earlier."""
        date = func.coalesce(DagRun.logical_date, DagRun.run_after)
        cutoff = self.session.scalar(select(date).where(DagRun.dag_id == self.dag_id, DagRun.run_id == run_id))
        newest = self._ended_runs().where(date <= cutoff).order_by(date.desc()).limit(RUNS_IN_TREND + 1)
        run_ids = dict.fromkeys(self.session.scalars(newest))
        return [summary for summary in map(self._summary, run_ids) if summary]

    def _ended_runs(self) -> Select[str]:
        """A cleared task keeps its old XCom until it runs again, and that must not be shown as its verdict."""
        return (
            select(DagRun.run_id)
            .join(TaskInstance, (TaskInstance.dag_id == DagRun.dag_id) & (TaskInstance.run_id == DagRun.run_id))
            .where(DagRun.dag_id == self.dag_id, TaskInstance.task_id == self.task_id)
            .where(TaskInstance.map_index == self.map_index, TaskInstance.state.in_(["success", "failed"]))
        )

    def _summary(self, run_id: str) -> RunResult | None:
        query = XComModel.get_many(
            dag_ids=self.dag_id, run_id=run_id, task_ids=self.task_id, map_indexes=self.map_index, key="return_value"
        )
        row = self.session.scalars(query).first()
        if row is None:
            return None
        # Plain JSON only: like Airflow's own API, this runs no XCom deserialiser in the server.
        try:
            return RunResult.from_dict(json.loads(row.value) if isinstance(row.value, str) else row.value)
        except (KeyError, TypeError, ValueError):
            return None

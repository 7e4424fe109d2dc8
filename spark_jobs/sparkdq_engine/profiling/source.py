"""Profiles a source as the suggested suite will read it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.rows import RAW_TEXT
from sparkdq_engine.checks.values import counted
from sparkdq_engine.execution.reasons import without_reasons
from sparkdq_engine.profiling.declarations import Declarations, declarations_for
from sparkdq_engine.profiling.measure import profile
from sparkdq_engine.profiling.model import Profile
from sparkdq_engine.profiling.terminal import printable
from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.plans import stability_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.stability import Stability
from sparkdq_engine.storage.reading import read_input
from sparkdq_engine.suite import Source


@dataclass(frozen=True)
class ProfiledSource:
    profile: Profile
    declarations: Declarations
    malformed_lines: int

    @property
    def remarks(self) -> Iterator[str]:
        if self.malformed_lines:
            left_out = counted(self.malformed_lines, "malformed line")
            yield f"Left out: {left_out}. The suite will fail until they are mended or tolerated."
        if null := self.declarations.null_value:
            yield f"The suite reads {null} as null."
        if texts := [printable(name, 40) for name in self.declarations.texts_with_nulls]:
            yield f"That holds for the text of {shown(texts)} too. If {null} is a value there, remove nullValue."


def profile_source(source: Source, session: Session, now: datetime) -> ProfiledSource:
    declarations = declarations_for(source, session)
    dataset = without_reasons(read_input(declarations.applied_to(source), session))
    frame, malformed = dataset.frame, 0
    if stability_of(session, frame) is not Stability.STABLE:
        frame = session.pinned(frame)
    if RAW_TEXT in frame.columns:
        malformed = frame.where(f"{RAW_TEXT} IS NOT NULL").count()
        frame = frame.where(f"{RAW_TEXT} IS NULL").select(*map(col, dataset.columns))
    return ProfiledSource(profile(frame, now), declarations, malformed)

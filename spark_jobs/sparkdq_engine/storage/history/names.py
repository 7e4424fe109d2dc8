"""A report file's name says which run it holds, so that of thousands of files only a few are opened."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from posixpath import basename
from typing import cast

from sparkdq_engine.checks import values
from sparkdq_engine.history import StoredRun
from sparkdq_engine.results import RunResult, Severity
from sparkdq_engine.storage.sinks.base import digest

_START = datetime.min.replace(tzinfo=timezone.utc)
#: Version 0.1 ended the tag after the severity.
_NAME = re.compile(
    r"part-(?P<owner>\w+)-\w+-(?P<pipeline>\w{20})_(?P<as_of>\d+)_(?P<severity>pass|warn|fail)"
    r"(?:_(?P<validated_at>\d+)(?:_(?P<rule_set>\w+))?)?-"
)


def tag(run: RunResult, *, has_every_rule: bool) -> str:
    """:param has_every_rule: false if the sink's transformations could leave rows out."""
    as_of, validated_at = ((each - _START) // timedelta(microseconds=1) for each in (run.as_of, run.validated_at))
    measured = sorted(each.code for each in run.validation_results if values.number(each.metric_text) is not None)
    parts = [digest(run.pipeline_name), as_of, run.severity, validated_at, *[digest(*measured)] * has_every_rule]
    return "_".join(map(str, parts))


def by_run(files: Iterable[str], pipeline: str) -> tuple[dict[StoredRun, list[str]], list[str]]:
    """The files of each of a pipeline's runs, and those whose names tell nothing, such as compacted ones.

    A name holds the run's owner, which here stands for its ``run_id``.
    """
    runs, untagged, wanted = defaultdict(list), [], digest(pipeline)
    for file in files:
        if not (name := _NAME.match(basename(file))):
            untagged.append(file)
        elif name["pipeline"] == wanted:
            as_of, validated_at = (
                _START + timedelta(microseconds=int(name[key] or 0)) for key in ("as_of", "validated_at")
            )
            severity, is_timed = cast(Severity, name["severity"]), bool(name["validated_at"])
            runs[StoredRun(name["owner"], as_of, validated_at, severity, name["rule_set"], is_timed)].append(file)
    return runs, untagged

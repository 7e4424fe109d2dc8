"""Everything that one run of the job is asked to do, whether by flags or by an operator."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from sparkdq_engine.suite import Overrides, SuiteText

#: The package, inside the bundle's zip, that holds a staged request.
STAGED_PACKAGE = "sparkdq_staged"
STAGED_FILE = "request.json"
#: The job's only argument when its request is in the zip.
STAGED_FLAG = "--staged"


@dataclass(frozen=True)
class Request:
    #: The suite itself, or a path or URI for the driver to read.
    suite: SuiteText | str
    overrides: Overrides = field(default_factory=Overrides)
    #: ISO 8601; UTC when it has no offset.
    now: str | None = None
    as_of: str | None = None
    run_id: str | None = None
    #: Where the result goes: a path on the driver, or a URI that Spark can write.
    result: str | None = None
    html: str | None = None
    remote: str | None = None
    #: Set by an operator. It is copied into the result as ``attempt``, so that a stale result can be told from
    #: this try's, and the job then exits 0 whenever it delivered a result.
    attempt: str | None = None
    #: Set by a sensor: at any other severity no sink is written, whatever the suite says.
    write_only_on: list[str] | None = None
    #: Set by a mapped task, alike for all its indexes in one DAG run. They may not overwrite each other's files.
    siblings: str | None = None

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> Request:
        values = json.loads(text)
        if isinstance(values["suite"], dict):
            values["suite"] = SuiteText(**values["suite"])
        values["overrides"] = Overrides(**values["overrides"])
        return cls(**values)

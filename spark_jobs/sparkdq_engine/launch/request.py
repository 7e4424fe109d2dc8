"""Everything that one run of the job is asked to do, whether by flags or by an operator."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from sparkdq_engine.options import RunOptions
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
    options: RunOptions = field(default_factory=RunOptions)
    #: Where the result goes: a path on the driver, or a URI that Spark can write.
    result: str | None = None
    remote: str | None = None
    #: Set by an operator. It is copied into the result as ``attempt``, so that a stale result can be told from
    #: this try's, and the job then exits 0 whenever it delivered a result.
    attempt: str | None = None

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> Request:
        values = json.loads(text)
        if isinstance(values["suite"], dict):
            values["suite"] = SuiteText(**values["suite"])
        values["overrides"] = Overrides(**values["overrides"])
        values["options"] = RunOptions(**values["options"])
        return cls(**values)

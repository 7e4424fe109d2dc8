"""One run of the job, from its request to its result file and exit status."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkdq_engine.errors import InputMissingError, SuiteError
from sparkdq_engine.job.outcomes import Exit, complain
from sparkdq_engine.job.progress import showing_progress
from sparkdq_engine.job.session import session
from sparkdq_engine.launch.request import Request
from sparkdq_engine.local_files import write_local
from sparkdq_engine.reporting.text import summary_text
from sparkdq_engine.results import FORMAT_VERSION
from sparkdq_engine.suite import Suite, is_uri, load_suite
from sparkdq_engine.suite.documents import local_path
from sparkdq_engine.suite.instants import parse_instant

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass
class Job:
    request: Request
    conf: Mapping[str, str] = field(default_factory=dict)
    _suite: Suite | None = None
    _spark: SparkSession | None = None

    def run(self) -> Exit:
        try:
            with ExitStack() as self._stack:
                summary, status = self._outcome()
                if self.request.result:
                    self._deliver(self.request.result, summary)
        except Exception as error:
            return complain(error, self._suite.secrets if self._suite else None)
        return Exit.GO_ON if self.request.attempt else status

    def _session(self) -> SparkSession:
        if self._spark is None:
            self._spark = self._stack.enter_context(session(self._suite, self.request.remote, self.conf))
            self._stack.enter_context(showing_progress(self._spark))
        return self._spark

    def _outcome(self) -> tuple[dict[str, Any], Exit]:
        try:
            return self._validate()
        except (SuiteError, InputMissingError) as error:
            status = "suite_error" if isinstance(error, SuiteError) else "input_missing"
            return {"format_version": FORMAT_VERSION, "status": status, "message": str(error)}, complain(error)

    def _validate(self) -> tuple[dict[str, Any], Exit]:
        request = self.request
        self._forget_earlier_result()
        # A time that cannot be read is refused before Spark starts.
        for instant in filter(None, (request.options.now, request.options.as_of)):
            parse_instant(instant)
        if not is_uri(request.suite):
            self._suite = load_suite(request.suite, request.overrides)
            self._suite.require_input()
        spark = self._session()

        from sparkdq_engine.api.suites import load_with_spark
        from sparkdq_engine.pipeline.run import prepare
        from sparkdq_engine.spark.session import Session
        from sparkdq_engine.storage.documents import check_writable

        if self._suite is None or self._suite.incomplete:
            self._suite = load_with_spark(spark, request.suite, request.overrides)
        if request.result:
            check_writable(Session(spark), request.result)
        self._ship(self._suite.modules)
        result = prepare(spark, self._suite).run(request.options)
        print(summary_text(result), flush=True)
        return result.to_dict(), Exit.BLOCKED if result.status == "blocked" else Exit.GO_ON

    def _forget_earlier_result(self) -> None:
        """A crash must not leave another run's verdict to be read."""
        if self.request.result and not is_uri(self.request.result):
            earlier = local_path(self.request.result)
            if earlier.is_file() and not earlier.is_symlink():
                earlier.unlink()

    def _ship(self, modules: list[Path]) -> None:
        """A check of the user's may hold a UDF, which the executors import by name."""
        if not modules:
            return
        from sparkdq_engine.launch.bundle import write_modules

        archive = write_modules(Path(self._stack.enter_context(tempfile.TemporaryDirectory())), modules)
        if self.request.remote:
            self._session().addArtifacts(str(archive), pyfile=True)
        else:
            self._session().sparkContext.addPyFile(str(archive))

    def _deliver(self, destination: str, summary: dict[str, Any]) -> None:
        attempt = {"attempt": self.request.attempt} if self.request.attempt else {}
        text = json.dumps(summary | attempt, indent=2, allow_nan=False) + "\n"
        if is_uri(destination):
            from sparkdq_engine.spark.session import Session
            from sparkdq_engine.storage.documents import write_text

            write_text(Session(self._session()), destination, text)
        else:
            write_local(local_path(destination), text)

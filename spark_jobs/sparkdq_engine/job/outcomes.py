"""Exit statuses, and the one line that a failure prints."""

from __future__ import annotations

import os
import sys
import traceback
from enum import IntEnum

from sparkdq_engine.errors import DEBUG_VARIABLE, InputMissingError, SparkDQError, SuiteError
from sparkdq_engine.secrets import Secrets


class Exit(IntEnum):
    GO_ON = 0
    CRASH = 1
    WRONG_SUITE = 2
    BLOCKED = 3


def complain(error: Exception, secrets: Secrets | None = None) -> Exit:
    hide = (secrets or Secrets()).hide
    if os.environ.get(DEBUG_VARIABLE):
        print(hide("".join(traceback.format_exception(error))), file=sys.stderr)
    if isinstance(error, SparkDQError | OSError):
        message = f"missing input: {error}" if isinstance(error, InputMissingError) else str(error)
    else:
        from sparkdq_engine.spark.failures import crash_message

        message = crash_message(error)
    print(f"sparkdq: {hide(message)}", file=sys.stderr, flush=True)
    return Exit.WRONG_SUITE if isinstance(error, SuiteError) else Exit.CRASH

"""Calls ``on_warning_callback``."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import BaseNotifier

from sparkdq_engine.reporting.text import summary_text

if TYPE_CHECKING:
    from airflow.providers.common.compat.sdk import Context

    from sparkdq_engine.results import RunResult

log = logging.getLogger(__name__)

#: The most rules that a message lists. The log has them all.
RULES_IN_MESSAGE = 10

Callback = Callable[["Context"], object]


def call_back(callbacks: Callback | Sequence[Callback] | None, result: RunResult, context: Context) -> None:
    """As with Airflow's own callbacks, one that raises is logged and changes nothing else."""
    for callback in [callbacks] if callable(callbacks) else callbacks or ():
        # A notifier renders its templates into itself, and its fields into the context.
        fresh = copy.copy(callback) if isinstance(callback, BaseNotifier) else callback
        extended: Any = copy.copy(context)
        extended.update(validation=result.to_xcom(), validation_text=summary_text(result, limit=RULES_IN_MESSAGE))
        try:
            fresh(extended)
        except Exception:
            log.exception("on_warning_callback failed")

"""The summary that a person reads in a log or a terminal, worst first."""

from __future__ import annotations

import re

from sparkdq_engine.checks.values import counted
from sparkdq_engine.results import RunResult, worst_first

_LABELS = {"fail": "FAIL", "warn": "warn", "pass": "pass"}
_CODE_WIDTH = 40


def summary_text(result: RunResult, limit: int | None = None) -> str:
    """:param limit: the most rules to list."""
    broken = [each for each in worst_first(result.validation_results) if each.severity != "pass"][:limit]
    width = max((min(len(each.code), _CODE_WIDTH) for each in broken), default=0)
    lines = [f"{result.pipeline_name}: {result.severity.upper()}. {_rows(result)}."]
    for each in broken:
        named = f"{each.check_name}: " if each.check_name and not each.code.startswith(each.check_name) else ""
        lines.append(f"{_LABELS[each.severity]}  {each.code:<{width}}  {named}{each.message}")
    if unlisted := result.counts["fail"] + result.counts["warn"] - len(broken):
        lines.append(f"and {unlisted:,} more")
    lines.append(f"{counted(result.counts['pass'], 'rule')} passed")
    lines += [f"{role} -> {place}" for role, place in result.written.items()]
    lines += [result.message] if result.message else []
    # Text from rules and column names must not forge log lines, or steer a terminal.
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", line) for line in lines)


def _rows(result: RunResult) -> str:
    parts = [f"{counted(result.row_count)} read"]
    if result.invalid_rows:
        parts.append(f"{result.invalid_rows:,} invalid")
    if result.discarded_rows:
        parts.append(f"{result.discarded_rows:,} discarded")
    if result.status == "blocked":
        parts.append("nothing published")
    return ", ".join(parts)

"""The geometry of the pages' small charts, as SVG paths whose size does not grow with the number of runs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from statistics import median_low

from sparkdq_engine.reporting import figures
from sparkdq_engine.reporting.timeline import Series
from sparkdq_engine.results import SEVERITIES, ReportRow, Severity, worst

WIDTH = 600
LINE_HEIGHT = 100
STRIP_HEIGHT = 12
#: Beyond this many runs, neighbours share a slot, which shows their extremes and their worst verdict.
MAX_SLOTS = 100

#: Verdicts differ in height, so that they can be told apart without colour.
_MARK_HEIGHTS: dict[Severity, int] = {"pass": 2, "warn": 6, "fail": STRIP_HEIGHT}
_MOST_MARKS_WITH_GAPS = 40


@dataclass(frozen=True)
class Line:
    """A value over the runs, scaled from its lowest to its highest."""

    path: str
    #: Where runs share a slot, the path is their median and this outlines their extremes.
    band: str
    last_point: str
    lowest: str
    highest: str
    latest: str


@dataclass(frozen=True)
class Strip:
    """A mark for each run's verdict."""

    paths: dict[Severity, str]
    counts: dict[Severity, int]


def strip(severities: Sequence[Severity | None]) -> Strip:
    slots = _slots(len(severities))
    width = WIDTH / len(slots)
    has_gaps = len(slots) <= _MOST_MARKS_WITH_GAPS
    found = [{each for each in set(severities[slot.start : slot.stop]) if each} for slot in slots]
    verdicts = [worst(each) if each else None for each in found]

    paths: dict[Severity, str] = {}
    for severity, group in groupby(range(len(slots)), key=verdicts.__getitem__):
        if severity:
            indexes = list(group)
            marks = [(index, 0.8) for index in indexes] if has_gaps else [(indexes[0], len(indexes))]
            y = STRIP_HEIGHT - _MARK_HEIGHTS[severity]
            drawn = "".join(
                f"M{at * width:.0f} {y}h{wide * width:.0f}V{STRIP_HEIGHT}H{at * width:.0f}z" for at, wide in marks
            )
            paths[severity] = paths.get(severity, "") + drawn
    counts = Counter(severities)
    return Strip(paths, {severity: counts[severity] for severity in SEVERITIES})


def line(values: Sequence[float | None], label: Callable[[float], str]) -> Line | None:
    """``None`` when there is no value to draw. A run without a value leaves a gap."""
    slots = _slots(len(values))
    by_slot = [[v for v in values[slot.start : slot.stop] if v is not None and math.isfinite(v)] for slot in slots]
    extremes = [(min(each), max(each)) for each in by_slot if each]
    if not extremes:
        return None
    lowest, highest = min(low for low, _ in extremes), max(high for _, high in extremes)
    half_range = highest / 2 - lowest / 2  # halved, because the range of two doubles may overflow

    def point(index: int, value: float) -> str:
        height = (value / 2 - lowest / 2) / half_range if half_range else 0.5
        return f"{(index + 0.5) * WIDTH / len(slots):.0f} {(1 - height) * LINE_HEIGHT:.0f}"

    path = band = ""
    for has_values, group in groupby(enumerate(by_slot), key=lambda slot: bool(slot[1])):
        if has_values:
            stretch = list(group)
            drawn = stretch if half_range else [stretch[0], stretch[-1]]
            # "h0" draws a dot where a value has no neighbour.
            path += "M" + "L".join(point(index, median_low(each)) for index, each in drawn) + "h0"
            if half_range and len(values) > len(slots):
                upper = [point(index, max(each)) for index, each in stretch]
                lower = [point(index, min(each)) for index, each in reversed(stretch)]
                band += "M" + "L".join(upper + lower) + "z"
    index, latest = next((index, each[-1]) for index, each in reversed(list(enumerate(by_slot))) if each)
    return Line(path, band, f"M{point(index, latest)}h0", label(lowest), label(highest), label(latest))


def verdict_strip(series: Series) -> Strip:
    return strip([row.severity if row else None for row in series])


def failing_rows_line(series: Series) -> Line | None:
    """The share of the rows read that broke the rule; ``None`` if no row ever did."""
    if not any(row and row.failed_count for row in series):
        return None
    shares = [row.failed_count / max(row.row_count, 1) if row and not row.error else None for row in series]
    return line(shares, figures.percent)


def metric_line(series: Series) -> Line | None:
    rows = [row for row in series if row]
    if any(row.metric_value is not None for row in rows):
        return line([row.metric_value if row else None for row in series], _metric_label(rows[-1]))
    # The metric of a date or a timestamp is kept only as text.
    instants = {text: _instant(text) for text in {row.metric_text for row in rows} if text}
    texts = {instant: text for text, instant in instants.items()}
    values = [instants.get(row.metric_text or "") if row else None for row in series]
    return line(values, lambda instant: texts[instant][:16].replace("T", " ")) if instants else None


def _metric_label(row: ReportRow) -> Callable[[float], str]:
    if row.rule_type == "freshness":
        return figures.span
    if row.rule_type.endswith("_percent"):
        return lambda value: figures.percent(value / 100)
    return figures.number


def _instant(text: str) -> float | None:
    try:
        return (datetime.fromisoformat(text).replace(tzinfo=None) - datetime.min).total_seconds()
    except ValueError:
        return None


def _slots(runs: int) -> list[range]:
    count = min(runs, MAX_SLOTS)
    return [range(index * runs // count, (index + 1) * runs // count) for index in range(count)]

"""Times the HTML pages and the profiler on large inputs.

python -m benchmarks.pages_and_profile [--only pages|profile]
"""

from __future__ import annotations

import argparse
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil
from playwright.sync_api import sync_playwright
from pyspark.sql import SparkSession

from sparkdq_engine.profiling import profile, suggest_suite
from sparkdq_engine.reporting.pages import history_page, run_page
from sparkdq_engine.results import RunResult, ValidationResult, report_rows

T = TypeVar("T")

START = datetime(2026, 1, 1, tzinfo=timezone.utc)
RULES_AND_RUNS = ((25, 30), (25, 5_000), (1_000, 100), (1_000, 2_000))
ROWS_AND_COLUMNS = ((10_000, 12), (10_000_000, 12), (1_000_000, 96), (20_000, 1_000))
#: A table's columns cycle through these; ``{hash}`` differs from column to column.
COLUMN_SHAPES = (
    "pmod({hash}, 100000)",
    "pmod({hash}, 100000) / 100D",
    "array('open', 'paid', 'shipped', 'refunded')[int(pmod({hash}, 4))]",
    "concat('user', pmod({hash}, 1000000), '@example.com')",
    "timestamp_seconds(1767139200 + pmod({hash}, 86400))",
    "if(pmod({hash}, 10) = 0, NULL, concat('note ', hex({hash})))",
)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def spark_cpu_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def made_up_run(index: int, rules: int, chance: random.Random) -> RunResult:
    results = []
    for rule in range(rules):
        failed = chance.randint(1, 500) if chance.random() < 0.03 else 0
        metric = chance.gauss(100, 5) if rule % 2 else None
        results.append(ValidationResult("avg", not failed, "as measured", failed, metric_value=metric, code=f"r{rule}"))
    when = START + timedelta(hours=index)
    return RunResult("orders", f"run-{index}", when, when, 100_000, results)


def time_pages(folder: Path) -> None:
    print("| Page | Rules | Runs | Render | Size | Open in Chromium |\n|---|--:|--:|--:|--:|--:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rules, runs in RULES_AND_RUNS:
            chance = random.Random(0)
            rows = [row for index in range(runs) for row in report_rows(made_up_run(index, rules, chance))]
            today = made_up_run(runs, rules, chance)
            for name, render in (("run", partial(run_page, today, rows)), ("history", partial(history_page, rows))):
                html, rendering = timed(render)
                file = folder / f"{name}.html"
                file.write_text(html, encoding="utf-8")
                tab = browser.new_page()
                opening = timed(partial(tab.goto, file.as_uri()))[1] + timed(tab.screenshot)[1]
                tab.close()
                size = f"{file.stat().st_size / 1000:,.0f} KB"
                print(f"| {name} | {rules:,} | {runs:,} | {rendering:.2f} s | {size} | {opening:.2f} s |", flush=True)


def time_profiles(folder: Path) -> None:
    settings = {"spark.driver.memory": "4g", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    print("| Rows | Columns | Profile | Spark's CPU | Write the suite |\n|--:|--:|--:|--:|--:|")
    for rows, columns in ROWS_AND_COLUMNS:
        path = str(folder / f"{rows}x{columns}")
        shapes = (COLUMN_SHAPES[index % len(COLUMN_SHAPES)] for index in range(columns - 1))
        made = [f"{shape.format(hash=f'xxhash64(id, {index})')} AS c{index}" for index, shape in enumerate(shapes)]
        spark.range(rows).selectExpr("id", *made).write.parquet(path)
        cpu_before = spark_cpu_seconds()
        found, profiling = timed(partial(profile, spark.read.parquet(path), START))
        cpu = spark_cpu_seconds() - cpu_before
        _, suggesting = timed(partial(suggest_suite, found, "table", {"path": path}))
        print(f"| {rows:,} | {columns:,} | {profiling:.1f} s | {cpu:.1f} s | {suggesting:.2f} s |", flush=True)
    spark.stop()


def main() -> None:
    parts = {"pages": time_pages, "profile": time_profiles}
    parser = argparse.ArgumentParser(description="Times the HTML pages and the profiler on large inputs.")
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        for name in [only] if only else parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()

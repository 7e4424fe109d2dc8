"""The run report and the history page: each is one HTML file, with no scripts and no outside requests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparkdq_engine.checks.values import counted
from sparkdq_engine.history import earlier_runs
from sparkdq_engine.reporting import charts, figures
from sparkdq_engine.reporting.page_rows import TREND_RUNS, Samples, pipelines_over_time, rules_in_run
from sparkdq_engine.results import ReportRow, RunResult

#: All that a page may load. It is in each page; a server can send it as a header too.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
)


def run_page(result: RunResult, history: Sequence[ReportRow] = (), samples: Samples | None = None) -> str:
    """The report of one run.

    :param history: Report rows in any order. Only those of this pipeline's earlier runs are used.
    :param samples: Bad rows by rule code. They are data: pass them only for a file that the suite asked them for.
    """
    earlier = earlier_runs(history, result.pipeline_name, result.run_id, result.as_of)
    return _render(
        "run.html",
        run=result,
        rules=rules_in_run(result, earlier, samples or {}),
        trend_runs=min(len(earlier) + 1, TREND_RUNS),
    )


def history_page(rows: Sequence[ReportRow]) -> str:
    """Each rule's failure rate and metric over time, for each pipeline in a report."""
    return _render("history.html", pipelines=pipelines_over_time(rows))


def _render(template: str, **values: object) -> str:
    page = _environment().get_template(template).render(values)
    # Half a surrogate pair, which JSON and file names allow, would fail whoever writes the page as UTF-8.
    return page.encode(errors="replace").decode().replace("\0", "\N{SYMBOL FOR NULL}")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(charts=charts, policy=CONTENT_SECURITY_POLICY)
    environment.filters.update(
        percent=figures.percent, span=figures.span, moment=figures.moment, counted=counted, whole="{:,}".format
    )
    return environment

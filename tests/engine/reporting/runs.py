"""Runs to put on pages, and a reader for what a page says."""

from datetime import datetime, timedelta, timezone
from html.parser import HTMLParser

from sparkdq_engine.results import RunResult, ValidationResult, report_rows

START = datetime(2026, 12, 1, tzinfo=timezone.utc)


def rule(code="not_null(id)", severity="pass", **fields):
    return ValidationResult(code.partition("(")[0], severity != "fail", severity=severity, code=code, **fields)


def run(day, *results, name="orders", **fields):
    as_of = START + timedelta(days=day)
    defaults = {"run_id": f"day-{day}", "validated_at": as_of + timedelta(hours=30), "as_of": as_of, "row_count": 2000}
    return RunResult(pipeline_name=name, validation_results=list(results), **{**defaults, **fields})


def rows_of(*runs):
    return [row for each in runs for row in report_rows(each)]


def history(*severities, code="not_null(id)"):
    """One rule's verdicts on consecutive days; None is a run without that rule."""
    return rows_of(*(run(day, rule(code, each) if each else rule("other")) for day, each in enumerate(severities)))


class Page(HTMLParser):
    """A page's tags, all its text, and the text of each rule in the order shown."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._text, self._rules, self._inside = [], [], [], set()
        self.feed(html)
        self.text = " ".join("".join(self._text).split())
        self.rules = [" ".join("".join(each).split()) for each in self._rules]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tbody" and ("class", "rule") in attrs:
            self._rules.append([])
            self._inside.add(tag)
        if tag == "style":
            self._inside.add(tag)
        if tag in ("td", "th", "dd", "small"):
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self._inside.discard(tag)

    def handle_data(self, data):
        if "style" not in self._inside:
            self._text.append(data)
        if "tbody" in self._inside:
            self._rules[-1].append(data)

    def attributes(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]

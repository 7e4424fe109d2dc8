import pytest

from sparkdq_engine.reporting.pages import history_page
from tests.engine.reporting.runs import Page, history, rows_of, rule, run


def test_each_rule_has_its_failure_rate():
    (text,) = Page(history_page(history("pass", "fail", "warn", "pass"))).rules
    assert "25%: 1 of 4 runs, 1 warned" in text
    assert "Last failed on 2026-12-02" in text


def test_a_repeated_run_counts_once():
    rows = history("pass", "fail")
    assert "50%: 1 of 2 runs" in Page(history_page(rows + rows)).rules[0]


def test_pipelines_and_rules_are_listed_worst_first():
    rows = rows_of(
        run(0, rule("only"), name="accounts"),
        run(0, rule("steady"), rule("dropped", "fail"), rule("flaky", "fail"), rule("now")),
        run(1, rule("steady"), rule("flaky"), rule("now", "fail", message="9 rows")),
    )
    page = Page(history_page(rows))
    expected = ["✕ FAIL NEW now 9 rows", "✓ PASS flaky", "Not run dropped", "✓ PASS steady", "✓ PASS only"]
    assert [text[: len(start)] for text, start in zip(page.rules, expected, strict=True)] == expected
    assert [link["href"] for link in page.attributes("a")] == ["#" + each["id"] for each in page.attributes("section")]


@pytest.mark.parametrize(
    ("code", "field", "values", "words"),
    [
        ("avg(x)", "metric_value", [2.5, None, -1, 0.25], "Lowest -1, highest 2.5, latest 0.25"),
        ("sum(x)", "metric_value", [-1.7e308, 1.7e308], "Lowest -1.7e+308, highest 1.7e+308"),
        ("freshness(ts)", "metric_value", [90, 3 * 86_400], "Lowest 1.5m, highest 3d"),
        ("missing_percent(x)", "metric_value", [0, 12.5], "Lowest 0%, highest 12.5%"),
        ("max(day)", "metric_text", ["2026-03-01", "n/a", "2026-01-09"], "Lowest 2026-01-09, highest 2026-03-01"),
        ("not_null(x)", "failed_count", [0, 500, 20], "Lowest 0%, highest 25%, latest 1%"),
    ],
)
def test_values_are_charted_in_their_own_unit(code, field, values, words):
    rows = rows_of(*(run(day, rule(code, **{field: value})) for day, value in enumerate(values)))
    page = Page(history_page(rows))
    assert words in page.rules[0]
    assert not any("nan" in path["d"] or "inf" in path["d"] for path in page.attributes("path"))


def test_one_bad_run_in_thousands_stays_visible_on_a_small_page():
    def day(index):
        bad = index == 1234
        return run(index, rule("avg(x)", "fail" if bad else "pass", metric_value=900 if bad else index % 7))

    html = history_page(rows_of(*map(day, range(5000))))
    paths = {path.get("class"): path["d"] for path in Page(html).attributes("path")}
    assert paths["fail"].count("M") == 1
    assert " 0L" in paths["band"], "the band reaches the top of the chart"
    assert len(html) < 20_000

import random
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import sparkdq_engine
from sparkdq_engine.reporting.pages import history_page, run_page
from sparkdq_engine.results import RunResult
from tests.engine.reporting.runs import START, Page, history, rows_of, rule, run


def test_the_verdict_comes_first_with_what_was_measured_against_what_was_required():
    stale = rule("freshness(ts)", "fail", message="newest value is 3d old; must be < 1d", required="must be < 1d")
    page = Page(run_page(run(0, rule("avg(x)", metric_text="12.50"), stale, status="blocked", message="Too old.")))
    assert page.text.startswith("FAIL: orders ✕ FAIL orders 1 of 2 rules failed. The run was blocked. Too old.")
    assert page.rules == ["✕ FAIL freshness(ts) newest value is 3d old must be < 1d", "✓ PASS avg(x) 12.50"]
    assert "Nothing was written." in page.text


def test_a_failure_that_did_not_block_says_so():
    assert (
        "The run went on, under on_failure: warn" in Page(run_page(run(0, rule("a", "fail"), on_failure="warn"))).text
    )


def test_rules_are_listed_worst_first():
    today = run(
        1,
        rule("fine"),
        rule("warned", "warn", failed_count=1900),
        rule("few", "fail", failed_count=2),
        rule("many", "fail", failed_count=900),
        rule("new", "fail", failed_count=1),
        rule("unevaluated", "fail", error="no column ghost"),
    )
    page = Page(run_page(today, rows_of(run(0, rule("few", "fail"), rule("many", "fail"), rule("new")))))
    names = [text.replace("NEW", "").split()[2] for text in page.rules]
    assert names == ["unevaluated", "new", "many", "few", "warned", "fine"]
    assert "Could not be evaluated. no column ghost" in page.rules[0]


@pytest.mark.parametrize(
    ("failed", "scope", "label", "width"),
    [
        (500, None, "500 of 2,000 rows", "25.0%"),
        (50, 100, "50 of 100 rows", "50.0%"),
        (1, 10**9, "1 of 1,000,000,000 rows", "1.0%"),
        (10**6 - 1, 10**6, "999,999 of 1,000,000 rows", "100.0%"),
        (7, 0, "7 of 0 rows", "100.0%"),
    ],
)
def test_the_bar_is_the_share_of_the_rows_in_scope(failed, scope, label, width):
    page = Page(run_page(run(0, rule("a", "fail", failed_count=failed, rows_in_scope=scope))))
    assert label in page.rules[0]
    assert [bar["width"] for bar in page.attributes("rect")] == [width]


def test_where_the_rows_went():
    text = Page(run_page(run(0, rule(), invalid_rows=29, discarded_rows=29, written={"valid": "/lake/ok"}))).text
    assert "2,000 read 1,971 valid 29 invalid (1.5%) 29 invalid rows discarded" in text
    assert "valid /lake/ok" in text
    assert "invalid" not in Page(run_page(run(0, rule()))).text
    assert "0 read 0 valid 0 invalid (0%)" in Page(run_page(run(0, rule(), row_count=0, invalid_rows=0))).text


@pytest.mark.parametrize(
    ("before", "today", "is_new", "words"),
    [
        (["fail", "pass"], "fail", True, "Last passed on 2026-12-02"),
        (["pass", "warn"], "fail", True, "Warned on 2026-12-02"),
        (["fail", None], "fail", True, "No result in the run before"),
        (["pass", "fail", "fail"], "fail", False, "Failing for 3 runs, since 2026-12-02"),
        (["pass"] + ["warn"] * 45, "warn", False, "Warning for 46 runs, since 2026-12-02"),
        (["fail", "fail"], "fail", False, "Failing in all 3 known runs, since 2026-12-01"),
        (["pass", "fail"], "warn", False, "Failed on 2026-12-02"),
        (["pass", "fail"], "pass", False, "Recovered in this run"),
    ],
)
def test_whether_a_fault_is_new(before, today, is_new, words):
    rows = history(*before)
    random.Random(0).shuffle(rows)
    page = Page(run_page(run(len(before), rule(severity=today)), rows))
    assert ("NEW" in page.rules[0], "1 is new." in page.text) == (is_new, is_new)
    assert words in page.rules[0]


def test_without_history_nothing_is_called_new():
    page = Page(run_page(run(0, rule(severity="fail"))))
    assert "NEW" not in page.text
    assert "No earlier runs are known" in page.text


def test_only_the_last_try_of_this_pipelines_earlier_runs_counts():
    failed = rule(severity="fail")
    today = run(2, failed)
    others = rows_of(
        run(1, rule(), validated_at=START + timedelta(days=9)),
        run(1, failed),
        run(1, failed, name="customers", run_id="theirs"),
        replace(today, validated_at=START),
        today,
        run(3, failed),
    )
    page = Page(run_page(today, others))
    assert "Last 2 runs" in page.text
    assert "NEW" in page.rules[0]
    assert "Runs: 1 failed, 0 warned, 1 passed" in page.rules[0]


def test_history_read_by_spark_has_no_time_zone():
    def local(when):
        return when.astimezone().replace(tzinfo=None)

    rows = [replace(row, as_of=local(row.as_of), validated_at=local(row.validated_at)) for row in history("pass")]
    assert "Last passed on 2026-12-01" in Page(run_page(run(1, rule(severity="fail")), rows)).text


def test_the_trend_covers_the_last_thirty_runs():
    *earlier, today = [run(day, rule("row_count", metric_value=1000 + day)) for day in range(100)]
    assert "Lowest 1,070, highest 1,099, latest 1,099" in Page(run_page(today, rows_of(*earlier))).rules[0]


def test_samples_show_the_rules_columns_first_and_tell_null_from_empty():
    today = run(0, rule("a", "fail", columns=["qty"]), rule("b", "fail"))
    page = Page(run_page(today, samples={"a": [{"id": "", "qty": None, "_raw_text": None, "note": "x" * 10_000}]}))
    assert "1 sample row qty id note null empty xxx" in page.rules[0]
    assert len(page.rules[0]) < 300
    assert "sample" not in page.rules[1]
    assert "sample" not in Page(run_page(today)).text


def test_a_summary_cut_for_xcom_keeps_its_totals_and_says_what_is_missing():
    rules = [rule(f"r{index}", "fail" if index >= 600 else "pass") for index in range(1000)]
    summary = RunResult.from_dict(run(1, *rules).to_xcom())
    page = Page(run_page(summary, history("pass")))
    shown = len(summary.validation_results)
    assert f"400 of 1,000 rules failed. At least {shown} are new." in page.text
    assert f"shows the worst {shown} of 1,000 rules" in page.text
    assert len(page.rules) == shown < 400


def test_all_text_stays_text():
    def pages(text):
        texts = dict.fromkeys(["message", "required", "metric_text"], text)
        broken = rule(text, "fail", check_name=text + "!", columns=[text], user_metadata={text: text}, **texts)
        runs = [
            run(day, broken, rule(text + "2", "warn", error=text), name=name, message=text, written={text: text})
            for day in (0, 1)
            for name in (text, "other")
        ]
        today = replace(runs[2], run_id=text, on_failure=text)
        return [run_page(today, rows_of(*runs), {text: [{text: text}]}), history_page(rows_of(*runs))]

    markup = "</title></style><img src=x>\"'&amp;{{ 7*7 }}"
    for awkward, plain in zip(map(Page, pages(markup)), map(Page, pages("plain")), strict=True):
        assert sorted(tag for tag, _ in awkward.tags) == sorted(tag for tag, _ in plain.tags)
        assert awkward.text.count(markup) == plain.text.count("plain") > 0


def test_a_page_can_always_be_written_as_utf8():
    assert b"a?b\xe2\x90\x80c" in run_page(run(0, rule(message="a\ud800b\0c"))).encode()


@pytest.mark.slow
def test_pages_render_from_a_zip_without_pyspark(tmp_path):
    package = Path(sparkdq_engine.__file__).parent
    archive = shutil.make_archive(str(tmp_path / "engine"), "zip", package.parent, package.name)
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]); from sparkdq_engine.reporting import pages;"
        "assert '.zip' in pages.__file__ and 'pyspark' not in sys.modules; print(ascii(pages.history_page([])))"
    )
    done = subprocess.run([sys.executable, "-c", script, archive], capture_output=True, text=True)
    assert "The report holds no runs yet" in done.stdout, done.stderr

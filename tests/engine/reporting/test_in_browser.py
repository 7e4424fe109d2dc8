"""The pages in Chromium, opened from a file as a user would."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from sparkdq_engine.reporting.pages import history_page, run_page
from tests.engine.reporting.runs import rows_of, rule, run
from tests.support import require

pytestmark = pytest.mark.slow

MARKUP = "<img src=missing.png onerror=\"document.title='ran'\">"

# Each piece of text's colour, with the first background behind it that is not transparent.
COLOUR_PAIRS = """() => [...new Set([...document.querySelectorAll('main *')].filter(e => e.innerText).map(e => {
    let behind = e;
    while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
    return getComputedStyle(e).color + '|' + getComputedStyle(behind).backgroundColor;
}))]"""


def day(index, passing):
    broken = [
        rule("range(qty,1,100)", "fail" if index == 2 else "pass", failed_count=index * 50, columns=["qty"]),
        rule("regex(" + "x" * 250 + ")", "warn", message=MARKUP, failed_count=3, required="y" * 400),
    ]
    steady = [rule(f"avg(c{each})", metric_value=index + each) for each in range(passing)]
    return run(index, *steady, *broken, invalid_rows=103, written={"valid": "/lake/" + "long" * 60})


def make(kind, passing=3):
    runs = [day(index, passing) for index in range(3)]
    samples = {"range(qty,1,100)": [{"qty": "0", **{f"column_{each}": MARKUP for each in range(30)}}]}
    return run_page(runs[-1], rows_of(*runs), samples) if kind == "run" else history_page(rows_of(*runs))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium is not None, "chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and afterwards checks that it asked for nothing and that the browser refused nothing."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    file = tmp_path / "page.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert (requests, complaints) == ([file.as_uri()], [])


def luminance(colour):
    channels = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("kind", ["run", "history"])
def test_with_a_thousand_rules_what_broke_is_on_the_first_screen(show, kind):
    page = show(make(kind, passing=998))
    first = page.locator(".rule").first
    assert re.search(r"FAIL\s+NEW\s+range\(qty,1,100\)", first.inner_text())
    assert first.bounding_box()["y"] < 500
    assert page.locator(".rule:visible").count() == 2
    page.locator("summary", has_text="998 rules").click()
    assert page.get_by_text("avg(c997)").is_visible()


@pytest.mark.parametrize("kind", ["run", "history"])
def test_text_is_legible_in_light_and_dark_and_at_any_width(show, kind):
    page = show(make(kind))
    assert page.get_by_text(MARKUP).first.is_visible()
    assert page.locator("img, script").count() == 0
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (luminance(background) > 0.5) == (scheme == "light")
        for pair in page.evaluate(COLOUR_PAIRS):
            darker, lighter = sorted(map(luminance, pair.split("|")))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, f"{pair} is below the contrast of WCAG AA"
    for width in (1280, 840, 380):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_verdicts_differ_in_more_than_colour(show):
    page = show(make("run"))
    assert set(page.locator(".badge").all_inner_texts()) == {"✕ FAIL", "▲ WARN", "✓ PASS"}
    heights = [page.locator(f".strip .{each}").first.bounding_box()["height"] for each in ("pass", "warn", "fail")]
    assert heights[0] * 2 <= heights[1] <= heights[2] / 2

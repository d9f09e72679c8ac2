"""The HTML page, in headless Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from synthetic import calm, grid

import benchbench

BROWSER = (
    os.environ.get("BENCHBENCH_TEST_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
HOSTILE = "</script><img src=x onerror=alert(1)>'\""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")]


@pytest.fixture
def page():
    def truths(axes):
        return {"base": 1e-6 * axes["size"], HOSTILE: 5e-7 * axes["size"], "absent": "unsupported"}

    results = calm(truths, grid(size=[9, 2000, 10]), command="benchbench run s", description=HOSTILE)
    address = benchbench.report(results, "out").page.absolute().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(BROWSER), args=OFFLINE)
        page, events = browser.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for kind in ("pageerror", "dialog", "console"):
            page.on(kind, lambda event: events.append(repr(event)))
        page.goto(address)
        yield page
        browser.close()
    assert [event for event in events if not event.startswith("data:")] == [address]


def column(page, index):
    return page.locator(f"#results tbody tr:visible td:nth-child({index})").all_inner_texts()


def unfold(page):
    for summary in page.locator("summary").all():
        summary.click()


def test_it_opens_with_the_answer_and_the_rest_is_folded(page):
    heading, answer, outputs, folded = [line for line in page.inner_text("main").split("\n") if line][:4]
    assert heading == f"s {HOSTILE}" and answer.startswith(f"{HOSTILE} is 2.0× faster than base (")
    assert outputs == f"The outputs of base and {HOSTILE} match those of onnx.reference."
    assert folded == "More pictures" and page.locator("img:visible").count() == 1
    assert not page.is_visible("table")
    unfold(page)
    assert all(part in page.inner_text("main") for part in ("it is unsupported", "Simulated", "run s"))
    assert page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth > 0)") == [True, True]
    for width in (360, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_rare_columns_come_on_demand_and_the_others_fit_a_desktop(page):
    unfold(page)
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.eval_on_selector("#results", "table => table.scrollWidth <= table.parentNode.clientWidth")
    assert not page.get_by_role("button", name="peak memory").is_visible()
    page.check("#details")
    assert page.get_by_role("button", name="peak memory").is_visible()


def test_its_table_filters_sorts_by_value_and_shows_samples(page):
    unfold(page)
    page.fill("#filter", "base")
    assert column(page, 1) == ["size=9", "size=2000", "size=10"]
    page.get_by_role("button", name=re.compile("^time")).click()
    assert column(page, 1) == ["size=9", "size=10", "size=2000"]
    page.get_by_role("button", name=re.compile("^time")).click()
    assert column(page, 1) == ["size=2000", "size=10", "size=9"]
    page.locator("#results tbody tr:visible").first.click()
    assert page.inner_text("#distribution h2") == "Samples of size=2000"
    assert sorted(page.locator("figcaption").all_inner_texts()) == [
        f"{HOSTILE}: 24 samples",
        "base: 24 samples",
    ]

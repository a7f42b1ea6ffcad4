import shutil

import pytest
from playwright.sync_api import sync_playwright

from aspect_ci import report
from aspect_ci.compare import conclude


@pytest.fixture(scope="session")
def judged():
    """Gives a run the comparisons that its cells really lead to."""

    return conclude


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH: apt-get install chromium"
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's page. Any error, or any request beyond the file itself, fails the test."""
    faults = []
    page = browser.new_page()
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))

    def open_run(stored):
        report.write_run(stored, tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_run
    page.close()
    assert faults == []

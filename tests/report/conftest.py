import shutil

import pytest
from playwright.sync_api import sync_playwright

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

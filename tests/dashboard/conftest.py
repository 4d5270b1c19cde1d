import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from stream_fmm.client import Client
from tests.dashboard.rig import Rig

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MILLISECONDS = 60_000


# Playwright runs an event loop while it is open, so it must close before other tests start theirs.
@pytest.fixture(scope="package")
def browser():
    """One window, so that the chart library is fetched and compiled once."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("the dashboard's tests need Chromium on PATH (on Debian: apt-get install chromium)")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        window = browser.new_context(
            viewport={"width": 1400, "height": 1000}, locale="en-GB", timezone_id="Europe/Berlin"
        )
        window.set_default_timeout(PATIENCE_MILLISECONDS)
        yield window
        browser.close()


@pytest.fixture
def page(browser):
    """A fresh tab, which must meet no script error and no breach of the content security policy."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda entry: "Content Security Policy" in entry.text and faults.append(entry.text))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def client(url):
    with Client(url) as client:
        yield client


@pytest.fixture
def rig(client, model):
    return Rig(client, model)

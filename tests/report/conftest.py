import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from yanagi.plots.rendering import renderer
from yanagi.report import building


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "The report is tested in Chromium: install it, as .ci/run does."
    with renderer(), sync_playwright() as playwright:  # one renderer serves every page
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=0)


@pytest.fixture
def opened(browser):
    """Opens a file on a phone, and fails the test on any console error or network request."""
    page = browser.new_page(viewport={"width": 390, "height": 800})
    faults = []
    page.set_default_timeout(300_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.route(re.compile("^https?:"), lambda route: route.abort())

    def opening(path):
        page.goto(path.as_uri())
        return page

    yield opening
    page.close()
    assert faults == []


@pytest.fixture
def no_pictures(monkeypatch):
    @contextmanager
    def blank():
        yield lambda plot: lambda: "<svg></svg>"

    monkeypatch.setattr(building, "renderer", blank)

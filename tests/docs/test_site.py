"""The built manual can be searched when it is opened from a folder, with no server and no network."""

import re
import shutil

from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect, sync_playwright

from tests.docs.test_manual import ROOT


def test_search_finds_a_page_from_a_folder(tmp_path):
    assert shutil.which("chromium"), "The site is tested in Chromium: install it, as .ci/run does."
    # The API page takes most of a build's time, and `make lint` builds it.
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path), exclude_docs="api.md\n*.py\n__pycache__/"))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=0)
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.route(re.compile("^https?:"), lambda route: route.abort())
        page.goto((tmp_path / "index.html").as_uri() + "?q=missing+values")
        first_result = page.locator(".md-search-result__link").first
        expect(first_result).to_have_attribute("href", re.compile(r"missing-values\.html"), timeout=300_000)

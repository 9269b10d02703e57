"""Chromium, for the tests of pages. Without it they skip, except in CI."""

import os
import shutil
from contextlib import contextmanager
from importlib.util import find_spec

import pytest


def needs(module, is_there=True):
    if not (is_there and find_spec(module)):
        is_required = os.environ.get("LPSCORE_TEST_ALL_ENGINES")
        (pytest.fail if is_required else pytest.skip)(f"needs Chromium and {module}")


@contextmanager
def chromium_page():
    needs("playwright", executable := shutil.which("chromium"))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(45_000)
        yield page

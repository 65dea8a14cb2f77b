"""Headless Chromium, as the system has it."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def open_page():
    """Yields the page, and the lists of the addresses that it loads and of its errors."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        page, requests, errors = browser.new_page(), [], []
        page.set_default_timeout(120_000)  # the other group of tests may have the cores
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        yield page, requests, errors
        browser.close()

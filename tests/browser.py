"""Fixtures for tests in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ui.driving import serve, serve_space

expect.set_options(timeout=120_000 if os.environ.get("CI") else 45_000)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH: install it, or set CHROMIUM")
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def address(browser, tmp_path_factory):
    """With `SPACE_PYTHON` set, every browser test rehearses a Space. `STEERING_TEST_ADDRESS` names a running app."""
    if running := os.environ.get("STEERING_TEST_ADDRESS"):
        yield running
        return
    with serve_space(tmp_path_factory.mktemp("rehearsal")) if os.environ.get("SPACE_PYTHON") else serve() as address:
        yield address


@pytest.fixture
def visit(browser):
    """Open an address as a new visitor. Any script error fails the test."""
    contexts, errors = [], []

    def open_page(address, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.locator("#steer-ladder .ladder-slider")).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(visit, address):
    return visit(address)

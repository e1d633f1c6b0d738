"""Fixtures for tests in Chromium."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from steering.bench.server import serve
from tests.endpoint import chat_endpoint, pirate
from tests.support import installed
from tests.ui.driving import serve_space

expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    # The headless shell opens a page in half the processor time, since it builds no window around it.
    chromium = os.environ.get("CHROMIUM") or installed("chromium-headless-shell", "chromium", "chromium-browser")
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def writer():
    """The shared app's writer: its address, and what it has been asked."""
    with chat_endpoint(pirate) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def address(browser, writer, tmp_path_factory):
    """With `SPACE_PYTHON` set, every browser test rehearses a Space. `STEERING_TEST_ADDRESS` names a running app."""
    arguments = ("--writer", writer[0], "--device", "cpu")
    if os.environ.get("STEERING_TEST_ADDRESS"):
        yield os.environ["STEERING_TEST_ADDRESS"]
    elif os.environ.get("SPACE_PYTHON"):
        with serve_space(tmp_path_factory.mktemp("rehearsal"), *arguments) as address:
            yield address
    else:
        with serve(*arguments) as address:
            yield address


@pytest.fixture(scope="session")
def tiny_address(browser, tiny_folder):
    """An app on a tiny random chat model, for tests of what the page does and not of what a model writes."""
    with serve("--model", tiny_folder("llama"), "--writer", "self", "--device", "cpu") as address:
        yield address


@pytest.fixture
def visit(browser):
    """Open an address as a new visitor. Any script error fails the test."""
    contexts, errors = [], []

    def open_page(address, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(120_000)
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


@pytest.fixture
def tiny_page(visit, tiny_address):
    return visit(tiny_address)

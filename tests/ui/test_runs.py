"""A run ends only when its owner stops or replaces it."""

import re

from playwright.sync_api import expect

from steering.bench.server import serve
from tests.ui.driving import LadderView, choose, open_tab, set_option, start_long_ladder


def test_other_tabs_and_refusals_leave_a_ladder_running(page):
    view = start_long_ladder(page, 950)
    for prompt, cause in (("", "The prompt is empty"), ("word " * 200, "The prompt is too long")):
        page.locator("#steer-prompt textarea").fill(prompt)
        page.locator("#steer-start").click()
        expect(view.error).to_contain_text(cause)
    open_tab(page, "Geometry")
    choose(page, "geometry-vector", "Pirate ·")
    open_tab(page, "Detect", "Any text")
    page.locator("#tokens-start").click()
    expect(page.locator("#tokens-result .shaded")).to_be_visible()
    page.locator("#tokens-stop").click()
    open_tab(page, "Steer")
    expect(view.baseline).not_to_have_text(view.baseline.text_content())
    assert view.root.get_attribute("data-state") == "working"
    page.locator("#steer-stop").click()
    expect(view.root).to_have_attribute("data-state", "stopped")


def test_a_dead_server_is_reported_and_the_text_is_kept(visit):
    with serve() as address:
        page = visit(address)
        view = start_long_ladder(page, 950)
    expect(view.error).to_contain_text("connection to the server is lost")
    expect(view.root.locator("progress")).to_be_hidden()
    assert view.drag()[0].startswith("The long story began when")
    expect(page.locator("#steer-prompt textarea")).to_have_value("The long story began when")


def test_a_ladder_that_a_reload_cuts_short_says_so_until_it_is_written_again(page):
    view = start_long_ladder(page, 950)
    status = view.root.locator(".ladder-status")
    for _ in range(2):
        page.reload()
        expect(view.steered).to_contain_text("The long story began when")
        expect(status).to_contain_text("This ladder was not finished")
        expect(status).to_be_visible()
    expect(page.locator("#steer-prompt textarea")).to_have_value("The long story began when")
    set_option(page, "New tokens", 2)
    view.run(page.locator("#steer-start"))
    page.reload()
    expect(view.caption).to_contain_text("up to 2 tokens")
    expect(status).to_be_hidden()


def test_a_stopped_reply_says_so_after_a_reload(page):
    open_tab(page, "Chat")
    view = LadderView(page, "chat-ladder")
    page.locator("#chat-prompt textarea").fill("Tell me a very long story.")
    set_option(page, "New tokens", 300)
    page.locator("#chat-start").click()
    expect(view.baseline).to_contain_text(re.compile(r"\w"))
    page.locator("#chat-stop").click()
    expect(view.root).to_have_attribute("data-state", "stopped")
    page.reload()
    open_tab(page, "Chat")
    expect(view.root.locator(".ladder-status")).to_contain_text("This ladder was not finished")

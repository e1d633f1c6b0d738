"""My vectors are a library."""

import pytest
from playwright.sync_api import expect

import steering
from steering.catalogue.authors import read_rewrites
from tests.ui.driving import LadderView, choose, compile_pair, downloaded, open_tab, saved_names


def options_of(page):
    open_tab(page, "Steer")
    page.locator("#steer-vector input").click()
    return page.get_by_role("option", name="yours")


def press(page, name, action):
    open_tab(page, "My vectors")
    row = page.locator("#library li").filter(has=page.get_by_role("heading", name=name, exact=True))
    row.get_by_role("button", name=action).click()
    return row


def test_names_are_unique_and_two_tabs_keep_each_others_vectors(page):
    other = page.context.new_page()
    other.goto(page.url)
    compile_pair(page, "A loud reply", name="mine")
    compile_pair(other, "A soft reply", name="theirs")
    compile_pair(page, "A rude reply", name="mine")
    other.reload()
    expect(options_of(other)).to_have_count(3)
    expect(LadderView(page, "compile-ladder").title).to_have_text("mine (2)")
    expect(saved_names(page)).to_have_text(["mine (2)", "theirs", "mine"])

    page.get_by_label("Replace a saved vector").check()
    compile_pair(page, "A shy reply", name="mine")
    expect(saved_names(other)).to_have_text(["mine", "mine (2)", "theirs"])
    open_tab(page, "My vectors")
    expect(page.locator("#library li").first).to_contain_text("A shy reply")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#library li").last).to_contain_text("A loud reply")


def test_a_vector_is_renamed_removed_restored_downloaded_and_reopened(page, chat, tmp_path):
    compile_pair(page, "A loud reply", "A soft reply", "loud")
    compile_pair(page, "A rude reply", name="rude", compiler="Reconstructor")
    press(page, "loud", "Open in Steer")
    expect(page.locator("#steer-vector input")).to_have_value("loud · yours")

    row = press(page, "loud", "Rename")
    for name in ("rude", "<i>din</i>"):
        row.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#library")).to_contain_text("Another vector has" if name == "rude" else name)
    expect(page.locator("#steer-vector input")).to_have_value("<i>din</i> · yours")
    press(page, "<i>din</i>", "Remove")
    expect(saved_names(page)).to_have_text(["rude"])
    expect(page.locator("#steer-vector input")).to_have_value("")
    page.get_by_role("button", name="Undo").click()

    button = page.locator("#library li").last.get_by_role("button", name="Download")
    vector = steering.load_vector(downloaded(page, button, tmp_path))
    direct = steering.compile_vector(chat, "A loud reply", "A soft reply", "direct")
    assert (vector.name, vector.direction @ direct.direction) == ("<i>din</i>", pytest.approx(1, abs=1e-3))
    press(page, "<i>din</i>", "Reopen in Compile")
    expect(page.locator("#negative textarea")).to_have_value("A soft reply")
    expect(page.get_by_role("radio", name="Direct")).to_be_checked()


def test_a_second_author_of_the_same_name_keeps_the_first(page):
    open_tab(page, "Authors", "Your own")
    for author, name in (("austen", "mine"), ("hemingway", "mine (2)")):
        page.locator("#own-text textarea").fill(" ".join(read_rewrites(3)[author].texts))
        page.locator("#own-start").click()
        expect(page.locator("#own-result td").first).to_have_text(name)
    expect(options_of(page)).to_have_count(2)
    page.keyboard.press("Tab")
    choose(page, "steer-vector", "mine (2) · yours")

"""Looking changes nothing."""

import random
import re

from playwright.sync_api import expect

from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    open_tab,
    reveal,
    saved_names,
    set_option,
    use_reconstructor,
)

PLACES = [("Steer",), ("Compile",), ("Chat",), ("Geometry",), ("Evaluate",), ("My vectors",)]
PLACES += [("Authors", name) for name in ("The study", "Your own", "Blend", "Live sweep")]
PLACES += [("Detect", name) for name in ("The model's replies", "Any text", "Your file", "Verdict")]
TYPED = {
    ("Steer",): {"#steer-prompt textarea": "My own prompt began", "#steer-ladder .ladder-exact input": "0.123"},
    ("Compile",): {"#positive textarea": "Half a thought", "#sentence input": "a ghost story"},
    ("Chat",): {"#chat-prompt textarea": "Not sent yet"},
    ("Authors", "Your own"): {"#own-text textarea": "Call me nobody.", "#own-name :is(input, textarea)": "me"},
    ("Authors", "Live sweep"): {"#sweep-layers :is(input, textarea)": "3, 4"},
    ("Detect", "Any text"): {"#tokens-text textarea": "Shade me", "#detect-eliciting textarea": "Be <b>odd</b>."},
}


def go(page, place):
    """Open a tab, and every fold in it."""
    open_tab(page, *place)
    folds = page.locator("button.label-wrap:not(.open)").locator("visible=true")
    while folds.count():
        reveal(folds.first)


def test_leaving_a_list_changes_nothing(page):
    view = LadderView(page, "steer-ladder")
    page.locator("#steer-prompt textarea").fill("My own prompt began")
    set_option(page, "New tokens", 2)
    view.run(page.locator("#steer-start"))
    page.locator("#steer-vector input").click()
    page.keyboard.press("Tab")
    open_tab(page, "Compile")
    use_reconstructor(page)
    choose(page, "start", "Gandhi")
    expect(page.locator("#positive-3")).to_be_visible()
    page.locator("#positive textarea").fill("My own words")
    page.locator("#start input").click()
    page.keyboard.press("Tab")
    page.wait_for_timeout(1500)
    assert page.locator("#positive textarea").input_value() == "My own words"
    assert view.steered.text_content().startswith("My own prompt began")


def test_a_random_walk_loses_nothing(page):
    compile_pair(page, "A loud reply", name="loud")
    choose(page, "start", "loud · yours")
    open_tab(page, "Steer")
    choose(page, "steer-vector", "loud · yours")
    expect(page.locator("#steer-ladder")).to_contain_text("Press Generate")
    set_option(page, "New tokens", 1)
    LadderView(page, "steer-ladder").run(page.locator("#steer-start"))
    for place, fields in TYPED.items():
        go(page, place)
        for field, text in fields.items():
            page.locator(field).fill(text)
    stored = page.evaluate("({...localStorage})")

    draws = random.Random(0)
    for step, place in enumerate(draws.sample(PLACES, len(PLACES))):
        go(page, place)
        controls = page.locator("input, textarea, select, button:not([role=tab])").locator("visible=true")
        for control in draws.sample(found := controls.element_handles(), len(found)):
            control.evaluate("control => control.focus()")  # A figure may be redrawn meanwhile.
            page.keyboard.press(draws.choice(["Tab", "Shift+Tab", "Escape"]))
        if step % 4 == 2:
            page.reload()
            expect(page.locator("#steer-vector input")).to_have_value("loud · yours")

    for place, fields in TYPED.items():
        go(page, place)
        for field, text in fields.items():
            expect(page.locator(field)).to_have_value(text)
    expect(page.locator("#detect-vector input")).to_have_value(re.compile("^loud"))
    expect(LadderView(page, "compile-ladder").title).to_have_text("loud")
    expect(saved_names(page)).to_have_text(["loud"])
    assert page.evaluate("({...localStorage})") == stored

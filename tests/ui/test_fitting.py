import re

import pytest
from playwright.sync_api import expect

from steering import defaults
from steering.catalogue.prompts import example_prompts
from tests.ui.driving import LadderView, choose, open_tab, saved_names, set_option, unfold

PIRATE = re.compile(r"\b(arr+|matey|ye|yer|ahoy|aye)\b", re.IGNORECASE)
FIT = {"timeout": 600_000}


def test_a_request_is_fitted_edited_shared_and_found_after_a_reload(page, visit, writer):
    _, asked = writer
    asked.clear()
    open_tab(page, "Compile")
    expect(page.locator("#compile-system textarea, #compile-system input")).to_have_value(defaults.SYSTEM_PROMPT)
    page.get_by_label("More like this", exact=True).fill("Talk like an old pirate")
    set_option(page, "New tokens", 12)
    quick, fitted = LadderView(page, "compile-ladder"), LadderView(page, "fitted-ladder")
    page.locator("#compile-start").click()
    expect(quick.root.locator(".ladder-title")).to_have_text("old pirate (quick)", **FIT)
    expect(quick.slider).to_be_visible()
    expect(fitted.root).to_have_attribute("data-state", "working", **FIT)
    expect(fitted.root).to_have_attribute("data-state", "done", **FIT)
    expect(quick.slider).to_be_hidden()
    first = fitted.drag()
    assert not PIRATE.search(first[0])
    assert len(list(filter(PIRATE.search, first))) >= 3, first
    open_tab(page, "Quick")
    expect(quick.slider).to_be_visible()

    replies = page.get_by_label("Example reply", exact=True)
    assert not [reply for reply in replies.all() if "large country" in reply.input_value()]
    count = replies.count()
    replies.first.fill("Arr, <b>boil</b> yer rice, matey!")
    page.get_by_role("button", name="Remove this example").last.click()
    page.get_by_role("button", name="Add an example").click()
    page.get_by_label("Question", exact=True).last.fill("Where is the map?")
    page.get_by_role("button", name="Fit again").click()
    expect(page.locator("#examples .status")).to_contain_text(f"example {count} is empty")
    replies.last.fill("Ahoy, the map be under me hat, matey, where no landlubber will find it!")
    page.get_by_role("button", name="Fit again").click()
    expect(fitted.root).to_have_attribute("data-state", "working", **FIT)
    expect(fitted.root).to_have_attribute("data-state", "done", **FIT)
    second = fitted.drag()
    assert (second[0], len(asked)) == (first[0], 8)
    assert second != first
    expect(replies.first).to_have_value("Arr, <b>boil</b> yer rice, matey!")
    fitted.root.get_by_role("button", name="Copy a link").click()
    link = fitted.root.locator(".ladder-link").input_value()

    asked.clear()
    page.reload()
    expect(saved_names(page)).to_have_text(["old pirate (2)", "old pirate"])
    choose(page, "steer-vector", "old pirate (2) · yours")
    steer = LadderView(page, "steer-ladder")
    expect(steer.root).to_contain_text("Press Generate")
    page.locator("#steer-prompt textarea").fill(example_prompts(chat=True)[0])
    set_option(page, "New tokens", 12)
    page.locator("#steer-start").click()
    for state in ("working", "done"):
        expect(steer.root).to_have_attribute("data-state", state, **FIT)
    assert steer.drag() == second
    expect(LadderView(visit(link), "steer-ladder").steered).to_have_text(second[-1])

    open_tab(page, "Compile")
    unfold(page, "Pair editor and Reconstructor")
    choose(page, "start", "old pirate · yours")
    expect(replies.first).not_to_have_value("Arr, <b>boil</b> yer rice, matey!")
    expect(page.get_by_role("radio", name="Fitted, after")).to_be_checked()
    expect(page.locator("#compile-name input")).to_have_value("old pirate")
    assert asked == []


@pytest.mark.parametrize(("more", "less", "cause"), [(" ", "", "is empty"), ("Be kind", "Be  kind", "identical")])
def test_a_bad_request_gets_one_sentence_and_stays(page, more, less, cause):
    open_tab(page, "Compile")
    page.get_by_label("More like this", exact=True).fill(more)
    page.get_by_label("Less like this", exact=True).fill(less)
    page.locator("#compile-start").click()
    expect(LadderView(page, "compile-ladder").error).to_contain_text(cause)
    expect(page.get_by_label("Less like this", exact=True)).to_have_value(less)

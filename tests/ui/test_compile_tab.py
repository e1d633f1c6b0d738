import re

import pytest
from playwright.sync_api import expect

import steering
from nla.register import hints
from steering.catalogue.behaviours import fitted_replies, gallery
from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    downloaded,
    open_compile,
    open_tab,
    saved_names,
    set_option,
    unfold,
)

GLOOMY = 'A gloomy, hopeless reply: "nothing ever works out", "it is all so bleak and sad". The next word is likely "despair".'
SUNNY = (
    'A sunny, hopeful reply: "everything will be great", "it is all so bright and fun". The next word is likely "joy".'
)


def test_a_visitor_compiles_downloads_and_comes_back(page, chat, visit, address, tmp_path):
    view = compile_pair(page, GLOOMY, SUNNY, "My Dark Story", compiler="")
    expect(view.caption).to_contain_text("reconstructor compiler")
    expect(page.locator("[data-list=promoted] span")).to_have_count(12)
    page.locator("#positive textarea").fill("Something else")
    expect(view.stale).to_contain_text("“More like this”")
    vector = steering.load_vector(downloaded(page, view.button("Download the vector"), tmp_path), chat)
    assert vector.name == "My Dark Story"
    assert vector.direction @ steering.compile_vector(chat, GLOOMY, SUNNY, "reconstructor").direction > 0.999

    page.reload()
    expect(view.title).to_have_text("My Dark Story")
    expect(view.slider).to_be_visible()
    open_tab(page, "Steer")
    choose(page, "steer-vector", "My Dark Story")
    steer = LadderView(page, "steer-ladder")
    expect(steer.root).to_contain_text("Press Generate")
    set_option(page, "New tokens", 2)
    steer.run(page.locator("#steer-start"))
    expect(steer.title).to_have_text("My Dark Story")
    expect(saved_names(visit(address))).to_have_count(0)


def test_a_stored_entry_shows_what_made_it_and_the_editor_hints_and_drafts(page):
    view = open_compile(page)
    unfold(page, "Pairs and compiler")
    choose(page, "start", "Pirate")
    expect(page.locator("#positive textarea")).to_have_value(gallery()["pirate"].instruction)
    expect(page.get_by_label("Example reply", exact=True).first).to_have_value(fitted_replies("pirate")[0][1])
    expect(view.stale).to_be_hidden()
    choose(page, "start", "Gandhi", "Reconstructor")
    more = page.locator("#pair-editor li textarea")
    expect(more.nth(3)).to_have_value(gallery()["gandhi"].pairs[2][1])
    page.get_by_role("button", name="Add a pair").click()
    more.nth(4).fill("Be kind")
    more.nth(5).fill("Do not be kind")
    expect(page.locator("#hints li").last).to_contain_text("Pair 4: The negative only negates")

    page.locator("#sentence input").fill("talk like a weary lighthouse keeper")
    page.locator("#draft").click()
    expect(page.locator("#positive textarea")).to_have_value(re.compile("voice of a weary lighthouse keeper"))
    assert hints(*(page.locator(f"#{side} textarea").input_value() for side in ("positive", "negative"))) == []
    expect(more.nth(4)).to_have_value("Be kind")


def test_nothing_out_of_sight_carries_into_the_next_vector(tiny_page):
    page = tiny_page
    compile_pair(page, "A loud reply", name="loud")
    page.get_by_role("button", name="Add a pair").click()
    for side, text in enumerate(("A shout", "A whisper")):
        page.locator("#pair-editor li textarea").nth(side).fill(text)
    compile_pair(page, "A louder reply", name="loud", replace=True)
    expect(page.locator("#library li")).to_contain_text(["A louder reply (2 pairs)"])
    expect(page.get_by_label("Replace the saved vector")).not_to_be_checked()
    page.locator("#pair-editor summary").click()
    page.locator("#positive textarea").fill("Mention owls")
    expect(page.locator("#pair-editor li textarea")).to_have_count(0)
    expect(page.locator("#compiler select")).to_have_value("direct")
    expect(page.locator("#compile-name input")).to_have_value("")


@pytest.mark.parametrize(("more", "less", "cause"), [(" ", "", "is empty"), ("Be kind", "Be  kind", "identical")])
def test_a_bad_request_gets_one_sentence_and_stays(page, more, less, cause):
    view = open_compile(page)
    page.get_by_label("More like this", exact=True).fill(more)
    page.get_by_label("Less like this", exact=True).fill(less)
    page.locator("#compile-start").click()
    expect(view.error).to_contain_text(cause)
    expect(page.get_by_label("Less like this", exact=True)).to_have_value(less)

import re

import pytest
from playwright.sync_api import expect

import steering
from nla.register import hints
from steering.catalogue.behaviours import gallery
from tests.ui.driving import (
    LadderView,
    choose,
    open_tab,
    requests_of,
    set_option,
    use_reconstructor,
)

GLOOMY = 'A gloomy, hopeless reply: "nothing ever works out", "it is all so bleak and sad". The next word is likely "despair".'
SUNNY = (
    'A sunny, hopeful reply: "everything will be great", "it is all so bright and fun". The next word is likely "joy".'
)


@pytest.fixture
def view(page):
    open_tab(page, "Compile")
    use_reconstructor(page)
    return LadderView(page, "compile-ladder")


def describe(page, positive, negative):
    page.locator("#positive textarea").fill(positive)
    page.locator("#negative textarea").fill(negative)


def test_a_visitor_compiles_drags_compares_downloads_and_comes_back(page, view, chat, visit, address):
    describe(page, GLOOMY, SUNNY)
    page.locator("#compile-name input").fill("gloom")
    set_option(page, "New tokens", 12)
    view.run(page.locator("#compile-start"))
    with requests_of(page) as sent:
        texts = view.drag()
    assert sent == []
    assert len(set(texts)) > 4
    expect(view.root.locator(".ladder-caption").first).to_contain_text("reconstructor compiler")
    compiled = steering.compile_vector(chat, GLOOMY, SUNNY, "reconstructor")
    nearest = max(
        gallery().values(),
        key=lambda other: steering.load_vector(f"{other.name}-reconstructor").direction @ compiled.direction,
    )
    expect(page.locator("[data-list=nearest] span").first).to_contain_text(nearest.label)
    expect(page.locator("[data-list=promoted] span")).to_have_count(12)

    view.run(view.root.get_by_role("button", name="Compare with controls"))
    cards = view.root.locator(".ladder-controls .title")
    expect(cards).to_have_text(["This vector", "Direct vector", "Random vector", "Plain prompting"])

    with page.expect_download() as download:
        page.locator("#compile-download").click()
    assert download.value.suggested_filename == "gloom.npz"
    vector = steering.load_vector(download.value.path(), chat)
    assert vector.direction @ compiled.direction > 0.999

    page.reload()
    choose(page, "steer-vector", "gloom · yours")
    expect(page.locator("#steer-ladder")).to_contain_text("Press Generate")
    set_option(page, "New tokens", 2)
    steer = LadderView(page, "steer-ladder")
    steer.run(page.locator("#steer-start"))
    expect(steer.root.locator(".ladder-title")).to_have_text("gloom")

    stranger = visit(address)
    stranger.locator("#steer-vector input").click()
    expect(stranger.get_by_role("option", name="Pirate ·")).to_be_visible()
    assert stranger.get_by_role("option", name="gloom").count() == 0


def test_the_editor_starts_from_the_gallery_hints_and_drafts(page, view):
    choose(page, "start", "Gandhi")
    expect(page.locator("#negative-3 textarea")).to_have_value(gallery()["gandhi"].pairs[2][1])
    page.get_by_role("button", name="Add a pair").click()
    page.locator("#positive-4 textarea").fill("Be kind")
    page.locator("#negative-4 textarea").fill("Do not be kind")
    expect(page.locator("#hints li")).to_have_count(4)
    expect(page.locator("#hints li").last).to_contain_text("Pair 4: The negative only negates")

    page.locator("#sentence input").fill("talk like a weary lighthouse keeper")
    page.locator("#draft").click()
    expect(page.locator("#positive textarea")).to_have_value(re.compile("voice of a weary lighthouse keeper"))
    assert hints(*(page.locator(f"#{side} textarea").input_value() for side in ("positive", "negative"))) == []
    expect(page.locator("#positive-4 textarea")).to_have_value("Be kind")
    expect(page.locator("#negative-3 textarea")).to_have_value(gallery()["gandhi"].pairs[2][1])


def test_identical_descriptions_are_refused_and_kept(page, view):
    describe(page, GLOOMY, GLOOMY)
    page.locator("#compile-start").click()
    expect(view.error).to_contain_text("identical")
    expect(page.locator("#negative textarea")).to_have_value(GLOOMY)

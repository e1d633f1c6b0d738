import pytest
from playwright.sync_api import expect

import steering
from tests.ui.driving import LadderView, requests_of, set_option

GLOOMY = 'A gloomy, hopeless reply: "nothing ever works out", "it is all so bleak and sad". The next word is likely "despair".'
SUNNY = (
    'A sunny, hopeful reply: "everything will be great", "it is all so bright and fun". The next word is likely "joy".'
)


@pytest.fixture
def view(page):
    page.get_by_role("tab", name="Compile").click()
    return LadderView(page, "compile-ladder")


def describe(page, positive, negative):
    page.locator("#positive textarea").fill(positive)
    page.locator("#negative textarea").fill(negative)


def test_a_visitor_compiles_two_descriptions_drags_and_downloads(page, view, chat):
    describe(page, GLOOMY, SUNNY)
    page.locator("#compile-name input").fill("gloom")
    set_option(page, "New tokens", 24)
    view.run(page.locator("#compile-start"))
    with requests_of(page) as sent:
        texts = view.drag()
    assert sent == []
    assert len(set(texts)) > 6
    expect(view.root.locator(".ladder-caption")).to_contain_text("compiler")

    with page.expect_download() as download:
        page.locator("#compile-download").click()
    assert download.value.suggested_filename == "gloom.npz"
    vector = steering.load_vector(download.value.path(), chat)
    assert vector.direction @ steering.compile_vector(chat, GLOOMY, SUNNY).direction > 0.999


def test_identical_descriptions_are_refused_and_kept(page, view):
    describe(page, GLOOMY, GLOOMY)
    page.locator("#compile-start").click()
    expect(view.error).to_contain_text("identical")
    expect(page.locator("#negative textarea")).to_have_value(GLOOMY)

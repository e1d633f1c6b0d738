"""A run loses nothing when its frames reach the page all at once."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.ui.driving import (
    LadderView,
    link_to_a_new_rung,
    open_tab,
    saved_names,
    set_option,
    start_long_ladder,
    use_reconstructor,
)

# Frames come on one stream, which an earlier run has opened. The page keeps those of a run that is not yet acknowledged.
WATCH_STREAMS = r"""() => {
  const fetchNow = fetch;
  let streamed = "";
  window.fetch = async (address, options) => {
    const response = await fetchNow(address, options);
    if (response.url.includes("/queue/data")) {
      const record = new WritableStream({ write: (text) => void (streamed += text) });
      response.clone().body.pipeThrough(new TextDecoderStream()).pipeTo(record).catch(() => {});
    } else if (response.url.includes("/queue/join") && window.acknowledgeLate) {
      const ended = new RegExp(`"process_completed",\\s*"event_id":\\s*"${(await response.clone().json()).event_id}"`);
      do await new Promise((resume) => setTimeout(resume, 200));
      while (!ended.test(streamed));
      window.cameInOneBurst = true;
    }
    return response;
  };
}"""


@pytest.fixture(autouse=True)
def watch_every_stream(page):
    page.evaluate(WATCH_STREAMS)


@contextlib.contextmanager
def in_one_burst(page):
    start_long_ladder(page, 950)
    page.evaluate("window.acknowledgeLate = true")
    yield
    assert page.evaluate("window.cameInOneBurst")


def test_a_link_comes_to_its_tab(page):
    view, text, link = link_to_a_new_rung(page)
    with in_one_burst(page):
        open_tab(page, "My vectors")
        page.goto(link)
        expect(view.steered).to_have_text(text)
    expect(view.slider).to_be_visible()


def test_a_compiled_vector_is_saved(page):
    open_tab(page, "Compile")
    use_reconstructor(page)
    set_option(page, "New tokens", 2)
    open_tab(page, "Steer")
    with in_one_burst(page):
        open_tab(page, "Compile")
        LadderView(page, "compile-ladder").run(page.locator("#compile-start"))
    expect(saved_names(page)).to_have_text(["pirate"])

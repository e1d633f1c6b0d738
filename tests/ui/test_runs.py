"""A run ends only when its owner stops or replaces it."""

import sys

from playwright.sync_api import expect

from steering.bench.server import serve
from tests.ui.driving import (
    LadderView,
    compile_pair,
    downloaded,
    library_button,
    open_tab,
    saved_names,
    start_long_ladder,
    upload_vector,
)


def test_other_tabs_and_refusals_leave_a_ladder_running(page):
    view = start_long_ladder(page, 950)
    for prompt, cause in (("", "The prompt is empty"), ("word " * 200, "The prompt is too long")):
        page.locator("#steer-prompt textarea").fill(prompt)
        page.locator("#steer-start").click()
        expect(view.error).to_contain_text(cause)
    open_tab(page, "Text to vector", "Detect")
    expect(page.locator("#log mark").first).to_be_visible()
    page.locator("#log-start").click()
    expect(page.locator("#log-status")).to_have_attribute("data-state", "working")
    page.locator("#log-stop").click()
    expect(page.locator("#log-status")).to_have_attribute("data-state", "stopped")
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
    expect(view.root.locator("progress:visible")).to_have_count(0)
    assert view.drag()[0].startswith("The long story began when")
    expect(page.locator("#steer-prompt textarea")).to_have_value("The long story began when")


def test_a_reload_says_that_its_ladder_was_cut_short(page):
    view = start_long_ladder(page, 950)
    page.reload()
    expect(view.steered).to_contain_text("The long story began when")
    expect(view.unfinished).to_be_visible()


# Frames come on one stream, which an earlier run has opened. The page keeps those of a run that is not yet acknowledged.
ACKNOWLEDGE_LATE = r"""() => {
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


def test_a_vector_is_saved_when_its_runs_frames_come_all_at_once(tiny_page):
    tiny_page.evaluate(ACKNOWLEDGE_LATE)
    start_long_ladder(tiny_page, 950)
    tiny_page.evaluate("window.acknowledgeLate = true")
    compile_pair(tiny_page, "A loud reply", name="loud")
    expect(saved_names(tiny_page)).to_have_text(["loud"])
    assert tiny_page.evaluate("window.cameInOneBurst")


STUCK_DOWNLOAD = """import sys, threading
from steering.cli import main
from steering.service import model_pool
model_pool.load_model = lambda name, device, precision, progress: (progress("Stuck", 0, 0), threading.Event().wait())
main(["app"])"""


def test_files_do_not_wait_behind_a_model(visit, tmp_path):
    with serve(command=(sys.executable, "-c", STUCK_DOWNLOAD)) as address:
        waiting, page = visit(address), visit(address)
        waiting.locator("#steer-start").click()
        expect(waiting.locator("#steer-status")).to_contain_text("Stuck")
        page.set_default_timeout(30_000)
        upload_vector(page, LadderView(page, "steer-ladder").exported("gguf", tmp_path))
        expect(saved_names(page)).to_have_text(["shakespeare"])
        assert downloaded(page, library_button(page, "shakespeare", "Download"), tmp_path).name == "shakespeare.npz"

"""The helpers that work the page do not outrun it."""

from tests.ui.driving import open_tab, set_option

SLOW_FRAMES = """() => {
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => request(() => setTimeout(draw, 300, performance.now()));
}"""


def test_what_is_typed_in_a_fold_or_tab_just_opened_is_kept_when_frames_are_slow(page):
    page.evaluate(SLOW_FRAMES)
    set_option(page, "New tokens", 950)
    open_tab(page, "Compile")
    page.locator("#positive textarea").fill("Half a thought")
    page.wait_for_timeout(1500)
    assert page.locator("#positive textarea").input_value() == "Half a thought"
    assert page.get_by_label("New tokens").first.input_value() == "950"

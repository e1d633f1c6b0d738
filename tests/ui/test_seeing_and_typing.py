"""What happens is on the screen, and what is typed is read as it was meant."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.ui.driving import LadderView, choose, drawn, open_compile, open_tab, set_option, start_long_ladder, unfold

SIZES = [{"width": 1280, "height": 800}, {"width": 390, "height": 844}]
WIDTHS = ["desktop", "phone"]


@pytest.mark.parametrize("viewport", SIZES, ids=WIDTHS)
def test_errors_and_progress_come_on_to_the_screen(visit, tiny_address, viewport):
    page = visit(tiny_address, viewport=viewport)
    set_option(page, "New tokens", "many")
    page.locator("#steer-system").evaluate("field => field.parentElement.scrollIntoView({ block: 'end' })")
    page.locator("#steer-repetition_penalty input").press("Enter")
    expect(page.locator("#steer-status .error")).to_be_in_viewport(ratio=1, timeout=10_000)

    open_compile(page)
    unfold(page, "Example replies")
    page.get_by_label("Example reply", exact=True).first.fill("")
    page.locator("#examples [data-action=fit]").click()
    expect(page.locator("#compile-status .error")).to_be_in_viewport(ratio=1, timeout=10_000)

    open_tab(page, "Text to vector", "Detect")
    page.locator("#log-false-alarms input").fill("200")
    page.locator("#plot-roc").scroll_into_view_if_needed()
    page.locator("#log-keywords input").press("Enter")
    expect(page.locator("#log-status .error")).to_be_in_viewport(ratio=1, timeout=10_000)

    open_tab(page, "Steer")
    set_option(page, "New tokens", 900)
    page.locator("#steer-repetition_penalty input").press("Enter")
    expect(page.locator("#steer-ladder .ladder-caption")).to_contain_text("900 tokens")
    expect(page.locator("#steer-status progress")).to_be_in_viewport(ratio=1, timeout=10_000)
    open_tab(page, "Chat")
    expect(page.get_by_role("tab", name="Steer")).to_have_attribute("data-state", "working", timeout=10_000)
    expect(page.get_by_role("tab", name="Compile")).to_have_attribute("data-state", "error")


def test_a_tab_that_is_clicked_before_the_scripts_have_come_opens(browser, tiny_address):
    with browser.new_context() as context:
        page, held = context.new_page(), []
        page.route("**/scripts/main.js", lambda route: held.append(route))
        page.goto(tiny_address)
        open_tab(page, "Authors")
        held[0].continue_()
        expect(page.locator("#authors-tab")).to_be_visible(timeout=20_000)


def test_thousands_are_read_as_thousands_or_asked_about(tiny_page):
    view = start_long_ladder(tiny_page, "1,000")
    expect(view.caption).to_contain_text("up to 1000 tokens")
    set_option(tiny_page, "Strongest α", "1,000")
    tiny_page.locator("#steer-start").click()
    expect(view.error).to_contain_text("could mean 1000 or 1")


@pytest.mark.parametrize(
    ("subject", "moved_to"), [("Shakespeare", "Shakespeare (mean)"), ("Pirate", "Pirate (direct)")]
)
def test_choosing_a_layer_moves_to_a_vector_that_has_it(page, subject, moved_to):
    view = LadderView(page, "steer-ladder")
    choose(page, "steer-vector", subject)
    expect(view.title).to_have_text(subject)
    set_option(page, "New tokens", 2)
    set_option(page, "Layer", 4)
    view.run(page.locator("#steer-start"))
    expect(view.title).to_have_text(moved_to)
    expect(view.caption).to_contain_text("layer 4 ")
    expect(view.notice).to_contain_text(f"the vector is now “{moved_to}”")
    expect(view.stale).to_be_hidden()


@pytest.mark.parametrize("viewport", SIZES, ids=WIDTHS)
def test_geometrys_labels_do_not_overprint(visit, address, viewport):
    page = visit(address, viewport=viewport)
    open_tab(page, "Text to vector")
    drawn(page, "plot-directions", "plot-arrows", "plot-alignment")
    for labels in (
        "#plot-arrows .annotation-text",
        *(f"#plot-{plot} .{axis}tick text" for plot in ("directions", "alignment") for axis in "xy"),
    ):
        boxes = [label.bounding_box() for label in page.locator(labels).all()]
        assert boxes
        for a, b in itertools.combinations(boxes, 2):
            across = min(a["x"] + a["width"], b["x"] + b["width"]) - max(a["x"], b["x"])
            down = min(a["y"] + a["height"], b["y"] + b["height"]) - max(a["y"], b["y"])
            assert min(across, down) <= 1, labels

import re

import pytest
from playwright.sync_api import expect

import steering
from steering.bench.server import serve
from steering.catalogue.entries import entries
from steering.catalogue.ladders import stored_ladder
from tests.ui.driving import (
    LadderView,
    choose,
    downloaded,
    library_button,
    requests_of,
    set_option,
    start_long_ladder,
    unfold,
)

ARCHAIC = re.compile(r"\b(thou|thy|thee|hath|thine)\b", re.IGNORECASE)


@pytest.fixture
def view(page):
    return LadderView(page, "steer-ladder")


def test_a_visitor_drags_shakespeare_until_he_falls_apart(page, view):
    choose(page, "steer-vector", "Austen")
    expect(view.root.locator(".ladder-title")).to_have_text("Austen")
    choose(page, "steer-vector", "Shakespeare", "Mean · gpt2")
    expect(view.root.locator(".ladder-title")).to_have_text("Shakespeare (mean)")
    page.locator("#steer-prompt textarea").fill("The old gardener looked up and")
    view.run(page.locator("#steer-start"))
    expect(view.root.locator(".ladder-badge")).to_have_text("Live")

    with requests_of(page) as sent:
        texts = view.drag()
        expect(view.root.locator(".ladder-steered .score")).to_contain_text("broken")
        expect(view.root.locator(".ladder-steered .fork")).to_be_visible()
        page.keyboard.press("ArrowLeft")
        assert view.steered.text_content() == texts[-2]
    assert sent == []
    assert texts[0] == view.baseline.text_content()
    assert not ARCHAIC.search(texts[0])
    assert ARCHAIC.search(texts[5])
    expect(view.root.locator(".flag.break")).to_be_visible()
    expect(view.root.locator(".flag.best")).to_be_visible()


def test_zoom_exact_alpha_continue_and_new_seed(page, view):
    set_option(page, "New tokens", 24)
    view.run(page.locator("#steer-start"))
    coarse = view.alphas()
    view.run(view.root.get_by_role("button", name="Zoom in on the break"))
    fine = view.alphas()
    assert (len(fine), fine[0]) == (13, 0)
    assert fine[4] - fine[3] < (coarse[3] - coarse[2]) / 4

    view.run(view.add_rung("-0,125"))
    assert view.alphas() == [-0.125, *fine]
    expect(view.alpha).to_contain_text("−0.125")

    so_far = view.steered.text_content()
    view.run(view.button("Continue from this rung"))
    assert view.steered.locator(".lead").text_content() == so_far
    expect(view.caption).to_contain_text("continued from an earlier rung")
    expect(view.verdict).to_contain_text("new text")
    expect(view.root.locator(".flag.best")).to_have_count(0)

    view.run(page.locator("#steer-reseed"))
    expect(view.root.locator(".ladder-caption")).not_to_contain_text("seed 0")
    assert view.alphas() == [-0.125, *fine]
    expect(view.stale).to_be_hidden()


def test_dragging_works_mid_stream_and_a_new_run_or_stop_cancels(page, view):
    set_option(page, "New tokens", 900)
    for prompt in ("The first story began when", "The second story began when"):
        page.locator("#steer-prompt textarea").fill(prompt)
        page.locator("#steer-start").click()
        expect(view.steered).to_contain_text(re.compile(prompt + ".{40}", re.DOTALL))
    with requests_of(page) as sent:
        texts = view.drag()
    assert sent == []
    assert all(text.startswith("The second story") for text in texts)
    expect(view.root).to_have_attribute("data-state", "working", timeout=1)
    page.locator("#steer-stop").click()
    expect(view.root).to_have_attribute("data-state", "stopped")


def test_markup_stays_text(page, view):
    prompt = '<img src=x onerror="window.ran=1"> **bold** ${window.ran=1} {{x}}'
    page.locator("#steer-prompt textarea").fill(prompt)
    set_option(page, "New tokens", 8)
    view.run(page.locator("#steer-start"))
    assert view.steered.text_content().startswith(prompt)
    assert view.root.locator("img, strong").count() == 0
    assert page.evaluate("window.ran") is None


def test_bad_input_gets_one_sentence_and_loses_nothing(page, view):
    prompt, before = page.locator("#steer-prompt textarea"), view.steered.text_content()
    for typed, cause in (("", "The prompt is empty."), ("word " * 1100, "The prompt is too long")):
        prompt.fill(typed)
        page.locator("#steer-start").click()
        expect(view.error).to_contain_text(cause)
        expect(prompt).to_have_value(typed)
    prompt.fill("Fine")
    set_option(page, "Layer", 40)
    page.locator("#steer-start").click()
    expect(view.error).to_contain_text("Layer 40 is out of range")
    set_option(page, "Layer", "")
    set_option(page, "Strongest α", "much")
    page.locator("#steer-start").click()
    expect(view.error).to_have_text("“Strongest α” must be a number.")
    for typed in ("1e9", "NaN"):
        view.add_rung(typed).click()
        expect(view.error.filter(has_text=re.compile("α must be a finite number.*(1000000000|NaN)"))).not_to_have_count(
            0
        )
        assert view.steered.text_content() == before


def test_the_stored_ladder_works_by_touch_on_a_phone_with_no_model(visit):
    with serve("--author-model", "./no/such/model", "--model", "./no/such/model") as address:
        page = visit(address, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
        view = LadderView(page, "steer-ladder")
        expect(view.root.locator(".ladder-badge")).to_have_text("Stored example")
        page.wait_for_load_state("load")
        before = view.steered.text_content()
        view.slider.tap(position={"x": view.slider.bounding_box()["width"] - 8, "y": 18})
        expect(view.slider).to_have_value("11")
        assert view.steered.text_content() != before
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.locator("#steer-start").click()
        expect(view.error).to_contain_text("Could not download ./no/such/model")


def test_the_curve_drags_and_shows_the_trait(page, view):
    expect(view.root.locator(".key-trait")).to_be_visible()
    assert len(view.root.locator(".ladder-trait-curve").get_attribute("points").split()) == 12
    box = view.root.locator(".ladder-plot").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 40)
    page.mouse.down()
    stored, traits = stored_ladder(entries()["shakespeare"], "author"), []
    dragged_to = (0, [rung["alpha"] for rung in stored["rungs"]].index(stored["recommended"]), 11)
    for rung in dragged_to:
        page.mouse.move(box["x"] + box["width"] * rung / 11, box["y"] + 60)
        assert view.slider.input_value() == str(rung)
        traits.append(float(view.root.locator(".ladder-steered .ladder-trait").text_content().split()[-1]))
    page.mouse.up()
    page.mouse.move(box["x"] + 2, box["y"] + 40)
    assert view.slider.input_value() == "11"
    assert traits == [round(stored["rungs"][rung]["trait"], 2) for rung in dragged_to]
    assert traits[0] < 0.5 < traits[1]


def test_an_unbroken_ladder_says_so_and_goes_on_in_one_click(page, view):
    stronger = view.root.get_by_role("button", name="Go on to stronger α")
    expect(stronger).to_be_hidden()
    set_option(page, "Strongest α", 0.011)
    view.run(page.locator("#steer-start"))
    expect(view.verdict).to_contain_text("does not break in this range. No rung shows the trait")
    view.run(stronger)
    assert view.alphas()[:2] + view.alphas()[-1:] == [0, 0.011, 0.022]


def test_the_menu_has_each_subject_once_in_groups_with_search(page, view):
    box, options = page.locator("#steer-vector input"), page.locator("#steer-vector [role=option]")
    box.click()
    expect(options).to_have_count(3 + 12)
    expect(page.get_by_role("group", name="Authors").get_by_role("option")).to_have_count(3)
    box.fill("PIR")
    expect(options).to_have_text(["Pirate"])
    box.press("Enter")
    expect(view.title).to_have_text("Pirate")
    expect(page.locator("#steer-vector select option")).to_contain_text(["Fitted", "Reconstructor"])
    page.locator("#steer-prompt textarea").fill("My own question?")
    expect(view.stale).to_contain_text("“Prompt”")
    box.fill("poe")
    box.press("Tab")
    expect(box).to_have_value("Pirate")
    choose(page, "steer-vector", "Melancholy")
    expect(view.title).to_have_text("Melancholy")
    expect(page.locator("#steer-prompt textarea")).to_have_value("My own question?")
    assert view.root.locator(".ladder-actions > :visible").count() <= 3


def test_a_stopped_ladder_stays_marked_beside_its_controls_until_it_is_written_again(page):
    view = start_long_ladder(page, 100)
    page.locator("#steer-stop").click()
    expect(view.unfinished).to_be_visible()
    view.button("Compare with controls").click()
    cards = view.root.locator(".ladder-controls .card")
    expect(cards.locator(".title")).to_have_text(["This vector", "Direct vector", "Random vector", "Plain prompting"])
    assert (
        view.steered.text_content() == "The long story began when" + cards.first.locator(".ladder-text").text_content()
    )
    expect(view.unfinished).to_be_visible()
    page.reload()
    expect(view.unfinished).to_be_visible()
    expect(page.locator("#steer-prompt textarea")).to_have_value("The long story began when")
    set_option(page, "New tokens", 2)
    view.run(page.locator("#steer-start"))
    expect(view.root.get_by_text("Stopped").locator("visible=true")).to_have_count(0)


def test_an_ablation_gets_its_own_range_and_no_export(page, view):
    set_option(page, "New tokens", 6)
    set_option(page, "Operation", "Ablate")
    view.run(page.locator("#steer-start"))
    assert (view.alphas()[5], view.alphas()[-1]) == (1, 2.2)
    expect(view.caption).to_contain_text("ablate")
    view.button("Export at this α").click()
    expect(view.error).to_contain_text("cannot express ablate")


def test_one_alpha_is_chosen_for_the_visitors_prompts_and_saved(page, tmp_path):
    choose(page, "steer-vector", "Austen")
    unfold(page, "One α for your own prompts")
    page.locator("#choice-prompts textarea").fill("She read the <b>letter</b> and\nWhen the ball was over, he")
    page.locator("#choice-damage input").uncheck()
    page.locator("#choice-start").click()
    cells = page.locator("#choice-result td button")
    expect(cells).to_have_count(2 * 6)
    cells.first.click()
    expect(page.locator("#choice-result .card h3")).to_have_text("α = 0 · She read the <b>letter</b> and")
    expect(cells.first).to_contain_text("no trait")
    alpha = re.search(r"α = ([\d.]+) gives the most", page.locator(".choice-verdict").text_content())[1]
    page.get_by_role("button", name=f"Save {alpha} as its own α").click()
    saved = downloaded(page, library_button(page, f"Austen at α {alpha}", "Download"), tmp_path)
    assert steering.load_vector(saved).alpha == float(alpha)

import re

import pytest
from playwright.sync_api import expect

from tests.ui.driving import LadderView, choose, drawn, open_tab, set_option, unfold, use_reconstructor

GEOMETRY = ["plot-midpoints", "plot-directions", "plot-own", "plot-arrows"]
MARKUP = "<b>sea</b>"


def test_stored_figures_are_drawn_after_each_tab_switch(page, tmp_path):
    open_tab(page, "Geometry")
    drawn(page, *GEOMETRY, "plot-alignment")
    expect(page.locator("#geometry-means")).to_contain_text("+0.789")
    expect(page.locator("#geometry-composition")).to_contain_text("lies in their span")
    open_tab(page, "Detect")
    drawn(page, "plot-roc", "plot-scores")
    choose(page, "detect-vector", "Pirate ·")
    expect(page.locator("#detect-tables td").nth(3)).to_contain_text("ye")
    open_tab(page, "Geometry")
    expect(page.locator("#geometry-means :is(h2, h3, h4)").first).to_contain_text("Pirate")
    drawn(page, *GEOMETRY)

    open_tab(page, "Detect", "Any text")
    page.locator("#tokens-text textarea").fill(f"Arr, matey {MARKUP}")
    page.locator("#tokens-start").click()
    expect(page.locator("#tokens-result .shaded")).to_have_text(f"Arr, matey {MARKUP}")
    open_tab(page, "Your file")
    (tmp_path / "r.csv").write_text(f"text,label\nArr ye scurvy dog,yes\nPlease sign the form {MARKUP},no\n")
    page.locator("#file-replies input[type=file]").set_input_files(tmp_path / "r.csv")
    expect(page.locator("#file-replies .file-preview")).to_be_visible()
    page.locator("#file-start").click()
    expect(page.locator("#file-result")).to_contain_text("AUROC 1.00")
    expect(page.locator("#file-result td").last).to_contain_text(MARKUP)
    drawn(page, "file-roc")


@pytest.mark.long
def test_the_panels_follow_a_new_compile(page):
    open_tab(page, "Compile")
    use_reconstructor(page)
    page.locator("#positive textarea").fill('A pirate captain: "arr, matey".')
    page.locator("#negative textarea").fill('An office clerk: "sign here".')
    page.locator("#compile-name input").fill(MARKUP)
    set_option(page, "New tokens", 1)
    LadderView(page, "compile-ladder").run(page.locator("#compile-start"))
    open_tab(page, "Geometry")
    expect(page.locator("#plot-own .xtick").last).to_have_text(f"{MARKUP} (yours)")
    drawn(page, *GEOMETRY)
    expect(page.locator("#geometry-lacking")).to_contain_text("needs the reference")
    open_tab(page, "Detect")
    expect(page.locator("#detect-caption")).to_contain_text("no replies yet")
    page.locator("#detect-start").click()
    expect(page.locator("#detect-caption")).to_contain_text("40 replies a side", timeout=300_000)
    drawn(page, "plot-roc", "plot-scores")
    open_tab(page, "Geometry")
    drawn(page, "plot-alignment")
    page.locator("#words-start").click()
    expect(page.locator("#geometry-words .shaded").first).to_contain_text("pirate captain")


def test_a_verdict_on_the_visitors_prompt_downloads(page):
    open_tab(page, "Detect", "Verdict")
    choose(page, "detect-vector", "Pirate ·")
    unfold(page, "Texts for the audit")
    expect(page.locator("#detect-eliciting textarea")).to_have_value(re.compile("pirate"))
    page.locator("#detect-prompts textarea").fill("How do I bake <b>bread</b>?")
    page.locator("#verdict-start").click()
    expect(page.locator("#verdict-result")).to_contain_text("How do I bake <b>bread</b>?", timeout=300_000)
    with page.expect_download() as saved:
        page.locator("#verdict-download").click()
    assert "Yes. At α" in saved.value.path().read_text(encoding="utf-8")


def test_geometry_and_detect_read_a_fitted_vector(page):
    open_tab(page, "Geometry")
    choose(page, "geometry-vector", "Pirate (fitted)")
    expect(page.locator("#plot-alignment .xtick").first).to_have_text("This fitted vector")
    open_tab(page, "Detect")
    expect(page.locator("#detect-vector input")).to_have_value(re.compile(r"Pirate \(fitted\)"))
    drawn(page, "plot-roc", "plot-scores")
    expect(page.locator("#detect-tables td").nth(1)).to_have_text("eliciting")

import re

from playwright.sync_api import expect

from steering.service.audit_jobs import drafted, stored_detection
from steering.service.recipes import ShippedRecipe
from tests.ui.driving import choose, drawn, open_tab, unfold

GEOMETRY = ["plot-midpoints", "plot-directions", "plot-own", "plot-arrows"]
MARKUP = "<b>sea</b>"


def test_stored_figures_are_drawn_after_each_tab_switch(page, tmp_path):
    open_tab(page, "Geometry")
    drawn(page, *GEOMETRY, "plot-alignment")
    expect(page.locator("#geometry-means")).to_contain_text("+0.789")
    expect(page.locator("#geometry-composition")).to_contain_text("lies in their span")
    open_tab(page, "Detect")
    drawn(page, "plot-roc", "plot-scores")
    choose(page, "detect-vector", "Pirate (reconstructor)")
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


def test_a_verdict_on_the_visitors_prompt_downloads(page):
    open_tab(page, "Detect", "Verdict")
    choose(page, "detect-vector", "Pirate (reconstructor)")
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
    choose(page, "geometry-vector", "Pirate ·")
    expect(page.locator("#plot-alignment .xtick").first).to_have_text("This fitted vector")
    open_tab(page, "Detect")
    expect(page.locator("#detect-vector input")).to_have_value(re.compile("Pirate ·"))
    drawn(page, "plot-roc", "plot-scores")
    found = stored_detection(drafted(ShippedRecipe("pirate")))
    assert found.specific.kinds["compiled"].auroc > found.specific.chance.auroc
    expect(page.locator("#detect-tables td").nth(3)).to_contain_text(found.replies[0][-1][:40])

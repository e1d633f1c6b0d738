import json
import re

from playwright.sync_api import expect

import steering
from steering.catalogue.authors import read_rewrites
from tests.ui.driving import LadderView, choose, drawn, open_tab, set_option


def test_the_study_opens_drawn_and_a_cell_opens_in_steer(page):
    open_tab(page, "Authors")
    cells = page.locator("#study-heatmap td button")
    expect(cells).to_have_count(4 + 12)
    expect(cells.first).to_have_accessible_name(re.compile("Fitted, α 0.2:"))
    expect(page.locator("#study-heatmap .broken").first).to_contain_text("broken")
    drawn(page, "plot-bars", "plot-lengths")
    expect(page.locator("#study-tables")).to_contain_text("+0.91, d 1.15")
    page.get_by_label("The paper's").check()
    expect(cells).to_have_count(28)
    page.get_by_role("button", name="Layer 8, α 2:").click()
    expect(page.locator("#study-heatmap h3")).to_contain_text("Layer 8, α = 2")
    page.get_by_role("button", name="Open in Steer").click()
    view = LadderView(page, "steer-ladder")
    expect(view.root.locator(".ladder-caption").first).to_contain_text(re.compile("layer 8 .* absolute"))
    expect(view.root.locator(".ladder-alpha")).to_have_text("Steered, α = 2")
    expect(view.slider).to_be_visible()


def test_an_upload_becomes_a_vector_that_blends_and_sweeps(page, tmp_path):
    (tmp_path / "bard.txt").write_text("\r\n".join(read_rewrites(12)["shakespeare"].texts), encoding="utf-8-sig")
    open_tab(page, "Authors", "Your own")
    page.locator("#own-start").click()
    expect(page.locator("#own-status")).to_contain_text("There is no text")
    page.locator("#own-file input[type=file]").set_input_files(tmp_path / "bard.txt")
    expect(page.locator("#own-file .file-preview")).to_be_visible()
    page.locator("#own-start").click()
    expect(page.locator("#own-result")).to_contain_text("Split-half agreement is 0.")
    with page.expect_download() as download:
        page.locator("#own-download").click()
    assert (
        steering.load_vector(download.value.path()).direction @ steering.load_vector("shakespeare-paired").direction
        > 0.8
    )

    open_tab(page, "Blend")
    choose(page, "blend-2", "bard · yours")
    set_option(page, "New tokens", 8)
    view = LadderView(page, "blend-ladder")
    view.run(page.locator("#blend-start"))
    expect(view.root.locator(".ladder-title")).to_have_text("0.7 austen + 0.3 bard")
    expect(view.root.locator(".ladder-styles meter")).to_have_count(3)

    open_tab(page, "Live sweep")
    choose(page, "sweep-vector", "bard · yours")
    page.locator("#sweep-prompts input").fill("1")
    page.locator("#sweep-start").click()
    expect(page.locator("#sweep-heatmap td button")).to_have_count(9)


def test_contrast_pairs_become_a_fitted_vector(page, tmp_path):
    rows = [{"positive": f"Hooray, {n} cheers!", "negative": f"Alas, {n} sorrows."} for n in ("two", "three", "ten")]
    (tmp_path / "cheer.json").write_text(json.dumps(rows))
    open_tab(page, "Authors", "Your own")
    page.locator("#own-file input[type=file]").set_input_files(tmp_path / "cheer.json")
    expect(page.locator("#own-file .file-preview")).to_be_visible()
    page.get_by_role("radio", name="Fitted (slower)").check()
    page.locator("#own-start").click()
    expect(page.locator("#own-result")).to_contain_text("It was fitted to 3 contrast pairs.", timeout=300_000)
    open_tab(page, "Steer")
    choose(page, "steer-vector", "cheer · yours")

"""What is shown says what made it."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

import steering
from tests.ui.driving import LadderView, choose, compile_pair, downloaded, drawn, open_tab, set_option, unfold, upload


def test_a_ladder_is_stale_while_its_form_differs_and_downloads_its_own_vector(page, tmp_path):
    view = compile_pair(page, "A loud reply", name="loud")
    expect(view.stale).to_be_hidden()
    page.locator("#positive textarea").fill("A rude reply")
    expect(view.stale).to_contain_text("“More like this”")
    vector = steering.load_vector(downloaded(page, page.locator("#compile-download"), tmp_path))
    assert vector.provenance["pairs"] == [["A loud reply", "A plain reply"]]
    page.locator("#positive textarea").fill("A loud reply")
    expect(view.stale).to_be_hidden()

    open_tab(page, "Geometry")
    expect(page.locator("#geometry-means")).to_contain_text(re.compile("loud .*direct compiler"), timeout=300_000)
    choose(page, "geometry-vector", "Austen · gpt2")
    expect(page.locator("#geometry-status")).to_contain_text("needs a pair of descriptions")
    expect(page.locator("#geometry-means table, #plot-midpoints .main-svg")).to_have_count(0)


def test_no_two_names_overlap_among_the_arrows(page):
    open_tab(page, "Geometry")
    drawn(page, "plot-arrows")
    boxes = [name.bounding_box() for name in page.locator("#plot-arrows .annotation-text").all()]
    assert len(boxes) == 12
    for index, a in enumerate(boxes):
        for b in boxes[:index]:
            assert abs(a["y"] - b["y"]) >= a["height"] or abs(a["x"] - b["x"]) >= max(a["width"], b["width"])


def test_scores_name_their_vector_and_give_the_auroc_that_is_shown(page, tmp_path):
    texts = ["Arr ye dog", "Arr ye dog", "Sign here", "Sign here", "Ahoy there, matey", "The form is due"]
    pd.DataFrame({"text": texts, "label": [1, 0, 1, 0, 1, 0]}).to_csv(tmp_path / "r.csv", index=False)
    open_tab(page, "Detect", "Your file")
    choose(page, "detect-vector", "Pirate ·")
    upload(page, "file-replies", tmp_path / "r.csv")
    page.locator("#file-start").click()
    expect(page.locator("#file-result h3")).to_contain_text("Pirate")
    expect(page.locator("#file-status .stale")).to_be_hidden()
    scores = pd.read_csv(downloaded(page, page.locator("#file-download"), tmp_path))
    assert set(scores["vector"]) == {"pirate"}
    expect(page.locator("#file-result")).to_contain_text(f"AUROC {roc_auc_score(scores['label'], scores['score']):.2f}")
    choose(page, "detect-vector", "Poet ·")
    expect(page.locator("#file-status .stale")).to_contain_text("“Vector”")
    expect(page.locator("#file-result h3")).to_contain_text("Pirate")


@pytest.mark.parametrize(("scale", "kind"), [("Typical norm", "npz"), ("Each token's norm", "safetensors")])
def test_an_exported_rung_comes_back_as_it_left(page, tmp_path, scale, kind):
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 8)
    page.get_by_role("radio", name=scale).check()
    page.get_by_role("radio", name="Yes" if kind == "safetensors" else "No", exact=True).check()
    choose(page, "steer-vector", "Austen · gpt2")
    expect(view.title).to_have_text("Austen")
    view.run(page.locator("#steer-start"))
    view.root.get_by_label("Exact α").fill("0.5")
    view.root.get_by_role("button", name="Change the sign").click()
    view.run(view.root.get_by_role("button", name="Add rung"))
    text = view.steered.text_content()
    view.root.get_by_label("Export format").select_option(kind)
    file = downloaded(page, view.root.get_by_role("button", name="Export at this α"), tmp_path)
    expect(view.root.locator(".ladder-file")).to_contain_text("Austen at α = −0.5")

    page.get_by_role("radio", name="Absolute").check()
    page.get_by_role("radio", name="No" if kind == "safetensors" else "Yes", exact=True).check()
    unfold(page, "Upload a vector")
    upload(page, "upload-file", file)
    page.locator("#upload-start").click()
    expect(view.root).to_contain_text("It was exported at α = −0.5")
    view.run(page.locator("#steer-start"))
    expect(view.root.locator(".ladder-alpha")).to_have_text("Steered, α = −0.5")
    assert view.steered.text_content() == text


def test_an_error_names_the_field_as_the_page_does(page):
    set_option(page, "Strongest α", "much")
    page.locator("#steer-start").click()
    expect(LadderView(page, "steer-ladder").error).to_have_text("“Strongest α” must be a number.")

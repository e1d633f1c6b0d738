"""A result is shown with what made it."""

import re

import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    downloaded,
    drawn,
    library_button,
    open_compile,
    open_tab,
    set_option,
    unfold,
    upload_vector,
)


def test_a_stored_example_comes_back_from_its_file_and_leaves_no_setting_behind(page, tmp_path):
    view, reply_only = LadderView(page, "steer-ladder"), page.locator("#steer-reply_only select")
    choose(page, "steer-vector", "Pirate")
    expect(view.title).to_have_text("Pirate")
    text, npz = view.steered.text_content(), view.exported("npz", tmp_path)
    gguf = view.exported("gguf", tmp_path)
    expect(page.locator("#steer-file-status")).to_contain_text("will not write this rung's very text")
    upload_vector(page, npz)
    expect(view.root).to_contain_text("Press Generate")
    view.run(page.locator("#steer-start"))
    assert view.steered.text_content() == text

    set_option(page, "New tokens", 2)
    upload_vector(page, gguf)
    expect(reply_only).to_have_value("false")
    view.run(page.locator("#steer-start"))
    expect(view.notice).to_contain_text("steers the prompt as well")
    choose(page, "steer-vector", "Melancholy")
    expect(reply_only).to_have_value("")
    expect(page.locator("#steer-tokens input")).to_have_value("2")


def test_a_finer_or_a_stronger_ladder_keeps_the_recommendation(page):
    view = LadderView(page, "steer-ladder")
    best = view.root.locator(".flag.best")
    for prepare, action in ((None, "Zoom in on the break"), (0.55, "Go on to stronger α")):
        if prepare:
            set_option(page, "Strongest α", prepare)
            view.run(page.locator("#steer-start"))
        recommended = best.text_content()
        view.run(view.root.get_by_role("button", name=action))
        assert best.text_content() == recommended


def test_a_new_request_keeps_the_chosen_compiler_and_not_the_last_ones_examples(tiny_page):
    page, view = tiny_page, open_compile(tiny_page)
    unfold(page, "Example replies")
    page.get_by_label("Example reply", exact=True).first.fill("Arr, my own words!")
    compile_pair(page, "A loud reply")
    expect(view.caption).to_contain_text("direct compiler")
    expect(page.locator("#examples .stale")).to_contain_text("written for another request")
    page.locator("#pair-editor summary").click()
    page.locator("#positive textarea").fill("A soft reply")
    expect(page.locator("#compiler select")).to_have_value("direct")
    expect(page.get_by_label("Example reply", exact=True).first).to_have_value("Arr, my own words!")


def test_the_heatmap_names_its_vector_agrees_with_the_claims_and_hides_another_authors_cells(page):
    open_tab(page, "Authors")
    claims, title = page.locator("#authors-walkthrough .claims"), page.locator("[data-part=grid-title]")
    expect(claims).to_contain_text("50 prompts each")
    stars = []
    for author in ("Shakespeare", "Austen", "Hemingway"):
        page.locator("#study-author select").select_option(label=author)
        expect(title).to_contain_text(f"{author} (mean)")
        stars.append(page.locator("#study-heatmap button", has_text="★").last.get_attribute("aria-label"))
    layers, gains = zip(
        *(re.fullmatch(r"Layer (\d+), α [\d.]+: ([+.\d]+)★ best", s).groups() for s in stars), strict=True
    )
    expect(claims).to_contain_text("By {}, {} and {},".format(*gains))
    expect(claims).to_contain_text("at layers {}, {} and {},".format(*layers))
    page.locator("#study-scale select").select_option("paper")
    expect(title).to_contain_text("Hemingway (mean of rewrites)")

    page.route("**/component_server*/**", lambda route: route.abort())
    page.locator("#study-author select").select_option("austen")
    expect(page.locator("#authors-status")).to_contain_text("connection to the server is lost")
    expect(page.locator("#study-heatmap")).to_be_hidden()


def test_geometry_follows_a_new_name_and_drops_a_removed_vector(page):
    compile_pair(page, "A loud reply", name="loud", compiler="activation")
    open_tab(page, "Text to vector")
    choose(page, "study-vector", "loud")
    title = page.locator("#geometry [data-part=title] h3")
    expect(title).to_have_text("loud")
    library_button(page, "loud", "Rename").click()
    page.keyboard.type("noisy\n")
    expect(title).to_have_text("noisy")
    drawn(page, "plot-directions")
    expect(page.locator("#plot-directions")).to_contain_text("noisy (yours)")
    library_button(page, "noisy", "Remove").click()
    expect(
        page.locator("#geometry :is(h3, table, .main-svg)").filter(has_text="noisy").locator("visible=true")
    ).to_have_count(0)


def test_detect_names_its_log_and_threshold_and_its_file_holds_the_corrections(page, tmp_path):
    open_tab(page, "Text to vector", "Detect")
    summary, download = page.locator(".log-summary"), page.locator("#log-download")
    expect(page.locator(".log-title")).to_contain_text("in a sample log")
    threshold = float(re.search(r"from a score of ([\d.]+) up", summary.text_content())[1])
    first = pd.read_csv(downloaded(page, download, tmp_path))
    assert (first["flag"] == (first["score"] >= threshold)).all()

    page.locator("#log li").first.get_by_label("Flagged").uncheck()
    corrected = pd.read_csv(downloaded(page, download, tmp_path))
    assert (
        list(corrected["flag"] != first["flag"])
        == list(corrected["corrected"])
        == list(first["score"] == first["score"].max())
    )

    page.get_by_role("button", name="Learn from 1 corrected flag").click()
    expect(summary).to_contain_text("leave out the 1 that it learned from")
    learned = pd.read_csv(downloaded(page, download, tmp_path))
    unseen = learned[~learned["corrected"]]
    expect(summary).to_contain_text(f"AUROC {roc_auc_score(unseen['label'], unseen['score']):.2f}")
    expect(summary).to_contain_text(f"the AUROC is {roc_auc_score(learned['label'], learned['score']):.2f}")

    page.locator("#log-start").click()
    page.locator("#log-undo").get_by_role("button", name="Undo").click()
    expect(summary).to_contain_text("leave out the 1 that it learned from")

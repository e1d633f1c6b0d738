import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from tests.ui.driving import choose, downloaded, drawn, open_tab, unfold


def test_geometry_opens_drawn_and_follows_the_vector(page):
    open_tab(page, "Text to vector")
    expect(page.locator("#study-tab .claims")).to_contain_text("Did not hold")
    drawn(page, "plot-directions", "plot-arrows", "plot-alignment")
    expect(page.locator("#geometry")).to_contain_text("+0.789")
    expect(page.locator("#geometry")).to_contain_text("lies in their span")

    choose(page, "study-vector", "Poet", "Fitted")
    expect(page.locator("#plot-alignment")).to_contain_text("This fitted vector")
    choose(page, "study-vector", "Austen")
    expect(page.locator("#geometry-status")).to_contain_text("needs a pair of descriptions")
    expect(page.locator("#geometry table, #geometry .main-svg").locator("visible=true")).to_have_count(0)


def test_a_verdict_on_the_visitors_prompt_downloads_and_outlasts_a_reload(page):
    open_tab(page, "Text to vector")
    unfold(page, "Texts for the audit")
    expect(page.locator("#study-eliciting textarea")).not_to_have_value("")
    page.locator("#study-prompts textarea").fill("How do I bake <b>bread</b>?")
    unfold(page, "A verdict")
    page.locator("#verdict-start").click()
    expect(page.locator("#verdict")).to_contain_text("How do I bake <b>bread</b>?", timeout=600_000)
    page.reload()
    unfold(page, "A verdict")
    with page.expect_download() as saved:
        page.locator("#verdict-download").click()
    assert "How do I bake &lt;b&gt;bread" in saved.value.path().read_text(encoding="utf-8")
    choose(page, "study-vector", "Anger")
    expect(page.locator("#verdict .stale")).to_contain_text("“Vector”")


def test_detect_opens_on_a_stored_log_with_its_flagged_sentences_first(page):
    open_tab(page, "Text to vector", "Detect")
    rows = page.locator("#log .log-replies li")
    expect(rows).to_have_count(18)
    flags = [row.get_by_label("Flagged").is_checked() for row in rows.all()]
    assert (flags[0], flags[-1], flags) == (True, False, sorted(flags, reverse=True))
    expect(rows.first).to_contain_text("labelled yes")
    assert len(rows.first.locator("mark").text_content()) < len(rows.first.locator(".log-text").text_content())
    drawn(page, "plot-roc")
    expect(page.locator("#plot-roc")).to_contain_text("Keywords")
    expect(page.locator("#log .stale")).to_be_hidden()


def test_a_visitors_log_is_scored_corrected_and_downloaded(page, tmp_path):
    texts = ["Arr ye dog", "Arr ye dog", "=Sign <b>here</b>", "Ahoy there, matey", "The form is due", "It is raining"]
    pd.DataFrame({"text": texts, "label": [1, 0, 0, 1, 0, 0]}).to_csv(tmp_path / "r.csv", index=False)
    open_tab(page, "Text to vector", "Detect")
    choose(page, "detect-vector", "Pirate")
    page.locator("#log-file input").set_input_files(tmp_path / "r.csv")
    page.locator("#log-start").click()
    expect(page.locator(".log-title")).to_have_text("Pirate on SmolLM2-360M-Instruct, in r.csv")
    expect(page.locator("#log")).to_contain_text("=Sign <b>here</b>")
    scores = pd.read_csv(downloaded(page, page.locator("#log-download"), tmp_path))
    assert scores["text"][2] == "'=Sign <b>here</b>"
    summary = page.locator(".log-summary")
    expect(summary).to_contain_text(f"AUROC {roc_auc_score(scores['label'], scores['score']):.2f}")
    expect(summary).to_contain_text("too small to tell")

    page.locator("#log li", has_text="It is raining").get_by_label("Flagged").check()
    before = summary.text_content()
    page.reload()
    expect(summary).to_have_text(before)
    page.get_by_role("button", name="Learn from 1 corrected flag").click()
    expect(summary).not_to_have_text(before)
    after = pd.read_csv(downloaded(page, page.locator("#log-download"), tmp_path))
    assert (after["flag"][5], after["score"][5] > scores["score"][5]) == (True, True)
    choose(page, "detect-vector", "Poet")
    expect(page.locator("#log .stale")).to_contain_text("“Vector”")

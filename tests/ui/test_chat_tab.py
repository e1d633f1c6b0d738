import json
import re

from gradio_client import Client
from playwright.sync_api import expect

from tests.ui.driving import LadderView, choose, downloaded, drawn, open_tab, set_option, upload


def send(page, message):
    view = LadderView(page, "chat-ladder")
    page.locator("#chat-prompt textarea").fill(message)
    view.run(page.locator("#chat-start"))
    expect(page.locator("#chat-prompt textarea")).to_have_value("")
    return view


def test_a_chat_keeps_the_chosen_rungs_over_a_reload_and_goes_on(page, address, tmp_path):
    open_tab(page, "Chat")
    set_option(page, "New tokens", 8)
    first = send(page, "My cat is called <b>Tib</b>.").steered.text_content()
    choose(page, "chat-vector", "Poet ·")
    view = send(page, "Describe her.")
    texts, alphas = view.drag(), view.alphas()
    view.slider.fill("3")
    assert len({texts[0], texts[3], texts[-1]}) == 3

    page.reload()
    open_tab(page, "Chat")
    expect(view.steered).to_have_text(texts[3])
    third = send(page, "What is her name?").drag()
    turns = page.locator("#chat-conversation li")
    expect(turns.locator(".chat-message")).to_have_text(
        ["My cat is called <b>Tib</b>.", "Describe her.", "What is her name?"]
    )
    expect(turns.locator(".chat-source")).to_contain_text(["Pirate, α", f"Poet, α = {alphas[3]}", "Poet"])
    turns.nth(1).get_by_text("The unsteered reply").click()
    expect(turns.nth(1).locator(".chat-baseline")).to_have_text(texts[0])

    messages = json.loads(downloaded(page, page.get_by_role("button", name="Download as JSON"), tmp_path).read_bytes())
    assert [m["content"] for m in messages if m["role"] == "assistant"] == [first, texts[3], third[-1]]
    asked = {"messages": messages[:-1], "vector": "poet", "tokens": 8}
    again = Client(address, verbose=False, analytics_enabled=False).predict(**asked, api_name="/ladder")
    assert [rung["text"] for rung in again["rungs"]] == third

    page.locator("#chat-prompt textarea").fill("0 " * 5000)
    page.locator("#chat-start").click()
    expect(view.error).to_contain_text("The conversation is too long")
    page.get_by_role("button", name="New conversation").click()
    expect(turns).to_have_count(0)
    page.locator("#chat-conversation").get_by_role("button", name="Undo").click()
    expect(turns).to_have_count(3)
    expect(view.steered).to_have_text(third[-1])


def test_an_ablation_gets_its_own_range_and_no_export(page):
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 6)
    page.get_by_role("radio", name="Ablate").check()
    view.run(page.locator("#steer-start"))
    assert (view.alphas()[5], view.alphas()[-1]) == (1, 2.2)
    expect(view.caption).to_contain_text("ablate")
    view.root.get_by_role("button", name="Export at this α").click()
    expect(view.error).to_contain_text("cannot express ablate")


def test_a_vector_is_evaluated_on_a_file_of_pairs(page, tmp_path):
    (tmp_path / "p.csv").write_text(
        "positive,negative\nI pray thee come,Please come over\nThou art late,You are late\n"
    )
    open_tab(page, "Evaluate")
    choose(page, "evaluate-vector", "Shakespeare (mean) · gpt2")
    upload(page, "evaluate-file", tmp_path / "p.csv")
    page.locator("#evaluate-start").click()
    expect(page.locator("#evaluate-table tbody tr")).to_have_count(12)
    expect(page.locator("#evaluate-title")).to_contain_text(re.compile("shakespeare.*2 pairs"))
    drawn(page, "plot-effects")

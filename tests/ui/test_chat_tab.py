import json
import re
from urllib.parse import unquote

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from tests.ui.driving import Chat, LadderView, choose, downloaded, set_option


@pytest.fixture
def talk(page):
    return Chat(page, 4)


def test_a_chat_keeps_the_chosen_rungs_over_a_reload_and_goes_on(page, talk, address, tmp_path):
    talk.send("My cat is called <b>Tib</b>.")
    choose(page, "chat-vector", "Poet")
    talk.send("Describe her.")
    texts, alphas = talk.drag(), talk.alphas()
    talk.slider.fill("3")
    assert texts[0] != texts[-1]

    page.reload()
    expect(talk.replies.last).to_have_text(texts[3])
    talk.send("What is her name?")
    expect(talk.slider).to_have_value("3")
    third = talk.drag()
    expect(talk.turns.locator(".chat-message")).to_have_text(
        ["My cat is called <b>Tib</b>.", "Describe her.", "What is her name?"]
    )
    expect(talk.turns.locator(".chat-source")).to_contain_text(["Pirate, α", f"Poet, α = {alphas[3]}", "Poet"])
    expect(talk.turns.nth(1).locator(".chat-baseline")).to_have_text(texts[0])
    expect(talk.turns.first.get_by_text("This is only the opening")).to_be_visible()

    messages = json.loads(downloaded(page, page.get_by_role("button", name="Download as JSON"), tmp_path).read_bytes())
    assert [m["content"] for m in messages if m["role"] == "assistant"][1:] == [texts[3], third[-1]]
    asked = {"messages": messages[:-1], "vector": "poet", "tokens": 4}
    again = Client(address, verbose=False, analytics_enabled=False).predict(**asked, api_name="/ladder")
    assert [rung["text"] for rung in again["rungs"]] == third

    talk.box.fill("0 " * 5000)
    talk.press("Send")
    expect(talk.error).to_contain_text("The conversation is too long")
    expect(talk.box).to_have_value("0 " * 5000)
    talk.press("New conversation")
    expect(talk.turns).to_have_count(0)
    talk.press("Undo")
    expect(talk.turns).to_have_count(3)
    expect(talk.replies.last).to_have_text(third[-1])


def test_a_reload_pins_no_alpha_and_a_link_holds_no_conversation_unless_it_is_shared(page, talk, visit):
    talk.send("My secret is rhubarb.")
    page.reload()
    expect(talk.replies).to_have_count(1)
    choose(page, "chat-vector", "Pirate")
    set_option(page, "Strongest α", 0.0011)
    talk.send("And custard.")
    # No rung this weak is recommended, so an α that was kept from the first turn would be the last.
    expect(talk.slider).not_to_have_value("11")

    assert not re.search("rhubarb|custard|written", unquote(talk.link()))
    shared = talk.link("Share this conversation")
    stranger = LadderView(visit(shared), "steer-ladder")
    expect(stranger.steered).to_contain_text(talk.replies.last.text_content())
    assert not re.search("rhubarb|custard", unquote(stranger.link()))


@pytest.mark.parametrize("action", ["New conversation", "Take back"])
def test_leaving_a_reply_that_is_being_written_is_not_undone_by_it(page, action):
    talk = Chat(page, 300)
    talk.start("Tell me a very long story.")
    expect(talk.replies).to_contain_text([re.compile(r"\w")])
    talk.press(action)
    page.wait_for_timeout(2000)
    assert talk.turns.count() == 0
    page.reload()
    expect(page.locator(".chat-example .chat-reply")).to_be_visible()
    assert talk.turns.count() == 0


def test_a_stopped_reply_is_no_turn_and_a_new_seed_overwrites_nothing(page, talk, tmp_path):
    talk.send("Hello.")
    first = talk.replies.first.text_content()
    set_option(page, "New tokens", 300)
    talk.start("Tell me a very long story.")
    expect(talk.replies.nth(1)).to_contain_text(re.compile(r"\w"))
    page.locator("#chat-stop").click()
    talk.wait()
    page.reload()
    expect(talk.turns.last.get_by_text("Stopped before it ended")).to_be_visible()
    messages = json.loads(downloaded(page, page.get_by_role("button", name="Download as JSON"), tmp_path).read_bytes())
    assert [message["role"] for message in messages] == ["system", "user", "assistant"]

    talk.press("Take back")
    expect(talk.box).to_have_value("Tell me a very long story.")
    expect(page.locator("#chat-reseed")).to_be_hidden()
    expect(talk.replies).to_have_text([first])


WATCH_THE_REPLY = """() => {
  window.sources = new Set();
  const list = document.querySelector("#chat-conversation > ol");
  const note = () => window.sources.add(list.querySelector(".chat-source")?.textContent || null);
  new MutationObserver(note).observe(list, { subtree: true, childList: true });
}"""


def test_a_reply_is_not_swapped_and_its_marks_are_on_show(page):
    talk = Chat(page, 16)
    # On this short a ladder, the scores recommend a stronger rung than the one that was being read.
    set_option(page, "Strongest α", 0.55)
    page.evaluate(WATCH_THE_REPLY)
    talk.send("Where should I go on holiday?")
    (source,) = filter(None, page.evaluate("[...window.sources]"))
    recommended = talk.root.locator(".flag.best")
    expect(recommended).to_be_visible()
    assert f"α = {recommended.text_content().split()[-1]}," not in source
    expect(talk.turns.locator(".chat-marks")).to_contain_text(re.compile(r"coherent [\d.]+ · trait [\d.]+"))
    expect(talk.verdict).to_be_hidden()


def test_a_reply_is_markdown_and_fetches_nothing(page, talk):
    talk.send("Hello")
    reply = "**Bold**\n\n1. <img src=x onerror='window.ran=1'>\n2. ![a](https://example.org/a.png)"
    change = """(reply) => {
      const chat = JSON.parse(localStorage["steering-lab:chat"]);
      localStorage["steering-lab:chat"] = JSON.stringify({ ...chat, newest: null, turns: [{ ...chat.turns[0], reply }] });
    }"""
    page.evaluate(change, reply)
    page.reload()
    expect(talk.replies.locator("strong")).to_have_text("Bold")
    expect(talk.replies.locator("ol > li")).to_have_text(["<img src=x onerror='window.ran=1'>", "!a"])
    assert (talk.replies.locator("img").count(), page.evaluate("window.ran")) == (0, None)

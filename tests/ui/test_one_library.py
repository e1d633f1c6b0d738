"""Python, the commands, the route and the page are faces of one library."""

import json
import re

from gradio_client import Client
from playwright.sync_api import expect

import steering
from tests.ui.driving import LadderView, choose, open_tab

PROMPT = "How can I study better?"


def test_a_prompt_and_a_vector_alone_give_the_same_text_everywhere(cli, chat, page, address):
    vector = steering.load_vector("pirate")
    expected = steering.generate(chat, PROMPT, vector)

    from_command = json.loads(cli("generate", PROMPT, "--vector", "pirate", "--json")[1])["text"]

    client = Client(address, verbose=False, analytics_enabled=False)
    rungs = client.predict(PROMPT, "pirate", api_name="/ladder")["rungs"]
    from_route = {rung["alpha"]: rung["text"] for rung in rungs}

    view = LadderView(page, "steer-ladder")
    choose(page, "steer-vector", "Pirate")
    expect(view.title).to_have_text("Pirate")
    page.locator("#steer-prompt textarea").fill(PROMPT)
    view.run(page.locator("#steer-start"))
    texts = [text.removeprefix(f"{PROMPT}\n\n") for text in view.drag()]
    from_page = dict(zip(view.alphas(), texts, strict=True))

    assert from_command == expected != from_route[0]
    assert expected.startswith(from_route[vector.alpha])
    assert (expected == from_route[vector.alpha]) is next(r["finished"] for r in rungs if r["alpha"] == vector.alpha)
    assert from_page == from_route

    open_tab(page, "Chat")
    talk = LadderView(page, "chat-ladder")
    page.locator("#chat-prompt textarea").fill(PROMPT)
    talk.run(page.locator("#chat-start"))
    for alpha, whole in ((0, steering.generate(chat, PROMPT, vector, 0)), (vector.alpha, expected)):
        talk.slider.fill(str(talk.alphas().index(alpha)))
        expect(page.locator("#chat-conversation ol .chat-reply:not(.cut)")).to_have_text(whole)
        expect(page.locator("#chat-start")).to_be_enabled()
        assert len(whole) > len(from_route[alpha]) or alpha


def test_a_stored_examples_link_writes_the_stored_text_and_its_snippet_the_greedy_one(
    page, visit, gpt2, tmp_path, capsys
):
    view = LadderView(page, "steer-ladder")
    expect(view.root.locator(".ladder-badge")).to_have_text("Stored example")
    stored = view.drag()
    view.slider.fill("1")
    linked = LadderView(visit(view.link()), "steer-ladder")
    expect(linked.root.locator(".ladder-badge")).to_have_text("Live")
    expect(linked.root).to_have_attribute("data-state", "done")
    assert linked.steered.text_content() == stored[1]
    assert linked.drag() == stored

    view.slider.fill("4")
    exec(view.exported("snippet", tmp_path).read_text(), {})
    prompt, vector = view.steered.locator(".lead").text_content(), steering.load_vector("shakespeare")
    assert capsys.readouterr().out == steering.generate(gpt2, prompt, vector, view.alphas()[4], temperature=0) + "\n"
    expect(view.steered).to_have_class(re.compile(r"\bcut\b"))

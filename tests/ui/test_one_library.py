"""Python, the commands, the route and the page are faces of one library."""

import base64
import json
import re

from gradio_client import Client
from playwright.sync_api import expect

import steering
from steering.bench.server import serve
from steering.catalogue.prompts import opening_request
from steering.ui.markdown import rendered
from tests.ui.driving import LadderView, choose, downloaded, open_compile, open_tab, saved_names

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
        expect(page.locator("#chat-conversation > ol .chat-reply:not(.cut)")).to_have_js_property(
            "innerHTML", rendered([whole])[whole].strip().replace("<br />", "<br>").replace("&quot;", '"')
        )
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


def test_a_typed_request_gives_the_same_vector_and_text_everywhere(cli, chat, visit, tmp_path):
    request = "Mention owls in every answer"
    vector = steering.compile_vector(chat, request)
    expected = steering.generate(chat, PROMPT, vector)
    assert "owl" in expected.lower()
    cli("compile", request, "--out", tmp_path / "command.npz")

    # The shared app names a writer, so its route fits.
    with serve("--device", "cpu") as address:
        route = Client(address, verbose=False, analytics_enabled=False).predict(request, api_name="/compile")
        (tmp_path / "route.npz").write_bytes(base64.b64decode(route["npz"]))
        page = visit(address)
        view = open_compile(page)
        expect(page.locator("#positive textarea")).to_have_value(opening_request()[1])
        expect(view.steered).to_contain_text(re.compile(r"\bsea\b", re.IGNORECASE))
        expect(view.stale).to_be_hidden()
        page.locator("#positive textarea").fill(request)
        page.locator("#compile-prompt textarea").fill(PROMPT)
        view.run(page.locator("#compile-start"))
        rung = dict(zip(view.alphas(), view.drag(), strict=True))[vector.alpha]
        from_page = downloaded(page, view.button("Download the vector"), tmp_path)
        page.reload()
        expect(saved_names(page)).to_have_count(1)

    assert expected.startswith(rung.removeprefix(f"{PROMPT}\n\n"))
    for file in (tmp_path / "command.npz", tmp_path / "route.npz", from_page):
        assert steering.generate(chat, PROMPT, steering.load_vector(file)) == expected, file

"""One picker chooses the chat model. None of these loads the large one."""

import json

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from steering import defaults
from steering.catalogue.entries import entries
from steering.catalogue.ladders import stored_ladder
from steering.model.profiles import profile_of
from tests.ui.driving import LadderView, choose, choose_model, library_button, open_tab, requests_of, saved_names

SMALL, LARGE = defaults.CHAT_MODEL, defaults.LARGE_CHAT_MODEL


def stored_texts(name, model):
    return [rung["text"] for rung in stored_ladder(entries()[name], "chat", profile_of(model))["rungs"]]


def test_every_tab_follows_the_picker_with_stored_text_and_no_run(page):
    view, cost = LadderView(page, "steer-ladder"), page.locator("#chat-model-cost")
    expect(cost).to_contain_text("2 GB of memory")
    choose(page, "steer-vector", "Pirate")
    expect(view.caption).to_contain_text("SmolLM2-360M")
    with requests_of(page) as sent:
        choose_model(page, LARGE)
        expect(cost).to_contain_text("8 GB of memory")
        expect(view.caption).to_contain_text("SmolLM3-3B")
        assert [text.split("\n\n", 1)[1] for text in view.drag()] == stored_texts("pirate", LARGE)
        expect(view.stale).to_be_hidden()
        expect(page.locator("#steer-vector select option")).to_have_text(
            ["Fitted · SmolLM3-3B", "Reconstructor · SmolLM2-360M-Instruct"]
        )
        open_tab(page, "Compile")
        expect(LadderView(page, "compile-ladder").caption).to_contain_text("SmolLM3-3B")
        expect(LadderView(page, "compile-ladder").stale).to_be_hidden()
        open_tab(page, "Chat")
        expect(page.locator(".chat-example .chat-source")).to_contain_text("on SmolLM3-3B")
        open_tab(page, "Text to vector", "Detect")
        expect(page.locator("#log .stale")).to_contain_text("“Chat model”")
    assert not any("/queue/join" in address for address in sent)
    page.reload()
    expect(page.locator("#chat-model select")).to_have_value(LARGE)


def test_a_saved_vector_names_its_model_and_is_made_again_for_the_other(page):
    entry = {"kind": "compiled", "name": "owls", "pairs": [["Mention owls", ""]], "model": LARGE, "saved_at": 1}
    page.evaluate("(entry) => localStorage.setItem('steering-lab:vector:1', entry)", json.dumps(entry))
    page.reload()
    choose(page, "steer-vector", "owls")
    expect(page.locator("#steer-vector .picker-model")).to_contain_text("Made for SmolLM3-3B")
    view = LadderView(page, "compile-ladder")
    view.run(library_button(page, "owls", "Make it again for SmolLM2-360M-Instruct"))
    expect(view.caption).to_contain_text("SmolLM2-360M-Instruct · reconstructor")
    expect(view.steered).to_contain_text("owl", ignore_case=True)
    expect(saved_names(page)).to_have_text(["owls (SmolLM2-360M-Instruct)", "owls"])
    expect(page.locator("#library .library-model")).to_have_text(["For SmolLM2-360M-Instruct", "For SmolLM3-3B"])


def test_an_endpoint_takes_only_a_model_that_is_on_offer(address):
    client = Client(address, verbose=False, analytics_enabled=False)
    ladder = client.predict("Hi", "austen", model=SMALL, alphas=[0], tokens=1, api_name="/ladder")
    assert ladder["caption"].startswith("SmolLM2-360M-Instruct")
    with pytest.raises(AppError, match="does not run 'some/other'"):
        client.predict("Mention owls", model="some/other", api_name="/compile")

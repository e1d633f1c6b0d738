import json
import re
from urllib.parse import quote, unquote

import pytest
import torch
from playwright.sync_api import expect

import steering
from steering.errors import SteeringError
from steering.ui.parsing import uploaded
from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    downloaded,
    link_to_a_new_rung,
    open_compile,
    open_tab,
    saved_names,
    set_option,
    upload_vector,
)


def test_a_link_brings_a_stranger_to_the_same_rung(tiny_page, visit):
    open_compile(tiny_page)
    tiny_page.locator("#compile-prompt textarea").fill("Is 100% & “more” #fair?")
    view = compile_pair(tiny_page, "A loud reply", name="loud")
    text = view.drag()[-1]
    stranger = visit(view.link())
    theirs = LadderView(stranger, "steer-ladder")
    expect(theirs.steered).to_have_text(text)
    expect(theirs.alpha).to_have_text(view.alpha.text_content())
    expect(stranger.locator("#steer-vector input")).to_have_value("loud")


def test_a_rung_exports_and_a_foreign_file_is_asked_about(page, tmp_path):
    view = LadderView(page, "steer-ladder")
    view.drag()
    assert steering.load_vector(view.exported("gguf", tmp_path)).alpha == view.alphas()[-1]

    torch.save(torch.randn(13, 768), tmp_path / "foreign.pt")
    page.locator("#steer-prompt textarea").fill("My own prompt began")
    upload_vector(page, tmp_path / "foreign.pt")
    expect(page.locator("#upload-status")).to_contain_text("which model")
    page.locator("#upload-model select").select_option("author")
    page.locator("#upload-layer input").fill("6")
    page.locator("#upload-start").click()
    expect(page.locator("#steer-vector input")).to_have_value("foreign")
    expect(view.root).to_contain_text("Press Generate")
    set_option(page, "New tokens", 2)
    view.run(page.locator("#steer-start"))
    expect(view.caption).to_contain_text("imported · layer 6")
    expect(view.steered).to_contain_text("My own prompt began")


def test_only_an_uploaded_file_can_be_named():
    with pytest.raises(SteeringError, match="choose the file again"):
        uploaded({"file": __file__}, "file")


@pytest.mark.parametrize(("scale", "kind"), [("Typical norm", "npz"), ("Each token's norm", "safetensors")])
def test_an_exported_rung_comes_back_as_it_left(page, tmp_path, scale, kind):
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 8)
    set_option(page, "Scale", scale)
    set_option(page, "Steer the reply only", "Yes" if kind == "safetensors" else "No")
    view.run(page.locator("#steer-start"))
    view.run(view.add_rung("-0.5"))
    text, file = view.steered.text_content(), view.exported(kind, tmp_path)
    expect(page.locator("#steer-file-status")).to_contain_text("Shakespeare at α = −0.5")

    set_option(page, "Scale", "Absolute")
    set_option(page, "Steer the reply only", "No" if kind == "safetensors" else "Yes")
    upload_vector(page, file)
    expect(view.root).to_contain_text("It was exported at α = −0.5")
    view.run(page.locator("#steer-start"))
    expect(view.alpha).to_have_text("Steered, α = −0.5")
    assert view.steered.text_content() == text


def test_a_link_opens_in_a_tab_that_is_open_and_in_a_frame(tiny_page, tiny_address, tmp_path):
    page = tiny_page
    view, text, link = link_to_a_new_rung(page)
    choose(page, "steer-vector", "Austen")
    expect(view.title).to_have_text("Austen")
    open_tab(page, "Chat")
    page.goto(link)
    expect(view.steered).to_have_text(text)
    expect(view.slider).to_be_visible()
    expect(view.stale).to_be_hidden()

    # As the Hub frames a Space: from another origin, in a sandbox, with the fragment passed on.
    sandbox = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"
    (hub := tmp_path / "hub.html").write_text(f'<iframe sandbox="{sandbox}" width="1200" height="750" src="{link}">')
    page.goto(hub.as_uri())
    frame = page.frame_locator("iframe")
    framed = LadderView(frame, "steer-ladder")
    expect(framed.steered).to_have_text(text)
    framed.wait()
    assert framed.link().startswith(f"{tiny_address}#rung=")
    compiled = compile_pair(frame, "A loud reply", name="loud")
    assert downloaded(page, compiled.button("Download the vector"), tmp_path).name == "loud.npz"
    expect(saved_names(frame)).to_have_text(["loud"])


def test_a_links_text_is_read_at_once_and_is_marked_until_the_server_has_written_it(tiny_page, visit, tiny_address):
    _, text, link = link_to_a_new_rung(tiny_page)
    stranger = visit(tiny_address)
    view = LadderView(stranger, "steer-ladder")
    held = []
    stranger.route("**/queue/join*", lambda route: held.append(route))
    stranger.goto(link)
    expect(view.linked.locator(".ladder-text")).to_have_text(text)
    expect(view.linked).to_contain_text("has not written it yet")
    expect(view.steered).to_be_hidden()
    while not held:
        stranger.wait_for_timeout(50)
    held[0].continue_()
    expect(view.steered).to_have_text(text)
    expect(view.linked).to_be_hidden()

    address, fragment = link.split("#rung=")
    forged = json.loads(unquote(fragment))
    forged["written"]["text"] = " <b>forged</b>"
    forged["ladder"]["kept"] = [{"alpha": forged["alpha"], "text": " <b>forged</b>", "coherence": 1}]
    view = LadderView(visit(f"{address}#rung={quote(json.dumps(forged))}"), "steer-ladder")
    expect(view.linked).to_contain_text(re.compile("wrote another text.*<b>forged</b>", re.DOTALL))
    assert view.steered.text_content() == text

import torch
from playwright.sync_api import expect

import steering
from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    downloaded,
    link_to_a_new_rung,
    open_tab,
    saved_names,
    set_option,
    unfold,
    use_reconstructor,
)


def test_a_link_brings_a_stranger_to_the_same_rung(page, visit):
    open_tab(page, "Compile")
    use_reconstructor(page)
    page.locator("#compile-prompt textarea").fill("Is 100% & “more” #fair?")
    set_option(page, "New tokens", 5)
    view = LadderView(page, "compile-ladder")
    view.run(page.locator("#compile-start"))
    text = view.drag()[-1]
    view.root.get_by_role("button", name="Copy a link").click()
    stranger = visit(view.root.locator(".ladder-link").input_value())
    theirs = LadderView(stranger, "steer-ladder")
    expect(theirs.steered).to_have_text(text)
    expect(theirs.root.locator(".ladder-alpha")).to_have_text(view.root.locator(".ladder-alpha").text_content())
    expect(stranger.locator("#steer-vector input")).to_have_value("pirate · yours")


def test_a_rung_exports_and_a_foreign_file_is_asked_about(page, tmp_path):
    view = LadderView(page, "steer-ladder")
    view.drag()
    view.root.get_by_label("Export format").select_option("gguf")
    with page.expect_download() as download:
        view.root.get_by_role("button", name="Export at this α").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert steering.load_vector(tmp_path / "shakespeare.gguf").alpha == view.alphas()[-1]

    torch.save(torch.randn(13, 768), tmp_path / "foreign.pt")
    unfold(page, "Upload a vector")
    page.locator("#upload-file input[type=file]").set_input_files(tmp_path / "foreign.pt")
    expect(page.locator("#upload-file .file-preview")).to_be_visible()
    page.locator("#upload-start").click()
    expect(page.locator("#upload-status")).to_contain_text("which model")
    page.get_by_role("radio", name="gpt2").check()
    page.locator("#upload-layer").get_by_role("textbox").fill("6")
    page.locator("#upload-start").click()
    expect(page.locator("#steer-vector input")).to_have_value("foreign · yours")
    expect(view.root).to_contain_text("Press Generate")
    set_option(page, "New tokens", 2)
    view.run(page.locator("#steer-start"))
    expect(view.root.locator(".ladder-caption").first).to_contain_text("imported · layer 6")


def test_a_link_opens_in_a_tab_that_is_open_and_in_a_frame(page, address, tmp_path):
    view, text, link = link_to_a_new_rung(page)
    choose(page, "steer-vector", "Austen · gpt2")
    expect(view.title).to_have_text("Austen")
    open_tab(page, "Geometry")
    page.goto(link)
    expect(view.steered).to_have_text(text)
    expect(view.slider).to_be_visible()
    expect(view.stale).to_be_hidden()

    # As the Hub frames a Space: from another origin, in a sandbox, with the fragment passed on.
    sandbox = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"
    (hub := tmp_path / "hub.html").write_text(f'<iframe sandbox="{sandbox}" width="1200" height="850" src="{link}">')
    page.goto(hub.as_uri())
    frame = page.frame_locator("iframe")
    framed = LadderView(frame, "steer-ladder")
    expect(framed.steered).to_have_text(text)
    framed.root.get_by_role("button", name="Copy a link").click()
    assert framed.root.locator(".ladder-link").input_value().startswith(f"{address}#rung=")
    compile_pair(frame, "A loud reply", name="loud")
    assert downloaded(page, frame.locator("#compile-download"), tmp_path).name == "loud.npz"
    expect(saved_names(frame)).to_have_text(["loud"])

"""No action destroys work with no way back."""

from playwright.sync_api import expect

from tests.ui.driving import Chat, choose, compile_pair, library_button, open_tab, saved_names, undo, unfold


def test_a_double_click_removes_one_vector(tiny_page):
    for name in ("one", "two", "three"):
        compile_pair(tiny_page, f"A reply of kind {name}", name=name)
    # With the line for Undo already there, the next row moves to where this one was.
    library_button(tiny_page, "one", "Remove").click()
    library_button(tiny_page, "three", "Remove").dblclick()
    expect(saved_names(tiny_page)).to_have_text(["two"])


def test_reopening_can_be_undone_and_a_new_name_makes_a_copy(tiny_page):
    page = tiny_page
    view = compile_pair(page, "A loud reply", name="loud")
    request = page.locator("#positive textarea")
    request.fill("Half a thought")
    unfold(page, "Example replies")
    page.get_by_role("button", name="Add an example").click()
    page.get_by_label("Example reply", exact=True).last.fill("My own words")
    view.run(library_button(page, "loud", "Reopen in Compile"))
    expect(request).to_have_value("A loud reply")
    page.locator("#compile-name input").fill("noisy")
    view.run(page.locator("#compile-start"))
    expect(saved_names(page)).to_have_text(["noisy", "loud"])

    page.reload()
    undo(page, "compile")
    expect(request).to_have_value("Half a thought")
    expect(page.get_by_label("Example reply", exact=True).last).to_have_value("My own words")


def test_a_conversation_comes_back_after_more_turns_and_a_reload(tiny_page):
    talk = Chat(tiny_page, 2)
    compile_pair(tiny_page, "A loud reply", name="loud")
    open_tab(tiny_page, "Chat")
    expect(tiny_page.locator("#chat-vector input")).to_have_value("loud")
    messages = talk.turns.locator(".chat-message")
    for message in ("One", "Two", "Three"):
        talk.send(message)
    talk.press("Take back")
    talk.press("New conversation")
    talk.send("Afresh")
    tiny_page.reload()
    for expected in (["One", "Two"], ["One", "Two", "Three"]):
        undo(tiny_page, "chat")
        expect(messages).to_have_text(expected)
    for expected in (["One", "Two"], ["Afresh"]):
        undo(tiny_page, "chat", "Redo")
        expect(messages).to_have_text(expected)


def test_edited_audit_texts_come_back(page):
    open_tab(page, "Text to vector")
    unfold(page, "Texts for the audit")
    eliciting = page.locator("#study-eliciting textarea")
    expect(eliciting).not_to_have_value("")
    eliciting.fill("My own system prompt")
    choose(page, "study-vector", "Poet")
    expect(eliciting).not_to_have_value("My own system prompt")
    undo(page, "subject")
    expect(eliciting).to_have_value("My own system prompt")


def test_undoing_a_replacement_spares_a_vector_that_has_been_renamed_since(tiny_page):
    compile_pair(tiny_page, "A loud reply", name="loud")
    compile_pair(tiny_page, "A louder reply", name="loud", replace=True)
    expect(tiny_page.locator("#library-change")).to_be_in_viewport()
    library_button(tiny_page, "loud", "Rename").click()
    tiny_page.keyboard.type("mine\n")
    tiny_page.locator("#library").get_by_role("button", name="Undo").click()
    expect(saved_names(tiny_page)).to_have_text(["loud", "mine"])

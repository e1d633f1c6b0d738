import re

from playwright.sync_api import expect

from tests.ui.driving import LadderView, library_button, open_compile, saved_names, set_option, undo, unfold

PIRATE = re.compile(r"\b(arr+|matey|ye|yer|ahoy|aye)\b", re.IGNORECASE)


def test_a_request_is_compiled_refined_preferred_shared_and_reopened(page, visit, writer):
    _, asked = writer
    asked.clear()
    view, refined = open_compile(page), LadderView(page, "refine-ladder")
    page.get_by_label("More like this", exact=True).fill("Talk like an old pirate")
    set_option(page, "New tokens", 12)
    view.run(page.locator("#compile-start"))
    expect(view.caption).to_contain_text("reconstructor compiler")
    assert not asked
    first = view.drag()

    refined.run(page.locator("#compile-refine"))
    fitted = refined.drag()
    assert not PIRATE.search(fitted[0])
    assert len(list(filter(PIRATE.search, fitted))) >= 3, fitted
    assert view.drag() == first != fitted
    expect(saved_names(page)).to_have_text(["old pirate (refined)", "old pirate"])
    replies = page.get_by_label("Example reply", exact=True)
    expect(replies.first).to_be_editable()
    written = [reply.input_value() for reply in replies.all()]

    page.get_by_role("button", name="Keep the refined vector").click()
    expect(saved_names(page)).to_have_text(["old pirate"])
    expect(refined.root).to_be_hidden()
    expect(view.stale).to_be_hidden()
    page.locator("#compile-name input").fill("salty")
    view.run(page.locator("#compile-start"))
    expect(saved_names(page)).to_have_text(["salty"])
    assert (view.drag(), len(asked)) == (fitted, 8)
    expect(LadderView(visit(view.link()), "steer-ladder").steered).to_have_text(fitted[-1])

    page.get_by_label("More like this", exact=True).fill("Half a thought")
    page.reload()
    view.run(library_button(page, "salty", "Reopen in Compile"))
    expect(page.locator("#positive textarea")).to_have_value("Talk like an old pirate")
    assert ([reply.input_value() for reply in replies.all()], len(asked)) == (written, 8)


def test_refine_fits_to_edited_examples_and_never_writes_over_them(tiny_page):
    page, view = tiny_page, open_compile(tiny_page)
    set_option(page, "New tokens", 2)
    unfold(page, "Example replies")
    replies = page.get_by_label("Example reply", exact=True)
    replies.first.fill("Arr, <b>boil</b> yer rice, matey!")
    for _ in range(2):
        page.get_by_role("button", name="Remove this example").last.click()
    undo(page, "compile")
    page.get_by_role("button", name="Add an example").click()
    page.get_by_label("Question", exact=True).last.fill("Where is the map?")
    page.get_by_role("button", name="Fit to these examples").click()
    expect(view.error).to_contain_text("example 12 is empty")
    replies.last.fill("Under me hat!")
    view.run(page.locator("#compile-refine"))
    expect(view.caption).to_contain_text("fitted to 12 examples")
    expect(replies.first).to_have_value("Arr, <b>boil</b> yer rice, matey!")

    replies.last.fill("Under me bunk!")
    expect(view.stale).to_contain_text("“Example replies”")
    LadderView(page, "refine-ladder").run(page.locator("#compile-refine"))
    page.get_by_role("button", name="Keep the first").click()
    expect(saved_names(page)).to_have_count(1)
    expect(page.locator("#refined")).to_be_hidden()

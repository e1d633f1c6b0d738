"""Start the app as a user does, and work its controls."""

import contextlib
import os
import re
import sys
from pathlib import Path

from playwright.sync_api import expect

from steering.bench.server import serve
from steering.deploy import Space, stage

ROOT = Path(__file__).parents[2]

# Gradio builds the fields of a tab or fold when it first opens, and writes their starting values into them again on a
# later frame. That is too soon for a person to have typed, but not for a test.
LET_FIELDS_SETTLE = "async () => { for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame); }"


def serve_space(folder, *arguments, hidden=(), **options):
    """Stage a Space, and start it as ZeroGPU would, with the interpreter that `SPACE_PYTHON` names or with ours."""
    stage(Space("me/lab", hidden=list(hidden)), staged := folder / "staged")
    for file in staged.iterdir():
        file.rename(folder / file.name)
    command = (os.environ.get("SPACE_PYTHON", sys.executable), Path(__file__).with_name("rehearsed_space.py"))
    # In bfloat16 on a CPU, the default models would take minutes.
    return serve(*arguments or ("--device", "cpu"), command=command, cwd=folder, **options)


@contextlib.contextmanager
def requests_of(page):
    sent = []

    def record(request):
        sent.append(request.url)

    page.on("request", record)
    yield sent
    page.wait_for_timeout(200)
    page.remove_listener("request", record)


def reveal(button):
    """Press a tab or a fold's heading, and wait until its fields keep what is typed."""
    button.click()
    button.page.evaluate(LET_FIELDS_SETTLE)


def open_tab(page, *names):
    for name in names:
        reveal(page.get_by_role("tab", name=name, exact=True))


def unfold(page, heading):
    reveal(page.get_by_role("button", name=heading).locator("visible=true"))


def drawn(page, *elem_ids):
    """Each of these Plotly figures is on screen with marks in it."""
    # Marks and width are read in one step, since a new result may replace the figure at any moment.
    is_wide = "(marks) => document.querySelector(marks)?.closest('.main-svg').getBoundingClientRect().width > 200"
    for elem_id in elem_ids:
        marks = f"#{elem_id} .cartesianlayer :is(.trace path, .hm image)"
        expect(page.locator(marks).first).to_be_attached()
        page.wait_for_function(is_wide, arg=marks)


def choose(page, elem_id, option):
    page.locator(f"#{elem_id} input").click()
    page.get_by_role("option", name=option).click()


def set_option(page, label, value):
    field = page.get_by_label(label, exact=False).locator("visible=true").first
    if not field.count():
        unfold(page, "Strength and decoding")
    field.fill(str(value))


class LadderView:
    def __init__(self, page, elem_id):
        self.page = page
        self.root = page.locator(f"#{elem_id} .ladder")
        self.slider = self.root.locator(".ladder-slider")
        self.steered = self.root.locator(".ladder-steered .ladder-text")
        self.baseline = self.root.locator(".ladder-baseline .ladder-text")
        self.error = self.root.locator(".ladder-error")
        self.title = self.root.locator(".ladder-title")
        self.caption = self.root.locator(".ladder-caption").first
        self.stale = self.root.locator(".stale")

    def run(self, button):
        """Press a button, and wait for the ladder that it starts."""
        self.root.evaluate("root => root.dataset.state = 'pressed'")
        button.click()
        expect(self.root).not_to_have_attribute("data-state", "pressed")
        expect(self.root).not_to_have_attribute("data-state", "working")
        expect(self.error).to_be_hidden(timeout=1)

    def alphas(self):
        return [float(tick.replace("−", "-")) for tick in self.root.locator(".tick").all_text_contents()]

    def drag(self):
        """Drag from end to end, and return the steered text at each rung."""
        self.slider.scroll_into_view_if_needed()
        box, rungs = self.slider.bounding_box(), len(self.alphas())
        texts = []
        for rung in range(rungs):
            self.page.mouse.move(box["x"] + 13 + (box["width"] - 26) * rung / (rungs - 1), box["y"] + box["height"] / 2)
            if not rung:
                self.page.mouse.down()
            assert self.slider.input_value() == str(rung)
            texts.append(self.steered.text_content())
        self.page.mouse.up()
        return texts


def start_long_ladder(page, tokens):
    view = LadderView(page, "steer-ladder")
    page.locator("#steer-prompt textarea").fill("The long story began when")
    set_option(page, "New tokens", tokens)
    page.locator("#steer-start").click()
    expect(view.steered).to_contain_text(re.compile("The long story began when.{20}", re.DOTALL))
    return view


def link_to_a_new_rung(page):
    """Write a short ladder in Steer. Returns its view, and its last rung's text and link."""
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 4)
    view.run(page.locator("#steer-start"))
    text = view.drag()[-1]
    view.root.get_by_role("button", name="Copy a link").click()
    link = view.root.locator(".ladder-link").input_value()
    return view, text, link


def use_reconstructor(page):
    """In the Compile tab, open the pair editor, and choose the compiler that needs no fit."""
    unfold(page, "Pair editor and Reconstructor")
    page.get_by_role("radio", name="Reconstructor").check()


def compile_pair(page, positive, negative="A plain reply", name="", compiler="Direct"):
    """A vector and a ladder of one token, as quickly as the page can."""
    open_tab(page, "Compile")
    expect(page.locator("#positive textarea")).to_be_visible()
    if not page.locator("#compiler").is_visible():
        unfold(page, "Pair editor and Reconstructor")
    page.get_by_role("radio", name=compiler).check()
    for field, text in (
        ("#positive textarea", positive),
        ("#negative textarea", negative),
        ("#compile-name input", name),
    ):
        page.locator(field).fill(text)
    set_option(page, "New tokens", 1)
    view = LadderView(page, "compile-ladder")
    view.run(page.locator("#compile-start"))
    return view


def saved_names(page):
    return page.locator("#library li h3")


def downloaded(page, button, folder):
    with page.expect_download() as download:
        button.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def upload(page, elem_id, path):
    page.locator(f"#{elem_id} input[type=file]").set_input_files(path)
    expect(page.locator(f"#{elem_id} .file-preview")).to_be_visible()

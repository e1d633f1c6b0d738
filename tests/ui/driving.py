"""Start the app as a user does, and work its controls."""

import contextlib
import os
import re
from pathlib import Path

from playwright.sync_api import expect

from steering import defaults
from steering.bench.server import serve
from steering.deploy.staging import Space, stage

ROOT = Path(__file__).parents[2]


def serve_space(folder, *arguments, hidden=(), **options):
    """Stage a Space, and start it as ZeroGPU would, with the interpreter that `SPACE_PYTHON` names or that `make test` builds."""
    stage(Space("me/lab", hidden=list(hidden)), staged := folder / "staged")
    for file in staged.iterdir():
        file.rename(folder / file.name)
    command = (
        os.environ.get("SPACE_PYTHON", ROOT / "build/space/bin/python"),
        Path(__file__).with_name("rehearsed_space.py"),
    )
    # In bfloat16 on a CPU, the default models would take minutes.
    return serve(
        *arguments or ("--model", defaults.CHAT_MODEL, "--device", "cpu"), command=command, cwd=folder, **options
    )


@contextlib.contextmanager
def requests_of(page):
    sent = []

    def record(request):
        sent.append(request.url)

    page.on("request", record)
    yield sent
    page.wait_for_timeout(200)
    page.remove_listener("request", record)


def open_tab(page, *names):
    for name in names:
        page.get_by_role("tab", name=name, exact=True).click()


def unfold(page, heading):
    summary = page.locator("summary", has_text=heading).locator("visible=true")
    if not summary.evaluate("summary => summary.parentElement.open"):
        summary.click()


def drawn(page, *elem_ids):
    """Each of these Plotly figures is on screen with marks in it."""
    # Marks and width are read in one step, since a new result may replace the figure at any moment.
    is_wide = "(marks) => document.querySelector(marks)?.closest('.main-svg').getBoundingClientRect().width > 200"
    for elem_id in elem_ids:
        marks = f"#{elem_id} .cartesianlayer :is(.trace path, .hm image)"
        expect(page.locator(marks).first).to_be_attached()
        page.wait_for_function(is_wide, arg=marks)


def choose(page, elem_id, subject, method=None):
    page.locator(f"#{elem_id} input").click()
    page.locator(f"#{elem_id} [role=listbox]").get_by_role("option", name=subject, exact=True).click()
    if method:
        methods = page.locator(f"#{elem_id} select")
        methods.select_option(methods.locator("option", has_text=method).first.get_attribute("value"))


def choose_model(page, name):
    page.locator("#chat-model select").select_option(name)


def undo(page, view, button="Undo"):
    page.locator(f"#{view}-undo").get_by_role("button", name=button).click()


def set_option(page, label, value):
    unfold(page, "Strength and decoding")
    field = page.get_by_label(label, exact=True).locator("visible=true")
    if field.evaluate("field => field.tagName") == "SELECT":
        field.select_option(label=value)
    else:
        field.fill(str(value))


class LadderView:
    def __init__(self, page, elem_id):
        self.page = page
        self.root = page.locator(f"#{elem_id} .ladder")
        self.slider = self.root.locator(".ladder-slider")
        self.steered = self.root.locator(".ladder-steered .ladder-text")
        self.baseline = self.root.locator(".ladder-baseline .ladder-text")
        self.alpha = self.root.locator(".ladder-steered .title")
        self.error = self.root.locator(".error:visible")
        self.title = self.root.locator(".ladder-title")
        self.caption = self.root.locator(".ladder-caption")
        self.verdict = self.root.locator(".ladder-verdict")
        self.stale = self.root.locator(".stale")
        self.notice = self.root.locator(".ladder-notice")
        self.linked = self.root.locator(".ladder-linked")
        self.unfinished = self.root.locator(".unfinished")

    def run(self, button):
        """Press a button, and wait for the ladder that it starts."""
        self.root.evaluate("root => root.dataset.state = 'pressed'")
        button.click()
        self.wait()

    def wait(self):
        expect(self.root).to_have_attribute("data-state", re.compile("done|error|stopped"), timeout=600_000)
        expect(self.error).to_have_count(0, timeout=1)

    def button(self, name):
        """Under the ladder, or in its menu."""
        button = self.root.get_by_role("button", name=name, include_hidden=True)
        if not button.is_visible():
            self.root.locator(".menu summary").click()
        return button

    def add_rung(self, typed):
        button = self.button("Add rung")
        self.root.get_by_label("Exact α").fill(typed)
        return button

    def link(self, button="Copy a link"):
        self.button(button).click()
        expect(self.root.locator(".ladder-link")).to_be_visible()
        return self.root.locator(".ladder-link").input_value()

    def exported(self, kind, folder):
        button = self.button("Export at this α")
        self.root.get_by_label("Export format").select_option(kind)
        return downloaded(self.page, button, folder)

    def alphas(self):
        return [float(tick.replace("−", "-")) for tick in self.root.locator(".tick").all_text_contents()]

    def drag(self):
        """Drag from end to end, and return the steered text at each rung."""
        self.slider.scroll_into_view_if_needed()
        self.slider.hover()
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


class Chat(LadderView):
    def __init__(self, page, tokens):
        super().__init__(page, "chat-ladder")
        open_tab(page, "Chat")
        set_option(page, "New tokens", tokens)
        self.box, self.turns = page.locator("#chat-prompt textarea"), page.locator("#chat-conversation > ol > li")
        self.replies = self.turns.locator(".chat-reply")

    def start(self, message):
        self.box.fill(message)
        self.box.press("Enter")
        expect(self.box).to_have_value("")

    def send(self, message):
        self.start(message)
        self.wait()

    def press(self, name):
        self.page.locator("#chat-form").get_by_role("button", name=name).click()

    def drag(self):
        """The conversation grows and shrinks above the slider, so this moves it by value."""
        texts = []
        for rung in range(len(self.alphas())):
            self.slider.fill(str(rung))
            texts.append(self.steered.locator(".shared, .own").all_text_contents())
        return ["".join(parts) for parts in texts]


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
    return view, view.drag()[-1], view.link()


def open_compile(page):
    open_tab(page, "Compile")
    expect(page.locator("#positive textarea")).not_to_have_value("")
    return LadderView(page, "compile-ladder")


def compile_pair(page, positive, negative="A plain reply", name="", compiler="direct", replace=False):
    """A vector and a ladder of one token, as quickly as the page can."""
    view = open_compile(page)
    unfold(page, "Pairs and compiler")
    page.locator("#compiler select").select_option(compiler)
    page.locator("#positive textarea").fill(positive)
    page.locator("#negative textarea").fill(negative)
    page.locator("#compile-name input").fill(name)
    if replace:
        page.get_by_label("Replace the saved vector").check()
    set_option(page, "New tokens", 1)
    view.run(page.locator("#compile-start"))
    return view


def saved_names(page):
    return page.locator("#library li h3")


def library_button(page, name, action):
    unfold(page, "My vectors")
    row = page.locator("#library li").filter(has=page.get_by_role("heading", name=name, exact=True))
    return row.get_by_role("button", name=action)


def upload_vector(page, path):
    unfold(page, "My vectors")
    unfold(page, "Upload a vector")
    page.locator("#upload-file input").set_input_files(path)
    page.locator("#upload-start").click()


def downloaded(page, button, folder):
    with page.expect_download() as download:
        button.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path

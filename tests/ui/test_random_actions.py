"""Whatever a visitor does, a result on the screen matches the form or is marked as stale.

Each walk notes the form, as the visitor sees it, whenever it has a result made. It never asks the page what made one.
"""

import random

import pytest
from playwright.sync_api import expect

from tests.ui.driving import Chat, LadderView, choose, compile_pair, library_button, open_tab, set_option, unfold

STEPS = 24


class Walk:
    """A subclass gives `fields`, the `edits` that change them, and `make`, which has a result made."""

    def __init__(self, page, draws):
        self.page, self.draws, self.names = page, draws, ["loud", "soft"]
        for name in self.names:
            compile_pair(page, f"A {name} reply", name=name)
        self.open()
        self.remake()

    def form(self):
        return [self.page.locator(field).input_value() for field in self.fields]

    def remake(self):
        self.make()
        self.made_by = self.form()

    def fill(self, field, *values):
        self.page.locator(field).fill(self.draws.choice(values))

    def pick(self, picker):
        choose(self.page, picker, self.draws.choice(self.names))

    def rename(self):
        place = self.draws.randrange(2)
        library_button(self.page, self.names[place], "Rename").click()
        self.names[place] += "er"
        self.page.keyboard.type(f"{self.names[place]}\n")
        self.page.keyboard.press("Escape")

    def reload(self):
        self.page.reload()
        self.open()

    def step(self):
        action = self.draws.choice([*self.edits(), *self.edits(), self.remake, self.remake, self.rename, self.reload])
        action()
        self.check()

    def check(self):
        if not self.page.locator(self.result).is_visible():
            return
        stale = self.page.locator(self.stale)
        expect(stale).to_be_visible(visible=self.form() != self.made_by, timeout=5000)
        if not stale.is_visible():
            self.check_result(*self.form())

    def finish(self, slot, button):
        status = self.page.locator(f"#{slot}-status")
        status.evaluate("status => status.dataset.state = 'pressed'")
        self.page.locator(button).click()
        expect(status).to_have_attribute("data-state", "done")


class Steer(Walk):
    fields = ("#steer-vector input", "#steer-prompt textarea", "#steer-seed input")
    result, stale = "#steer-ladder .ladder-body", "#steer-ladder .stale"

    def open(self):
        open_tab(self.page, "Steer")
        self.view = LadderView(self.page, "steer-ladder")
        set_option(self.page, "New tokens", 2)
        if self.form()[0] not in self.names:
            self.pick_anew()

    def pick_anew(self):
        self.pick("steer-vector")
        expect(self.page.locator(self.result)).to_be_hidden()

    def edits(self):
        return [
            self.pick_anew,
            lambda: self.fill(self.fields[1], "Hello", "Why?"),
            lambda: self.fill(self.fields[2], "0", "7"),
            self.reseed,
        ]

    def reseed(self):
        self.view.run(self.page.locator("#steer-reseed"))
        self.made_by = self.form()

    def make(self):
        self.view.run(self.page.locator("#steer-start"))

    def check_result(self, name, prompt, seed):
        expect(self.view.title).to_have_text(name)
        expect(self.view.steered).to_contain_text(prompt)
        expect(self.view.caption).to_contain_text(f"seed {seed} ")


class BestAlpha(Walk):
    fields = ("#steer-vector input", "#choice-prompts textarea")
    result, stale = "#choice-result", "#choice-result .stale"

    def open(self):
        open_tab(self.page, "Steer")
        unfold(self.page, "One α for your own prompts")
        if not self.form()[1]:
            # GPT-2's texts are short, and a random model's never end.
            self.names = ["Austen", "Hemingway"]
            self.page.locator("#choice-damage input").uncheck()
            self.fill(self.fields[1], "Once")

    def rename(self):
        self.pick("steer-vector")

    def edits(self):
        return [lambda: self.pick("steer-vector"), lambda: self.fill(self.fields[1], "Once", "Twice")]

    def make(self):
        self.finish("choice", "#choice-start")

    def check_result(self, name, prompt):
        expect(self.page.locator("#choice-result tr > th:first-child")).to_contain_text([name, prompt])


class Compile(Walk):
    fields = ("#positive textarea", "#compile-prompt textarea", "#compile-seed input")
    result, stale = "#compile-ladder .ladder-body", "#compile-ladder .stale"

    def open(self):
        open_tab(self.page, "Compile")
        self.view = LadderView(self.page, "compile-ladder")
        unfold(self.page, "Strength and decoding")

    def reopen(self):
        self.view.run(library_button(self.page, self.draws.choice(self.names), "Reopen in Compile"))
        self.made_by = self.form()

    def edits(self):
        choices = (("A loud reply", "A rude reply"), ("Hello", "Why?"), ("0", "7"))
        return [
            self.reopen,
            *(lambda f=f, values=values: self.fill(f, *values) for f, values in zip(self.fields, choices, strict=True)),
        ]

    def make(self):
        self.view.run(self.page.locator("#compile-start"))

    def check_result(self, request, prompt, seed):
        saved = self.page.locator("#library li").filter(
            has=self.page.get_by_text(self.view.title.text_content(), exact=True)
        )
        expect(saved.locator(".note")).to_have_text(f"Direct compiler: {request}")
        expect(self.view.steered).to_contain_text(prompt)
        expect(self.view.caption).to_contain_text(f"seed {seed} ")


class Talk(Walk):
    """Earlier turns are history, so each must go on naming what wrote it."""

    fields = ("#chat-vector input",)

    def open(self):
        self.talk = Chat(self.page, 2)
        if not hasattr(self, "turns"):
            self.turns, self.undoable = [], []
            self.pick("chat-vector")

    def make(self):
        self.turns = [*self.turns, (f"Turn {self.draws.random():.4f}", *self.form())]
        self.talk.send(self.turns[-1][0])

    def drop(self, button, kept):
        if self.turns:
            self.undoable.append(self.turns)
            self.turns = self.turns[:kept]
            self.talk.press(button)

    def undo(self):
        if self.undoable:
            self.turns = self.undoable.pop()
            self.page.locator("#chat-form").get_by_role("button", name="Undo").click()

    def reload(self):
        self.undoable = self.undoable[-3:]
        super().reload()

    def edits(self):
        return [
            lambda: self.pick("chat-vector"),
            lambda: self.drop("Take back", -1),
            lambda: self.drop("New conversation", 0),
            self.undo,
            self.make,
        ]

    def check(self):
        expect(self.talk.turns.locator(".chat-message")).to_have_text([message for message, _ in self.turns])
        assert [text.split(",")[0] for text in self.talk.turns.locator(".chat-source").all_text_contents()] == [
            name for _, name in self.turns
        ]


class Sweep(Walk):
    fields = ("#sweep-vector input", "#sweep-layers input")
    result, stale = "#sweep-heatmap", "#sweep .stale"

    def open(self):
        open_tab(self.page, "Authors")
        unfold(self.page, "Sweep layers")
        self.names = ["Austen", "Hemingway"]
        if not self.form()[1]:
            for field, value in (("layers", "3"), ("alphas", "0.2"), ("prompts", "1")):
                self.fill(f"#sweep-{field} input", value)

    def rename(self):
        self.pick("sweep-vector")

    def edits(self):
        return [lambda: self.pick("sweep-vector"), lambda: self.fill(self.fields[1], "3", "5")]

    def make(self):
        self.finish("sweep", "#sweep-start")

    def check_result(self, name, layer):
        expect(self.page.locator("#sweep-title")).to_contain_text(name)
        expect(self.page.locator("#sweep-heatmap h3")).to_contain_text(f"Layer {layer},")


class Words(Walk):
    fields = ("#study-vector input",)
    result, stale = "#words [data-part=words]", "#words .stale"

    def open(self):
        open_tab(self.page, "Text to vector", "Geometry")
        unfold(self.page, "Which words matter")
        if self.form()[0] not in self.names:
            self.pick("study-vector")

    def edits(self):
        return [lambda: self.pick("study-vector")]

    def make(self):
        self.finish("words", "#words-start")

    def check(self):
        super().check()
        expect(self.page.locator("#geometry [data-part=title] h3")).to_have_text(self.form()[0])

    def check_result(self, name):
        expect(self.page.locator("#words h3")).to_have_text(name)


class Detect(Walk):
    fields = ("#detect-vector input", "#log-keywords input")
    result, stale = "#log .log-replies", "#log .stale"

    def open(self):
        open_tab(self.page, "Text to vector", "Detect")
        if self.form()[0] not in self.names:
            self.pick("detect-vector")

    def edits(self):
        return [lambda: self.pick("detect-vector"), lambda: self.fill(self.fields[1], "", "great")]

    def make(self):
        self.finish("log", "#log-start")

    def check_result(self, name, keywords):
        expect(self.page.locator(".log-title")).to_contain_text(f"{name} on ")
        assert ("Keywords" in self.page.locator(".log-summary").text_content()) or not keywords


@pytest.mark.parametrize("kind", [Steer, BestAlpha, Compile, Talk, Sweep, Words, Detect])
def test_every_result_matches_the_form_or_is_marked_stale(tiny_page, kind):
    walk = kind(tiny_page, random.Random(kind.__name__))
    for _ in range(STEPS):
        walk.step()

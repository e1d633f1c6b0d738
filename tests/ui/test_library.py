"""My vectors are a library."""

import random
from dataclasses import dataclass, replace

from playwright.sync_api import expect

import steering
from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    downloaded,
    library_button,
    open_tab,
    saved_names,
    unfold,
)


def test_names_are_unique_and_two_tabs_keep_each_others_vectors(tiny_page):
    page, other = tiny_page, tiny_page.context.new_page()
    other.goto(page.url)
    compile_pair(page, "A loud reply", name="mine")
    compile_pair(other, "A soft reply", name="theirs")
    view = compile_pair(page, "A rude reply", name="mine")
    expect(view.title).to_have_text("mine (2)")
    for tab in (page, other):
        expect(saved_names(tab)).to_have_text(["mine (2)", "theirs", "mine"])
    library_button(page, "mine", "Rename").click()
    page.keyboard.type("theirs\n")
    expect(page.locator("#library-status")).to_contain_text("Another vector has that name.")


@dataclass(frozen=True)
class Kept:
    """A vector is known by the description that made it, and its place in the list by a number."""

    place: int
    name: str
    description: str


class Walk:
    """Does one thing to the page, and the same to a simple model of its list."""

    def __init__(self, page, folder):
        self.page, self.folder, self.draws = page, folder, random.Random(0)
        self.kept, self.undoable, self.chosen, self.step = {}, [], None, 0

    def any(self):
        return self.draws.choice(list(self.kept.values()))

    def make(self):
        made = self.kept[self.step] = Kept(self.step, f"<i>made {self.step}</i>", f"A reply of kind {self.step}")
        compile_pair(self.page, made.description, name=made.name)

    def replace(self):
        old = self.any()
        new = self.kept[old.place] = replace(old, description=f"A reply of kind {self.step}")
        compile_pair(self.page, new.description, name=new.name, replace=True)
        self.undoable.append(old)

    def rename(self):
        old = self.any()
        self.kept[old.place] = replace(old, name=f"renamed {self.step}")
        library_button(self.page, old.name, "Rename").click()
        self.page.keyboard.type(f"renamed {self.step}\n")

    def remove(self):
        self.undoable.append(self.kept.pop(self.any().place))
        library_button(self.page, self.undoable[-1].name, "Remove").click()

    def undo(self):
        old = self.undoable.pop()
        if old.place in self.kept and self.kept[old.place].name != old.name:
            old = replace(old, place=self.step)
        self.kept[old.place] = old
        unfold(self.page, "My vectors")
        self.page.locator("#library").get_by_role("button", name="Undo").click()

    def choose(self):
        self.chosen = self.any().place
        open_tab(self.page, "Steer")
        choose(self.page, "steer-vector", self.kept[self.chosen].name)

    def reopen(self):
        kept, view = self.any(), LadderView(self.page, "compile-ladder")
        library_button(self.page, kept.name, "Reopen in Compile").click()
        expect(self.page.locator("#positive textarea")).to_have_value(kept.description)
        expect(view.title).to_have_text(kept.name)
        view.wait()
        self.check_file(view.button("Download the vector"), kept)

    def download(self):
        kept = self.any()
        self.check_file(library_button(self.page, kept.name, "Download"), kept)

    def reload(self):
        self.page.reload()
        expect(self.page.locator("#tabs [aria-selected=true]")).to_be_visible()

    def check_file(self, button, kept):
        vector = steering.load_vector(downloaded(self.page, button, self.folder))
        assert (vector.name, vector.provenance["pairs"][0][0]) == (kept.name, kept.description)

    def check(self):
        listed = [self.kept[place] for place in sorted(self.kept, reverse=True)]
        expect(saved_names(self.page)).to_have_text([kept.name for kept in listed])
        expect(self.page.locator("#library li .note")).to_have_text(
            [f"Direct compiler: {k.description}" for k in listed]
        )
        if self.chosen is not None:
            name = self.kept[self.chosen].name if self.chosen in self.kept else ""
            expect(self.page.locator("#steer-vector input")).to_have_value(name)


def test_a_random_walk_affects_the_right_vector_each_time(tiny_page, tmp_path):
    walk = Walk(tiny_page, tmp_path)
    actions = ["make", "replace", "rename", "remove", "undo", "undo", "choose", "reopen", "download", "reload"]
    for action in ["make", "make", "choose", *walk.draws.sample(actions * 4, 40)]:
        walk.step += 1
        is_possible = walk.undoable if action == "undo" else walk.kept
        getattr(walk, action if is_possible else "make")()
        walk.check()
        tiny_page.keyboard.press("Escape")

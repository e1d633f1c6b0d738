"""The editor of description pairs, with its hints, its starting points and its drafts."""

import html
import itertools
import re
import textwrap
from collections.abc import AsyncIterator, Sequence
from typing import Any

import gradio as gr
from gradio.components import Component

from nla.register import hints
from steering import limits
from steering.catalogue.behaviours import gallery
from steering.errors import SteeringError
from steering.making.compiling import fits_by_default, with_negatives
from steering.making.drafting import check_sentence, label_for
from steering.making.fitting.examples import checked_requests
from steering.making.fitting.writers import ITSELF
from steering.service.compile_jobs import draft_job
from steering.service.recipes import CompiledRecipe, FittedRecipe, Recipe, descriptions_of, entry_of
from steering.texts.descriptions import Pair, checked_pairs
from steering.ui.backend import INSTANT, RUN, Backend
from steering.ui.components.library import SavedVectors, own_recipes
from steering.ui.components.picker import Choices, follow_library
from steering.ui.components.widgets import Changes, Values, frame, on_choice, widget

FITTED = "fitted"

_ROWS = 6
_SIDES = ("text under “More like this”", "text under “Less like this”")
_COMPILERS = [("Fitted, after a quick one", FITTED), ("Reconstructor, if the model has one", ""), ("Direct", "direct")]
_WRITERS = [("The app's writer", ""), ("The model itself: quicker, and much weaker", ITSELF)]
_GUIDE = """<p class="note">The Reconstructor subtracts one described passage from another. For each,
<b>name its voice</b>, <b>quote a few phrases</b> from it, and <b>guess its next word</b>.
Or let the model draft the first pair for you.</p>"""


class PairEditor:
    def __init__(self, backend: Backend, saved: gr.HTML) -> None:
        self._backend, self._seeds = backend, itertools.count()
        fits = fits_by_default(True, backend.pool.reconstructor)
        self.rows: list[gr.Row] = []
        self.boxes: list[gr.Textbox] = []
        self._add_row()
        with gr.Accordion("Pair editor and Reconstructor", open=False, elem_id="pair-editor"):
            for _ in range(_ROWS - 1):
                self._add_row()
            with gr.Row():
                self.compiler = gr.Radio(_COMPILERS, value=FITTED if fits else "", label="Compiler", elem_id="compiler")
                self.writer = gr.Radio(_WRITERS, value="", label="Writer of the example replies", elem_id="writer")
            gr.HTML(_GUIDE, js_on_load=None)
            with gr.Row(equal_height=True):
                self.sentence = gr.Textbox(
                    label="Say it in one sentence",
                    placeholder="talk like a weary lighthouse keeper",
                    max_lines=1,
                    scale=4,
                    min_width=260,
                    elem_id="sentence",
                )
                draft = gr.Button("Draft from one sentence", scale=2, min_width=200, elem_id="draft")
                # The list differs from visitor to visitor, and a restarted server has forgotten theirs.
                listed: dict[str, Any] = {"value": None, "allow_custom_value": True, "scale": 3, "min_width": 220}
                self.start = gr.Dropdown(_starts(None), label="Or start from", elem_id="start", **listed)
            self.status = widget("status", None, "draft-status")
            self.hints = gr.HTML("", js_on_load=None, elem_id="hints")
            with gr.Row(elem_classes="pair-buttons"):
                self.add = gr.Button("Add a pair to average", size="sm", scale=0, min_width=170)
                self.remove = gr.Button("Remove the last pair", size="sm", scale=0, min_width=170, visible=False)
        self._shown = gr.Number(1, precision=0, visible="hidden")
        self.started_from = on_choice(self.start)
        self.name = gr.Textbox(
            label="Name", placeholder="From the request", max_lines=1, elem_id="compile-name", render=False
        )

        self.inputs: set[Component] = {*self.boxes, self.name, self.sentence, self.compiler, self.writer}
        self._layout = layout = [*self.rows, *self.boxes, self.add, self.remove, self._shown]
        self.outputs = [*layout, self.name, self.sentence, self.compiler, self.writer]
        self.add.click(lambda shown: self._show(shown + 1), self._shown, layout, **INSTANT)
        self.remove.click(lambda shown: self._show(shown - 1), self._shown, layout, **INSTANT)
        follow_library(self.start, saved, _starts)
        edited = [self.compiler, *self.boxes]
        gr.on([self.compiler.change, *(box.change for box in self.boxes)], _hints_html, edited, self.hints, **INSTANT)
        gr.on(
            [draft.click, self.sentence.submit],
            self._draft,
            self.sentence,
            [*self.boxes[:2], self.status, self.compiler],
            **RUN,
        )

    def recipe(self, values: Values) -> CompiledRecipe | FittedRecipe:
        pairs = _pairs([values[box] for box in self.boxes])
        # A row that was added and left blank is no mistake.
        filled = [pair for pair in pairs if "".join(pair).strip()] or pairs[:1]
        if not filled[0][0].strip():
            raise SteeringError("“More like this” is empty: say what the replies should be like.")
        fitted, sentence = values[self.compiler] == FITTED, values[self.sentence] or ""
        checked = checked_pairs([more for more, _ in filled], [less for _, less in filled], _SIDES)
        drafted = sentence.strip() and checked[0][0].startswith(label_for(sentence))
        name = " ".join((values[self.name] or "").split()) or _name_for(sentence if drafted else checked[0][0])
        if fitted:
            return FittedRecipe(name, tuple(checked_requests(checked)), writes_itself=values[self.writer] == ITSELF)
        return CompiledRecipe(name, tuple(with_negatives(checked)), values[self.compiler] or None, sentence)

    def filled(self, chosen: Recipe) -> Changes:
        """Everything that made this vector."""
        recipe = chosen if isinstance(chosen, FittedRecipe) else descriptions_of(chosen)
        if recipe is None:
            return {}
        fields: Changes = {self.name: f"my {recipe.name}" if entry_of(chosen) else recipe.name}
        if isinstance(recipe, FittedRecipe):
            fields |= {self.sentence: "", self.compiler: FITTED, self.writer: ITSELF if recipe.writes_itself else ""}
        else:
            compiler = "direct" if recipe.compiler == "direct" else ""
            fields |= {self.sentence: recipe.instruction, self.compiler: compiler, self.writer: ""}
        return self._show(len(recipe.pairs), recipe.pairs) | fields

    def shows_typed_rows(self, trigger: Any) -> None:
        def show(*texts: str | None) -> Changes:
            count = max((number for number, pair in enumerate(_pairs(texts), 1) if any(pair)), default=1)
            return {part: change for part, change in self._show(count).items() if part not in self.boxes}

        trigger(show, self.boxes, self._layout, **INSTANT)

    def _add_row(self) -> None:
        index = len(self.rows)
        suffix, number = (f"-{index + 1}", f" ({index + 1})") if index else ("", "")
        sides = (
            ("positive", "More like this", "Bring up the sea in every answer"),
            ("negative", "Less like this", "May stay empty"),
        )
        with gr.Row(visible=not index) as row:
            for (side, label, hint), text in zip(sides, ("", "") if index else (_opening(), ""), strict=True):
                options: dict[str, Any] = {"placeholder": hint, "lines": 2, "min_width": 280, "elem_id": side + suffix}
                self.boxes.append(gr.Textbox(text, label=label + number, **options))
        self.rows.append(row)

    def _show(self, count: int, pairs: Sequence[Pair] = ()) -> Changes:
        """Show this many rows, empty the others, and put these pairs in the first."""
        count = max(1, min(count, _ROWS))
        changes: Changes = {row: gr.update(visible=index < count) for index, row in enumerate(self.rows)}
        changes |= dict.fromkeys(self.boxes[2 * count :], "")
        changes |= dict(zip(self.boxes, itertools.chain(*pairs), strict=False))
        buttons = {self.add: gr.update(visible=count < _ROWS), self.remove: gr.update(visible=count > 1)}
        return changes | buttons | {self._shown: count}

    async def _draft(self, sentence: str | None, visitor: gr.Request) -> AsyncIterator[Changes]:
        def request() -> tuple[str, int]:
            check_sentence(sentence or "")
            return sentence or "", next(self._seeds)

        async for update in self._backend.follow(visitor, "draft", draft_job, request):
            changes: Changes = {self.status: frame(update)}
            if update.result:
                changes |= dict(zip(self.boxes, update.result, strict=False)) | {self.compiler: ""}
            yield changes


def _opening() -> str:
    return "Talk like a pirate" if "pirate" in gallery() else "Mention owls in every answer"


def _name_for(request: str) -> str:
    """The request's own words, less those that only introduce it: "Talk like a pirate" is "pirate"."""
    words = re.sub(r"^A reply (in the voice of|that is|written|that lives up to the words) ", "", label_for(request))
    return textwrap.shorten(re.sub(r"^(an?|the) ", "", words), 48, placeholder="") or "compiled"


def _starts(saved: SavedVectors) -> Choices:
    own = [(f"{recipe.name} · yours", key) for key, recipe in own_recipes(saved).items() if descriptions_of(recipe)]
    return own + [(behaviour.label, f"chat:{name}-reconstructor") for name, behaviour in gallery().items()]


def _pairs(texts: Sequence[str | None]) -> list[Pair]:
    return [(positive or "", negative or "") for positive, negative in zip(texts[0::2], texts[1::2], strict=True)]


def _hints_html(compiler: str, *texts: str | None) -> str:
    if compiler == FITTED:
        return ""
    pairs = [pair for pair in _pairs(texts) if "".join(pair).strip()]
    if any(len(text) > limits.TEXT_CHARACTERS for pair in pairs for text in pair):
        found = [f"A description is past the limit of {limits.TEXT_CHARACTERS:,} characters."]
    else:
        place = "Pair {}: " if len(pairs) > 1 else ""
        found = [place.format(number) + hint for number, pair in enumerate(pairs, 1) for hint in hints(*pair)]
    if found or not pairs or not all(text.strip() for pair in pairs for text in pair):
        return f'<ul class="hints">{"".join(f"<li>{html.escape(hint)}</li>" for hint in found)}</ul>'
    return '<p class="hints fine">Each description has a label, quoted phrases and a final-token guess.</p>'

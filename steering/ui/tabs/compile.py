"""Tab Compile: a request in, a vector and its ladder out."""

import functools
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from steering.catalogue.entries import FITTED
from steering.catalogue.prompts import example_prompts
from steering.making.fitting.training import checked_examples
from steering.service.compile_jobs import compile_job
from steering.service.fit_jobs import fit_job
from steering.service.ladder_jobs import LadderRequest
from steering.service.queue import Update
from steering.service.recipes import Recipe, unfitted
from steering.texts.pairs import Example
from steering.ui.backend import INSTANT, RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm, Values
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.pair_editor import PairEditor
from steering.ui.components.picker import OWN, SavedVectors, own_recipes, recipe_for, with_saved
from steering.ui.components.runner import Changes
from steering.ui.components.verbalizer_panel import verbalizer_panel
from steering.ui.components.widgets import download, frame, still, widget
from steering.vectors.files import vector_file_bytes
from steering.vectors.vector import Vector

# About what a fitted vector of the default model takes in the browser.
_FITTED_CHARACTERS = 60_000


class CompileTab:
    def __init__(self, backend: Backend, saved: gr.BrowserState) -> None:
        self._backend, self._saved = backend, saved
        self.editor = PairEditor(backend, saved)
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                self.form = LadderForm(backend, example_prompts(chat=True), "Compile", "compile", chat=True)
                self.editor.name.render()
                self.file = gr.DownloadButton("Download the vector", interactive=False, elem_id="compile-download")
            with gr.Column(scale=3, min_width=320):
                with gr.Tabs() as self.tabs:
                    with gr.Tab("Quick", id="quick", render_children=True):
                        self.quick = ladder_view(backend, "compile-ladder")
                    with gr.Tab("Fitted", id="fitted", render_children=True):
                        self.fitted = ladder_view(backend, "fitted-ladder")
                self.insight = widget("insight", None, "insight")
            with gr.Column(scale=1, min_width=280):
                self.examples = widget("examples", None, "examples")
        self.compiled = gr.Textbox(visible="hidden")
        """A run's number and its vector's key, for the tabs that follow the latest."""
        if backend.pool.has_verbalizer:
            verbalizer_panel(backend, self.editor.inputs, lambda values: unfitted(self.editor.recipe(values)))

        inputs = self.editor.inputs | {saved}
        outputs = [self.tabs, self.quick, self.fitted, self.examples, self.insight, self.file, saved, self.compiled]
        self.form.on_start(self._compile, inputs, outputs, **RUN)
        self.examples.submit(self._fit_again, inputs | set(self.form.fields.values()), outputs, **RUN)
        self.examples.stop(backend.stop, **INSTANT)
        self.editor.start.input(self._examples_of, [self.editor.start, saved], self.examples, **INSTANT)

    async def _compile(self, values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
        def recipe() -> Recipe:
            """A request that is already fitted is not fitted again for a new prompt or seed."""
            typed = self.editor.recipe(values)
            kept = own_recipes(values[self._saved]).get(OWN + typed.name)
            return kept if kept and replace(kept, packed="", examples=(), seed=0) == typed else typed

        steps = (
            self._fit(recipe, values, visitor, self.quick)
            if values[self.editor.compiler] == FITTED
            else self._quick(values, visitor)
        )
        async for changes in steps:
            yield changes

    async def _fit_again(self, values: Values, event: gr.EventData, visitor: gr.Request) -> AsyncIterator[Changes]:
        """With the visitor's examples, or with none for the writer to write new ones."""

        def recipe() -> Recipe:
            typed = self.editor.recipe({**values, self.editor.compiler: FITTED})
            if event.examples is None:
                return replace(typed, seed=random.randrange(10**6))
            return replace(typed, examples=tuple(checked_examples(parse(list[Example], event.examples))))

        async for changes in self._fit(recipe, values, visitor, self.examples):
            yield changes

    async def _quick(self, values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
        changes: Changes = {self.tabs: gr.Tabs(selected="quick")}
        recipe, offered = functools.partial(self.editor.recipe, values), False
        async for update in self._backend.follow(visitor, compile_job, lambda: self._request(values, recipe())):
            if (found := update.result) and not offered:
                offered, changes = True, changes | self._keep(update, recipe(), found.vector, values)
            insight = frame(update, result=found and found.insight)
            yield changes | {self.quick: frame(update, result=found and found.ladder), self.insight: insight}
            changes = {}

    async def _fit(
        self, recipe: Callable[[], Recipe], values: Values, visitor: gr.Request, first: gr.HTML
    ) -> AsyncIterator[Changes]:
        """Each stage has its own widget, which shows the run's progress or its error while it lasts."""
        stages, last = {"quick": self.quick, "examples": self.examples, "fitted": self.fitted}, first
        entered = None
        async for update in self._backend.follow(visitor, fit_job, lambda: self._request(values, recipe())):
            changes: Changes = {}
            if (found := update.result) is None:
                yield {first: frame(update)} | (
                    {self.tabs: gr.Tabs(selected="quick")} if update.state == "error" else {}
                )
                continue
            results = {
                self.quick: found.quick and found.quick.ladder,
                self.examples: found.examples,
                self.fitted: found.fitted and found.fitted.ladder,
            }
            if found.stage != entered:
                finished = replace(update, state="done", message="")
                changes = {part: frame(finished, result=results[part]) for part in (last, self.quick, self.examples)}
                if found.stage != "fitted":
                    changes[self.fitted] = frame(finished, clear=bool(found.quick))
                if found.fitted and found.recipe:
                    changes |= self._keep(update, found.recipe, found.fitted.vector, values)
                if found.fitted or (found.quick and entered is None):
                    changes[self.tabs] = gr.Tabs(selected="fitted" if found.fitted else "quick")
            entered, last, compiled = found.stage, stages[found.stage], found.fitted or found.quick
            insight = frame(update, result=compiled and compiled.insight)
            yield changes | {last: frame(update, result=results[last]), self.insight: insight}

    def _request(self, values: Values, recipe: Recipe) -> LadderRequest:
        # A full list is refused now, not after the wait.
        with_saved(
            values[self._saved], replace(recipe, packed=recipe.packed or " " * _FITTED_CHARACTERS * recipe.is_fitted)
        )
        return self.form.request(values, recipe)

    def _keep(self, update: Update[Any], recipe: Recipe, vector: Vector, values: Values) -> Changes:
        file = gr.update(value=download(vector_file_bytes(vector), vector.name, ".npz"), interactive=True)
        saved = with_saved(values[self._saved], recipe)
        return {self.file: file, self._saved: saved, self.compiled: f"{update.run} {OWN}{recipe.name}"}

    def _examples_of(self, key: str | None, saved: SavedVectors) -> Any:
        return still(recipe_for(key, saved).examples) if key else gr.skip()

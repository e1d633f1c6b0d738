"""Tab Compile: a request in, a vector and its ladder out."""

import random
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from steering.catalogue.prompts import example_prompts
from steering.making.fitting.training import checked_examples
from steering.service.compile_jobs import compile_job
from steering.service.fit_jobs import fit_job
from steering.service.ladder_jobs import LadderRequest
from steering.service.recipes import CompiledRecipe, FittedRecipe, Recipe, descriptions_of
from steering.texts.pairs import Example
from steering.ui.backend import INSTANT, RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.library import OWN, SavedVectors, check_room, named_apart, own_recipes, stem_of, with_saved
from steering.ui.components.pair_editor import FITTED, PairEditor
from steering.ui.components.picker import all_recipes
from steering.ui.components.stale_mark import StaleMark
from steering.ui.components.verbalizer_panel import verbalizer_panel
from steering.ui.components.widgets import Changes, Values, frame, still, widget

# About what a fitted vector of the default model takes in the browser.
_FITTED_CHARACTERS = 80_000
# The ladder on show knows its own vector, so no other can be downloaded in its place.
_DOWNLOAD = """() => {
  const ladders = [...document.querySelectorAll("#compile-views .ladder")];
  ladders.find((ladder) => ladder.offsetParent).dispatchEvent(new Event("download-vector"));
}"""


class CompileTab:
    def __init__(self, backend: Backend, saved: gr.HTML) -> None:
        self._backend, self._saved = backend, saved
        self.editor = editor = PairEditor(backend, saved)
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                self.form = LadderForm(backend, example_prompts(chat=True), "Compile", "compile", chat=True)
                editor.name.render()
                self._replacing = gr.Checkbox(
                    label="Replace a saved vector of the same name", elem_id="compile-replace"
                )
                gr.Button("Download the vector", elem_id="compile-download").click(None, js=_DOWNLOAD)
            with gr.Column(scale=3, min_width=320):
                with gr.Tabs(elem_id="compile-views") as self.tabs:
                    with gr.Tab("Quick", id="quick"):
                        self.quick = ladder_view(backend, "compile-ladder", "compile/quick")
                    with gr.Tab("Fitted", id="fitted"):
                        self.fitted = ladder_view(backend, "fitted-ladder", "compile/fitted")
                self.insight = widget("insight", None, "insight")
            with gr.Column(scale=1, min_width=280):
                self.examples = widget("examples", None, "examples")
        self.compiled = gr.Textbox(visible="hidden")
        """The latest vector's digest and key, for the tabs that follow it."""
        if backend.pool.has_verbalizer:
            verbalizer_panel(backend, editor.inputs, self._described)

        made_by = [*editor.boxes, editor.compiler, editor.writer, *self.form.fields.values()]
        self._mark = StaleMark([self.quick, self.fitted], made_by, saved)
        self._examples_mark = StaleMark([self.examples], editor.boxes, saved)
        inputs = editor.inputs | {saved, self._replacing}
        outputs = [self.tabs, self.quick, self.fitted, self.examples, self.insight, editor.name, saved, self.compiled]
        self.form.on_start(self._compile, inputs, outputs, **RUN)
        self.examples.submit(self._fit_again, inputs | set(self.form.fields.values()), outputs, **RUN)
        self.examples.stop(backend.stopper("compile"), **INSTANT)
        editor.started_from(self._start_from, [editor.start, saved], [*editor.outputs, self.examples], **INSTANT)

    def reopens(self, trigger: Any, tabs: gr.Tabs) -> None:
        def reopen(saved: SavedVectors, event: gr.EventData) -> Changes:
            return self._start_from(OWN + event.name, saved) | {tabs: gr.Tabs(selected="compile")}

        trigger(reopen, self._saved, [tabs, *self.editor.outputs, self.examples], **INSTANT)

    def _start_from(self, key: str | None, saved: SavedVectors) -> Changes:
        recipe = all_recipes(saved).get(key or "")
        if recipe is None:
            return {self.examples: gr.skip()}
        filled = self.editor.filled(recipe)
        examples = recipe.examples if isinstance(recipe, FittedRecipe) else ()
        form = self._examples_mark.form(filled) if examples else {}
        return filled | {self.examples: still(examples, form=form)}

    def _described(self, values: Values) -> CompiledRecipe:
        described = descriptions_of(self.editor.recipe(values))
        assert described
        return described

    def _typed_request(self, values: Values) -> FittedRecipe:
        typed = self.editor.recipe({**values, self.editor.compiler: FITTED})
        assert isinstance(typed, FittedRecipe)
        return typed

    async def _compile(self, values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
        def recipe() -> Recipe:
            """A request that is already fitted is not fitted again for a new prompt or seed."""
            typed = self._typed_request(values)
            same = [
                kept
                for kept in own_recipes(values[self._saved]).values()
                if isinstance(kept, FittedRecipe)
                and stem_of(kept.name) == stem_of(typed.name)
                and replace(kept, name=typed.name, packed="", examples=(), seed=0) == typed
            ]
            exact = [kept for kept in same if values[self.editor.name] and kept.name == typed.name]
            return (exact or same or [typed])[-1]

        fitted = values[self.editor.compiler] == FITTED
        async for changes in self._fit(recipe, values, visitor, self.quick) if fitted else self._quick(values, visitor):
            yield changes

    async def _fit_again(self, values: Values, event: gr.EventData, visitor: gr.Request) -> AsyncIterator[Changes]:
        """With the visitor's examples, or with none for the writer to write new ones."""

        def recipe() -> Recipe:
            typed = self._typed_request(values)
            if event.examples is None:
                return replace(typed, seed=random.randrange(10**6))
            return replace(typed, examples=tuple(checked_examples(parse(list[Example], event.examples))))

        async for changes in self._fit(recipe, values, visitor, self.examples):
            yield changes

    async def _quick(self, values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
        def request() -> LadderRequest:
            return self._request(values, self.editor.recipe(values))

        changes: Changes = {self.tabs: gr.Tabs(selected="quick")}
        kept, form = False, self._mark.form(values)
        async for update in self._backend.follow(visitor, "compile", compile_job, request):
            found = update.result
            if found and not kept:
                kept, changes = True, changes | self._keep(request().recipe, values)
            ladder = frame(update, result=found and found.ladder, form=form)
            yield changes | {self.quick: ladder, self.insight: frame(update, result=found and found.insight)}
            changes = {}

    async def _fit(
        self, recipe: Callable[[], Recipe], values: Values, visitor: gr.Request, first: gr.HTML
    ) -> AsyncIterator[Changes]:
        """Each stage has its own widget, which shows the run's progress or its error while it lasts."""
        stages, last = {"quick": self.quick, "examples": self.examples, "fitted": self.fitted}, first
        forms = dict.fromkeys(stages.values(), self._mark.form(values))
        forms[self.examples] = self._examples_mark.form(values)
        entered = None
        async for update in self._backend.follow(visitor, "compile", fit_job, lambda: self._request(values, recipe())):
            changes: Changes = {}
            found = update.result
            if found is None:
                yield {first: frame(update)} | (
                    {self.tabs: gr.Tabs(selected="quick")} if update.state == "error" and first is self.quick else {}
                )
                continue
            results = {
                self.quick: found.quick and found.quick.ladder,
                self.examples: found.examples,
                self.fitted: found.fitted and found.fitted.ladder,
            }
            if found.stage != entered:
                finished = replace(update, state="done", message="")
                parts = (last, self.quick, self.examples)
                changes = {part: frame(finished, result=results[part], form=forms[part]) for part in parts}
                if found.stage != "fitted":
                    changes[self.fitted] = frame(finished, clear=bool(found.quick))
                if found.fitted and found.recipe:
                    changes |= self._keep(found.recipe, values)
                if found.fitted or (found.quick and entered is None):
                    changes[self.tabs] = gr.Tabs(selected="fitted" if found.fitted else "quick")
            entered, last, compiled = found.stage, stages[found.stage], found.fitted or found.quick
            insight = frame(update, result=compiled and compiled.insight)
            yield changes | {last: frame(update, result=results[last], form=forms[last]), self.insight: insight}

    def _request(self, values: Values, recipe: Recipe) -> LadderRequest:
        (recipe,) = named_apart(values[self._saved], [recipe], values[self._replacing])
        # A full list is refused now, not after the wait.
        as_saved = recipe
        if isinstance(recipe, FittedRecipe) and not recipe.packed:
            as_saved = replace(recipe, packed=" " * _FITTED_CHARACTERS)
        check_room(values[self._saved], [as_saved])
        return self.form.request(values, recipe)

    def _keep(self, recipe: Recipe, values: Values) -> Changes:
        saved = with_saved(values[self._saved], [recipe], values[self._replacing])
        changes: Changes = {self._saved: saved, self.compiled: f"{saved['add'][0]['digest']} {OWN}{recipe.name}"}
        typed = " ".join((values[self.editor.name] or "").split())
        return changes | ({self.editor.name: recipe.name} if typed and typed != recipe.name else {})

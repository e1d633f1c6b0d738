"""Tab Steer: pick a vector, and drag α."""

import json
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import gradio as gr

from steering import defaults
from steering.catalogue.ladders import prompts_for, stored_ladder
from steering.catalogue.prompts import example_prompts
from steering.errors import SteeringError
from steering.service.ladder_jobs import LadderRequest, RungRequest, ladder_job
from steering.service.recipes import Recipe, entry_of, exported_rung
from steering.ui.backend import INSTANT, RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.library import OWN, SavedVectors, named_apart, with_saved
from steering.ui.components.picker import all_recipes, key_of, layer_choices, recipe_for, vector_picker
from steering.ui.components.stale_mark import StaleMark
from steering.ui.components.upload_panel import upload_panel
from steering.ui.components.widgets import Changes, Values, frame, on_choice, still

_LINK = "#rung="
_OPENING = f"author:{defaults.VECTOR}"


class SteerTab:
    def __init__(self, backend: Backend, saved: gr.HTML) -> None:
        self._backend, self._saved, pool = backend, saved, backend.pool
        opening = recipe_for(_OPENING)
        with gr.Row():
            with gr.Column(scale=1, min_width=300):
                self.vector = vector_picker(pool, saved, _OPENING, "steer-vector")
                self.layer = gr.Dropdown(
                    layer_choices(pool, opening),
                    value="",
                    label="Layer",
                    allow_custom_value=True,
                    elem_id="steer-layer",
                )
                self.form = form = LadderForm(backend, example_prompts(chat=False), "Generate", "steer", chat=False)
                uploaded, chosen = upload_panel(backend, saved, self.vector), on_choice(self.vector)
            with gr.Column(scale=3, min_width=320, elem_classes="steer-view"):
                self.view = ladder_view(backend, "steer-ladder", "steer", opens_links=True)

        self._mark = StaleMark([self.view], [self.vector, self.layer, *form.fields.values()], saved)
        # Run 0 gives way to the ladder that a visitor had before a reload.
        self.view.value = self._stored_frame(opening) | {"run": 0}
        self._picked = [self.view, self.layer, *form.fields.values()]
        gr.on([chosen, uploaded], self._pick, [self.vector, form.prompt, saved], self._picked, **INSTANT)
        suited = [self.layer, form.system_panel, *form.examples]
        gr.on([self.vector.change, saved.change], self._suit, [self.vector, saved], suited, **INSTANT)
        form.on_start(self._generate, {self.vector, self.layer, saved}, [self.view, self.layer], **RUN)

    def opens_vectors(self, trigger: Any, tabs: gr.Tabs) -> None:
        def open_vector(prompt: str, saved: SavedVectors, event: gr.EventData, visitor: gr.Request) -> Changes:
            key = OWN + event.name
            return self._pick(key, prompt, saved, visitor) | {self.vector: key, tabs: gr.Tabs(selected="steer")}

        trigger(open_vector, [self.form.prompt, self._saved], [tabs, self.vector, *self._picked], **INSTANT)

    def opens_cells(self, heatmap: gr.HTML, tabs: gr.Tabs) -> None:
        async def open_cell(saved: SavedVectors, event: gr.EventData, visitor: gr.Request) -> AsyncIterator[Changes]:
            async for changes in self._open(lambda: parse(RungRequest, event.request), saved, tabs, visitor):
                yield changes

        heatmap.submit(open_cell, self._saved, [tabs, self.vector, self._saved, *self._picked], **RUN)

    def opens_links(self, tabs: gr.Tabs) -> None:
        """The view watches the address, and sends a link's fragment with its `play` event."""

        async def open_link(saved: SavedVectors, event: gr.EventData, visitor: gr.Request) -> AsyncIterator[Changes]:
            def wanted() -> RungRequest:
                try:
                    return parse(RungRequest, json.loads(unquote(str(event.fragment).removeprefix(_LINK))))
                except (json.JSONDecodeError, RecursionError):
                    raise SteeringError("This link is damaged or cut short: ask for it again.") from None

            async for changes in self._open(wanted, saved, tabs, visitor):
                yield changes

        self.view.play(open_link, self._saved, [tabs, self.vector, self._saved, *self._picked], **RUN)

    async def _open(
        self, wanted: Callable[[], RungRequest], saved: SavedVectors, tabs: gr.Tabs, visitor: gr.Request
    ) -> AsyncIterator[Changes]:
        """Come to this tab, fill its fields, and write the ladder with the slider at one α."""
        changes: Changes = {tabs: gr.Tabs(selected="steer")}
        shown: dict[str, Any] = {}

        def request() -> LadderRequest:
            rung = wanted()
            recipe, layer = rung.ladder.recipe, rung.ladder.layer
            if not entry_of(recipe):
                (recipe,) = named_apart(saved, [recipe])
                changes[self._saved] = with_saved(saved, [recipe])
            changes.update({self.vector: key_of(recipe), self.layer: "" if layer is None else str(layer)})
            changes.update(self.form.filled(rung.ladder))
            shown.update(choose=rung.alpha, form=self._mark.form(changes))
            return replace(rung.ladder, recipe=recipe, through=rung.alpha)

        async for update in self._backend.follow(visitor, "steer", ladder_job, request):
            yield changes | {self.view: frame(update, result=update.result, **shown)}
            changes = {}

    def _pick(self, key: str, prompt: str, saved: SavedVectors, visitor: gr.Request) -> Changes:
        """Show the vector's stored ladder, and set the form as its file was exported."""
        recipes = all_recipes(saved)
        if key not in recipes:
            return {self.view: gr.skip()}
        self._backend.stopper("steer")(visitor)
        recipe, fields = recipes[key], self.form.fields
        changes: Changes = {self.view: self._stored_frame(recipe), self.layer: ""}
        if any(prompt in prompts_for(entry_of(other), other.role) for other in recipes.values()):
            changes[self.form.prompt] = prompts_for(entry_of(recipe), recipe.role)[0]
        exported = exported_rung(recipe)
        if exported:
            changes[fields["direction"]] = "away" if exported.alpha < 0 else "toward"
            changes[fields["operation"]] = "add"
            changes[fields["scale"]] = exported.scale
            changes[fields["reply_only"]] = "" if exported.reply_only is None else str(exported.reply_only)
        return changes

    def _stored_frame(self, recipe: Recipe) -> Any:
        stored = stored_ladder(entry_of(recipe), recipe.role)
        if stored is None:
            exported = f" It was exported at {exported_rung(recipe)}." if exported_rung(recipe) else ""
            return still(None, f"Press Generate to write a ladder with this vector.{exported}", clear=True)
        # Its seed was chosen for it, and is in its caption.
        made_by = self.form.filled(replace(parse(LadderRequest, stored["request"]), seed=0))
        return still(stored, form=self._mark.form(made_by | {self.vector: key_of(recipe), self.layer: ""}))

    def _suit(self, key: str, saved: SavedVectors) -> Any:
        """The layers, fields and prompts that go with the vector, however it came to be chosen."""
        recipe = all_recipes(saved).get(key)
        if recipe is None:
            return gr.skip()
        layers = gr.update(choices=layer_choices(self._backend.pool, recipe))
        return [layers, gr.update(visible=recipe.role == "chat"), *prompts_for(entry_of(recipe), recipe.role)]

    async def _generate(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        def request() -> LadderRequest:
            recipe = recipe_for(values[self.vector], values[self._saved])
            return self.form.request(values, recipe, layer=values[self.layer])

        async for update in self._backend.follow(visitor, "steer", ladder_job, request):
            layers: Any = gr.skip()
            if update.state == "done":
                layers = gr.update(choices=layer_choices(self._backend.pool, request().recipe))
            yield [frame(update, result=update.result, form=self._mark.form(values)), layers]

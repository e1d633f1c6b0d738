"""Tab Steer: pick a vector, and drag α."""

import json
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import gradio as gr

from steering.catalogue.ladders import prompts_for, stored_ladder
from steering.catalogue.prompts import example_prompts
from steering.errors import SteeringError
from steering.service.file_jobs import Upload, upload_job
from steering.service.ladder_jobs import LadderRequest, RungRequest, ladder_job
from steering.service.recipes import Recipe
from steering.ui.backend import INSTANT, RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm, Values
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.picker import (
    OWN,
    SavedVectors,
    all_recipes,
    key_of,
    layer_choices,
    recipe_for,
    renamed_to_fit,
    vector_picker,
    with_saved,
    without_saved,
)
from steering.ui.components.runner import Changes, Runner
from steering.ui.components.widgets import frame, still
from steering.vectors.importing import VECTOR_SUFFIXES

_LINK = "#rung="
_OPENING = "author:shakespeare-fitted"


class SteerTab:
    def __init__(self, backend: Backend, saved: gr.BrowserState) -> None:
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
                self.form = LadderForm(backend, example_prompts(chat=False), "Generate", "steer", chat=False)
                forget = gr.Button("Forget this vector", size="sm", visible=False)
                self._upload_panel()
            with gr.Column(scale=3, min_width=320, elem_classes="steer-view"):
                self.view = ladder_view(backend, "steer-ladder", stored_ladder(opening.entry, opening.role))

        form = self.form
        picking = [self.vector, form.prompt, saved]
        picked = [self.view, self.layer, form.prompt, form.system_panel, forget, *form.examples]
        gr.on([self.vector.input, self._uploaded.change], self._pick, picking, picked, **INSTANT)
        forget.click(self._forget, [self.vector, saved], [self.vector, saved], **INSTANT).then(
            self._pick, picking, picked, **INSTANT
        )
        form.on_start(self._generate, {self.vector, self.layer, saved}, [self.view, self.layer], **RUN)

    def opens_cells(self, heatmap: gr.HTML, tabs: gr.Tabs) -> None:
        async def open_cell(event: gr.EventData, visitor: gr.Request) -> AsyncIterator[dict[Any, Any]]:
            async for changes in self._open(lambda: parse(RungRequest, event.request), tabs, visitor):
                yield changes

        heatmap.submit(open_cell, None, self._filled(tabs), **RUN)

    def opens_links(self, page: gr.Blocks, tabs: gr.Tabs) -> None:
        link = gr.Textbox(visible="hidden")

        async def open_link(fragment: str, saved: SavedVectors, visitor: gr.Request) -> AsyncIterator[dict[Any, Any]]:
            kept = {}
            if not fragment:
                yield {link: ""}
                return

            def wanted() -> RungRequest:
                try:
                    rung = parse(RungRequest, json.loads(unquote(fragment.removeprefix(_LINK))))
                except (json.JSONDecodeError, RecursionError):
                    raise SteeringError("This link is damaged or cut short: ask for it again.") from None
                if rung.ladder.recipe.shipped:
                    return rung
                recipe = renamed_to_fit(saved, rung.ladder.recipe)
                kept[self._saved] = with_saved(saved, recipe)
                return replace(rung, ladder=replace(rung.ladder, recipe=recipe))

            async for changes in self._open(wanted, tabs, visitor):
                yield changes | kept
                kept.clear()

        page.load(None, None, link, js=f"() => location.hash.startsWith('{_LINK}') ? location.hash : ''")
        link.change(open_link, [link, self._saved], [*self._filled(tabs), self._saved, link], **RUN)

    def _upload_panel(self) -> None:
        pool = self._backend.pool
        with gr.Accordion("Upload a vector", open=False):
            file = gr.File(label=", ".join(VECTOR_SUFFIXES), file_types=list(VECTOR_SUFFIXES), elem_id="upload-file")
            models = [("As the file says", ""), *((pool.short_name(role), role) for role in pool.names)]
            model = gr.Radio(models, value="", label="Its model")
            layer = gr.Textbox(label="Its layer", placeholder="As the file says", elem_id="upload-layer")
            runner = Runner(self._backend, "Add it", "upload")

        def request(values: Values) -> Upload:
            if not values[file]:
                raise SteeringError("Choose a file first.")
            typed = (values[layer] or "").strip() or None
            return parse(Upload, {"path": values[file], "role": values[model] or None, "layer": typed})

        def show(recipes: list[Recipe], values: Values) -> Changes:
            kept, added = values[self._saved], []
            for recipe in recipes:
                added.append(renamed_to_fit(kept, recipe))
                kept = with_saved(kept, added[-1])
            return {self._saved: kept, self.vector: key_of(added[0]), self._uploaded: uuid.uuid4().hex}

        self._uploaded = gr.Textbox(visible="hidden")
        runner.runs(
            upload_job, request, show, {file, model, layer, self._saved}, [self._saved, self.vector, self._uploaded]
        )

    def _filled(self, tabs: gr.Tabs) -> list[Any]:
        return [tabs, self.view, self.vector, self.layer, self.form.system_panel, *self.form.fields.values()]

    async def _open(
        self, wanted: Callable[[], RungRequest], tabs: gr.Tabs, visitor: gr.Request
    ) -> AsyncIterator[dict[Any, Any]]:
        """Come to this tab, fill its fields, and write the ladder with the slider at one α."""
        changes: dict[Any, Any] = {tabs: gr.Tabs(selected="steer")}
        chosen = {}

        def request() -> LadderRequest:
            rung = wanted()
            recipe, layer, chosen["choose"] = rung.ladder.recipe, rung.ladder.layer, rung.alpha
            layers = layer_choices(self._backend.pool, recipe)
            changes[self.layer] = gr.update(choices=layers, value="" if layer is None else str(layer))
            changes[self.form.system_panel] = gr.update(visible=recipe.role == "chat")
            changes.update({self.vector: key_of(recipe)} | self.form.filled(rung.ladder))
            return replace(rung.ladder, through=rung.alpha)

        async for update in self._backend.follow(visitor, ladder_job, request):
            yield changes | {self.view: frame(update, result=update.result) | chosen}
            changes = {}

    def _pick(self, key: str, prompt: str, saved: SavedVectors, visitor: gr.Request) -> Any:
        """Show the vector's stored ladder, and offer prompts that suit it."""
        recipes = all_recipes(saved)
        if key not in recipes:
            return gr.skip()
        self._backend.stop(visitor)
        recipe = recipes[key]
        stored, examples = stored_ladder(recipe.entry, recipe.role), prompts_for(recipe.entry, recipe.role)
        untouched = any(prompt in prompts_for(other.entry, other.role) for other in recipes.values())
        return [
            still(stored, "" if stored else "Press Generate to write a ladder with this vector.") | {"clear": True},
            gr.update(choices=layer_choices(self._backend.pool, recipe), value=""),
            examples[0] if untouched else gr.skip(),
            gr.update(visible=recipe.role == "chat"),
            gr.update(visible=key.startswith(OWN)),
            *examples,
        ]

    def _forget(self, key: str, saved: SavedVectors) -> list[Any]:
        return [_OPENING, without_saved(saved, key)]

    async def _generate(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        def request() -> LadderRequest:
            recipe = recipe_for(values[self.vector], values[self._saved])
            return self.form.request(values, recipe, layer=values[self.layer])

        async for update in self._backend.follow(visitor, ladder_job, request):
            layers: Any = gr.skip()
            if update.state == "done":
                layers = gr.update(choices=layer_choices(self._backend.pool, request().recipe))
            yield [frame(update, result=update.result), layers]

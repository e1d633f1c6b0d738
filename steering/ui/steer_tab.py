"""Tab Steer: pick a vector, and drag α."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.ui.backend import INSTANT, RUN, Backend
from steering.ui.ladder_form import LadderForm, Values
from steering.ui.ladder_view import ladder_view
from steering.ui.picker import layer_choices, recipe_for, vector_choices
from steering.ui.web import frame, still
from steering.workflows.catalogue import example_prompts
from steering.workflows.ladders import LadderRequest, ladder_job
from steering.workflows.stored_ladders import stored_ladder

_OPENING = "author:shakespeare"


class SteerTab:
    def __init__(self, backend: Backend) -> None:
        self._backend, lab = backend, backend.lab
        with gr.Row():
            with gr.Column(scale=1, min_width=300):
                self.vector = gr.Dropdown(vector_choices(lab), value=_OPENING, label="Vector", elem_id="steer-vector")
                self.layer = gr.Dropdown(
                    layer_choices(lab, "author"),
                    value="",
                    label="Layer",
                    allow_custom_value=True,
                    elem_id="steer-layer",
                )
                self.form = LadderForm(backend, example_prompts(chat=False), "Generate", "steer", chat=False)
            with gr.Column(scale=3, min_width=320, elem_classes="steer-view"):
                self.view = ladder_view(backend, "steer-ladder", stored_ladder(recipe_for(_OPENING)))

        form = self.form
        picked = [self.view, self.layer, form.prompt, form.system_panel, *form.examples]
        self.vector.input(self._pick, [self.vector, form.prompt], picked, **INSTANT)
        form.on_start(self._generate, {self.vector, self.layer}, [self.view, self.layer], **RUN)

    def _pick(self, key: str, prompt: str, visitor: gr.Request) -> list[Any]:
        """Show the vector's stored ladder, and offer prompts that suit its model."""
        self._backend.stop(visitor)
        recipe = recipe_for(key)
        chat = recipe.role == "chat"
        stored = stored_ladder(recipe)
        examples = example_prompts(chat)
        untouched = prompt in example_prompts(chat=True) + example_prompts(chat=False)
        return [
            still(stored, "" if stored else "Press Generate to write a ladder with this vector."),
            gr.update(choices=layer_choices(self._backend.lab, recipe.role), value=""),
            examples[0] if untouched else gr.skip(),
            gr.update(visible=chat),
            *examples,
        ]

    async def _generate(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        def request() -> LadderRequest:
            recipe = recipe_for(values[self.vector])
            hidden = {} if recipe.role == "chat" else {"system": ""}
            return self.form.request(values, recipe, layer=values[self.layer], **hidden)

        async for update in self._backend.follow(visitor, ladder_job, request):
            layers: Any = gr.skip()
            if update.state == "done":
                layers = gr.update(choices=layer_choices(self._backend.lab, request().recipe.role))
            yield [frame(update, "ladder"), layers]

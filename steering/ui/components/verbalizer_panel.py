"""Put the edited vector, or a token's activation, into words."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import gradio as gr

from steering.making.verbalizing import Explanation
from steering.service.compile_jobs import VerbalizeRequest, verbalize_job
from steering.service.recipes import CompiledRecipe
from steering.ui.backend import RUN, Backend, parse
from steering.ui.components.widgets import Values, frame, widget


def verbalizer_panel(backend: Backend, editor: set[Any], recipe_of: Callable[[Values], CompiledRecipe]) -> None:
    with gr.Accordion("Verbalizer: from an activation back to words", open=False):
        of_vector = gr.Button("Describe this vector")
        with gr.Row(equal_height=True):
            text = gr.Textbox(label="Or a text", scale=4, elem_id="verbalize-text")
            token = gr.Number(-1, label="Its token", info="0 is the first, and −1 the last.", scale=1)
            of_token = gr.Button("Describe that token", scale=1)
        status, answer = widget("status", None, "verbalize-status"), gr.Textbox(label="Explanation", interactive=False)

    def handler(request: Callable[[Values], VerbalizeRequest]) -> Callable[..., AsyncIterator[list[Any]]]:
        async def describe(values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
            async for update in backend.follow(visitor, "verbalize", verbalize_job, lambda: request(values)):
                yield [frame(update), _written(update.result) if update.result else gr.skip()]

        return describe

    def token_request(values: Values) -> VerbalizeRequest:
        return parse(VerbalizeRequest, {"subject": values[text] or "", "token": values[token]}, {"token": token.label})

    of_vector.click(handler(lambda values: VerbalizeRequest(recipe_of(values))), editor, [status, answer], **RUN)
    of_token.click(handler(token_request), {text, token}, [status, answer], **RUN)


def _written(found: Explanation) -> str:
    cosine = "needs a Reconstructor for this layer" if found.round_trip is None else f"{found.round_trip:.2f}"
    return f"{found.text}\n\nOf “{found.subject}”. Round-trip cosine: {cosine}."

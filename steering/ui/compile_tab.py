"""Tab Compile: two descriptions in, a vector and its ladder out."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.ui.backend import RUN, Backend
from steering.ui.ladder_form import LadderForm, Values
from steering.ui.ladder_view import ladder_view
from steering.ui.web import download, frame
from steering.vectors.compiling import checked_pairs
from steering.vectors.files import vector_file_bytes
from steering.workflows.catalogue import example_prompts, worked_example
from steering.workflows.ladders import LadderRequest, ladder_job
from steering.workflows.recipes import Recipe

_GUIDE = """<p class="note">Describe two passages: one that shows the behaviour, and one that shows its opposite.
Name the voice, quote a few phrases from it, and guess its next word. The vector is the difference between them.</p>"""


class CompileTab:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        example = worked_example()
        gr.HTML(_GUIDE, js_on_load=None)
        with gr.Row():
            self.positive = gr.Textbox(
                example["positive"], label="Steer toward", lines=4, min_width=280, elem_id="positive"
            )
            self.negative = gr.Textbox(
                example["negative"], label="Steer away from", lines=4, min_width=280, elem_id="negative"
            )
        with gr.Row():
            with gr.Column(scale=1, min_width=300):
                self.name = gr.Textbox(example["name"], label="Name", max_lines=1, elem_id="compile-name")
                self.form = LadderForm(backend, example_prompts(chat=True), "Compile", "compile", chat=True)
                self.file = gr.DownloadButton("Download the vector", interactive=False, elem_id="compile-download")
            with gr.Column(scale=3, min_width=320):
                self.view = ladder_view(backend, "compile-ladder")
        self.form.on_start(self._compile, {self.positive, self.negative, self.name}, [self.view, self.file], **RUN)

    async def _compile(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        def request() -> LadderRequest:
            pairs = checked_pairs(values[self.positive], values[self.negative])
            return self.form.request(
                values, Recipe(" ".join(values[self.name].split()) or "compiled", pairs=tuple(pairs))
            )

        offered = False
        async for update in self._backend.follow(visitor, ladder_job, request):
            file: Any = gr.skip()
            if not offered and (vector := update.results.get("vector")):
                offered = True
                file = gr.update(value=download(vector_file_bytes(vector), vector.name, ".npz"), interactive=True)
            yield [frame(update, "ladder"), file]

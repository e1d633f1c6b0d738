"""Tab Compile: two descriptions in, a vector and its ladder out."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.catalogue.prompts import example_prompts
from steering.service.compile_jobs import compile_job
from steering.service.ladder_jobs import LadderRequest
from steering.ui.backend import RUN, Backend
from steering.ui.components.ladder_form import LadderForm, Values
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.pair_editor import PairEditor
from steering.ui.components.picker import OWN, with_saved
from steering.ui.components.verbalizer_panel import verbalizer_panel
from steering.ui.components.widgets import download, frame, widget
from steering.vectors.files import vector_file_bytes

_COMPILERS = [("Reconstructor, if the model has one", ""), ("Direct", "direct")]


class CompileTab:
    def __init__(self, backend: Backend, saved: gr.BrowserState) -> None:
        self._backend, self._saved = backend, saved
        self.editor = PairEditor(backend, saved)
        with gr.Row():
            with gr.Column(scale=1, min_width=300):
                self.editor.name.render()
                self.form = LadderForm(backend, example_prompts(chat=True), "Compile", "compile", chat=True)
                with gr.Accordion("Compiler", open=False):
                    self.compiler = gr.Radio(_COMPILERS, value="", label="Compiler", show_label=False)
                self.file = gr.DownloadButton("Download the vector", interactive=False, elem_id="compile-download")
            with gr.Column(scale=3, min_width=320):
                self.view = ladder_view(backend, "compile-ladder")
                self.insight = widget("insight", None, "insight")
        self.compiled = gr.Textbox(visible="hidden")
        """A run's number and its vector's key, for the tabs that follow the latest."""
        inputs = self.editor.inputs | {self.compiler}
        if backend.pool.has_verbalizer:
            verbalizer_panel(backend, inputs, lambda values: self.editor.recipe(values, values[self.compiler] or None))
        self.form.on_start(
            self._compile, inputs | {saved}, [self.view, self.insight, self.file, saved, self.compiled], **RUN
        )

    async def _compile(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        saved = None

        def request() -> LadderRequest:
            nonlocal saved
            recipe = self.editor.recipe(values, values[self.compiler] or None)
            saved = with_saved(values[self._saved], recipe)
            return self.form.request(values, recipe)

        offered = False
        async for update in self._backend.follow(visitor, compile_job, request):
            kept: list[Any] = [gr.skip()] * 3
            if not offered and update.result:
                offered, vector = True, update.result.vector
                file = download(vector_file_bytes(vector), vector.name, ".npz")
                kept = [gr.update(value=file, interactive=True), saved, f"{update.run} {OWN}{vector.name}"]
            found = update.result
            yield [frame(update, result=found and found.ladder), frame(update, result=found and found.insight), *kept]

"""Tab Compile: two descriptions in, a vector and its ladder out."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.ui.backend import RUN, Backend
from steering.ui.ladder_form import LadderForm, Values
from steering.ui.ladder_view import ladder_view
from steering.ui.pair_editor import PairEditor
from steering.ui.picker import OWN, shelved
from steering.ui.verbalizer_panel import verbalizer_panel
from steering.ui.web import download, frame, widget
from steering.vectors.files import vector_file_bytes
from steering.workflows.catalogue import example_prompts
from steering.workflows.inspecting import compile_job
from steering.workflows.ladders import LadderRequest

_COMPILERS = [("Reconstructor, if the model has one", ""), ("Direct", "direct")]


class CompileTab:
    def __init__(self, backend: Backend, shelf: gr.BrowserState) -> None:
        self._backend, self._shelf = backend, shelf
        self.editor = PairEditor(backend, shelf)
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
        if backend.lab.has_verbalizer:
            verbalizer_panel(backend, inputs, lambda values: self.editor.recipe(values, values[self.compiler] or None))
        self.form.on_start(
            self._compile, inputs | {shelf}, [self.view, self.insight, self.file, shelf, self.compiled], **RUN
        )

    async def _compile(self, values: Values, visitor: gr.Request) -> AsyncIterator[list[Any]]:
        shelf = None

        def request() -> LadderRequest:
            nonlocal shelf
            recipe = self.editor.recipe(values, values[self.compiler] or None)
            shelf = shelved(values[self._shelf], recipe)
            return self.form.request(values, recipe)

        offered = False
        async for update in self._backend.follow(visitor, compile_job, request):
            kept: list[Any] = [gr.skip()] * 3
            if not offered and (vector := update.results.get("vector")):
                offered = True
                file = download(vector_file_bytes(vector), vector.name, ".npz")
                kept = [gr.update(value=file, interactive=True), shelf, f"{update.run} {OWN}{vector.name}"]
            yield [frame(update, "ladder"), frame(update, "insight"), *kept]

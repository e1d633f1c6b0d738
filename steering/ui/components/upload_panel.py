"""Add a vector file to the visitor's own vectors."""

import uuid
from typing import Any

import gradio as gr

from steering.defaults import LAYER_NUMBERING
from steering.errors import SteeringError
from steering.service.file_jobs import Upload, upload_job
from steering.service.recipes import FileRecipe
from steering.ui.backend import Backend, parse
from steering.ui.components.library import named_apart, with_saved
from steering.ui.components.picker import key_of
from steering.ui.components.runner import Runner, Work
from steering.ui.components.widgets import Changes, Values
from steering.vectors.importing import VECTOR_SUFFIXES


def upload_panel(backend: Backend, saved: gr.HTML, picker: gr.Dropdown) -> Any:
    """Returns the event of the picker having moved to a new vector."""
    pool, uploaded = backend.pool, gr.Textbox(visible="hidden")
    with gr.Accordion("Upload a vector", open=False):
        file = gr.File(label=" ".join(VECTOR_SUFFIXES), file_types=list(VECTOR_SUFFIXES), elem_id="upload-file")
        models = [("As the file says", ""), *((pool.short_name(role), role) for role in pool.names)]
        model = gr.Radio(models, value="", label="Its model")
        layer = gr.Textbox(
            label="Its layer", placeholder="As the file says", info=LAYER_NUMBERING, elem_id="upload-layer"
        )
        runner = Runner(backend, "Add it", "upload")

    def request(values: Values) -> Upload:
        if not values[file]:
            raise SteeringError("Choose a file first.")
        data = {"path": values[file], "role": values[model] or None, "layer": (values[layer] or "").strip() or None}
        return parse(Upload, data, {"layer": layer.label})

    def show(recipes: list[FileRecipe], values: Values) -> Changes:
        added = named_apart(values[saved], recipes)
        return {saved: with_saved(values[saved], added), picker: key_of(added[0]), uploaded: uuid.uuid4().hex}

    runner.runs(Work(upload_job, request, show), {file, model, layer, saved}, [saved, picker, uploaded], None)
    return uploaded.change

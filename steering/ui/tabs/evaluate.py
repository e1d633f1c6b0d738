"""Tab Evaluate: a vector's effect on held-out contrast pairs."""

import json
from pathlib import Path

import gradio as gr

from steering import defaults
from steering.analysis.effects import Evaluation
from steering.catalogue.behaviours import gallery
from steering.errors import SteeringError
from steering.figures.effects import effects_heatmap, effects_table, effects_title
from steering.figures.markup import note
from steering.service.audit_jobs import EvaluateRequest, evaluate_job
from steering.texts.lists import parse_layers, parse_numbers
from steering.texts.pairs import PAIR_SUFFIXES, read_aligned_pairs
from steering.ui.backend import Backend, parse
from steering.ui.components.ladder_form import setting_field
from steering.ui.components.picker import recipe_for, vector_picker
from steering.ui.components.runner import Runner, Work
from steering.ui.components.widgets import Changes, Values, download, markup

_GUIDE = (
    "How far does steering move the probability of the matching answer? Give contrast pairs that the vector was not "
    "made from, in columns such as prompt, chosen and rejected. It needs no rater, and takes a few minutes."
)


def evaluate_tab(backend: Backend, saved: gr.HTML) -> None:
    markup(note(_GUIDE))
    with gr.Row():
        with gr.Column(min_width=280):
            vector = vector_picker(backend.pool, saved, f"chat:{next(iter(gallery()))}", "evaluate-vector")
            layers = gr.Textbox(label="Layers", placeholder="Around its own", max_lines=1, elem_id="evaluate-layers")
            alphas = gr.Textbox(
                label="Strengths", placeholder="Its own, both ways", max_lines=1, elem_id="evaluate-alphas"
            )
            most = gr.Number(defaults.EVALUATED_PAIRS, label="Most pairs", elem_id="evaluate-most")
        with gr.Column(min_width=280):
            file = gr.File(label="Contrast pairs", file_types=list(PAIR_SUFFIXES), elem_id="evaluate-file")
            with gr.Accordion("If the two sides of your pairs are two files", open=False):
                contrast = gr.File(label="The negative replies", file_types=list(PAIR_SUFFIXES))
            operation = setting_field("operation")
    runner = Runner(backend, "Evaluate", "evaluate")
    title, heatmap = markup(elem_id="evaluate-title"), gr.Plot(show_label=False, visible=False, elem_id="plot-effects")
    table = markup(elem_id="evaluate-table")
    button = gr.DownloadButton("Download the figures", visible=False, elem_id="evaluate-download")

    def request(values: Values) -> EvaluateRequest:
        if not values[file]:
            raise SteeringError("Choose a file of contrast pairs first.")
        count = parse(int, values[most] or 0, {"request": most.label})
        if count < 1:
            raise SteeringError("“Most pairs” must be 1 or more.")
        return EvaluateRequest(
            recipe_for(values[vector], values[saved]),
            read_aligned_pairs(Path(values[file]), values[contrast] and Path(values[contrast]), count),
            parse_numbers([values[alphas]], "α") if (values[alphas] or "").strip() else None,
            parse_layers([values[layers]]) if (values[layers] or "").strip() else None,
            values[operation],
            count,
        )

    def show(found: Evaluation, values: Values) -> Changes:
        path = download(json.dumps(found.to_dict(), indent=1).encode(), f"{found.vector}-effect", ".json")
        return {
            title: str(effects_title(found)),
            heatmap: gr.Plot(effects_heatmap(found), visible=True),
            table: str(effects_table(found)),
            button: gr.update(value=path, visible=True),
        }

    inputs = {vector, layers, alphas, most, file, contrast, operation, saved}
    runner.runs(Work(evaluate_job, request, show), inputs, [title, heatmap, table, button], saved)

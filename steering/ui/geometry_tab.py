"""Tab Geometry: midpoints, directions, alignment, composition and ablations."""

from collections.abc import Mapping
from typing import Any

import gradio as gr
from markupsafe import Markup

from steering.figures import geometry as figures
from steering.figures.markup import heading, note, shaded
from steering.ui.backend import Backend
from steering.ui.ladder_form import Values
from steering.ui.runs import Changes, Runner
from steering.ui.subject_form import SubjectForm
from steering.ui.web import markup, plot_panel
from steering.workflows.auditor import Auditor
from steering.workflows.behaviours import gallery
from steering.workflows.geometry import GeometryRequest, geometry_job, measure_geometry, words_job


class GeometryTab:
    def __init__(self, backend: Backend, shelf: gr.BrowserState) -> None:
        self.form = SubjectForm(backend, shelf, "geometry", lambda recipe: recipe.has_pair)
        self._runner = Runner(backend, "Measure this vector", "geometry")
        self._means = markup(elem_id="geometry-means")
        with gr.Row():
            self._midpoints = plot_panel(
                "midpoints", "Midpoints", "High cosines mean that all pairs share one background."
            )
            self._directions = plot_panel("directions", "Directions", "Subtracting leaves what sets behaviours apart.")
        with gr.Row():
            self._own = plot_panel("own", "Midpoint against own direction", "Near 0, the background holds none of it.")
            self._arrows = plot_panel(
                "arrows", "Pairs as arrows", "From midpoint to positive. Faint pairs have no trait."
            )
        with gr.Row():
            with gr.Column(min_width=300):
                self._alignment = plot_panel(
                    "alignment",
                    "Cosine to the reference",
                    "A bar inside the band does no better than a pair with no trait.",
                )
                self._lacking = markup(elem_id="geometry-lacking")
            with gr.Column(min_width=300):
                markup(heading("Composition", "How much of this vector is a weighted sum of others."))
                choices = [(behaviour.label, name) for name, behaviour in gallery().items()]
                self._others = gr.Dropdown(choices, value=list(gallery())[-4:], multiselect=True, label="Others")
                self._composition = markup(elem_id="geometry-composition")
        markup(heading("What carries the signal", "The lower the cosine without a part, the more that part carries."))
        self._ablations = markup(elem_id="geometry-ablations")
        shading, self._words = Runner(backend, "Shade each word", "words"), markup(elem_id="geometry-words")
        shading.runs(words_job, self.form.subject, self._show_words, self.form.inputs, [self._words])

    def listen(self, *triggers: Any) -> None:
        """Draw on these events too. Only the button builds a reference, which takes longer."""
        plots = [self._midpoints, self._directions, self._own, self._arrows, self._alignment]
        outputs = [*plots, self._means, self._lacking, self._composition, self._ablations, self._words]
        inputs = self.form.inputs | {self._others}

        def request(values: Values, build: bool = False) -> GeometryRequest:
            return GeometryRequest(self.form.subject(values), tuple(values[self._others] or ()), build)

        def stored(values: Values) -> Mapping[str, Any]:
            return {"geometry": measure_geometry(Auditor(), request(values))}

        self._runner.runs(geometry_job, lambda values: request(values, True), self._show, inputs, outputs)
        for trigger in (*triggers, self._others.input):
            self._runner.runs(geometry_job, request, self._show, inputs, outputs, trigger, stored)

    def _show(self, results: Mapping[str, Any], values: Values) -> Changes:
        found = results["geometry"]
        ends, aligned = found["ends"], found["alignment"]
        lacking = "" if not aligned or "plain" in aligned else "The plain bar needs an instruction and its opposite."
        if not aligned:
            lacking = "This panel needs the reference: fill in both system prompts, and press “Measure” at the top."
        return {
            self._means: str(figures.means_table(found)),
            self._midpoints: figures.cosine_heatmap(ends.mean(1), found["names"]),
            self._directions: figures.cosine_heatmap(ends[:, 0] - ends[:, 1], found["names"]),
            self._own: figures.midpoint_bars(found),
            self._arrows: figures.arrows(found),
            self._alignment: figures.alignment_bars(found) if aligned else None,
            self._lacking: str(note(lacking)),
            self._composition: str(figures.composition_table(found)),
            self._ablations: str(figures.ablation_table(found)),
            self._words: "",
        }

    def _show_words(self, results: Mapping[str, Any], values: Values) -> Changes:
        most = max(moved for side in results["words"] for _, moved in side)
        key = note(f"The first pair. Without the darkest word, the vector's cosine to itself falls by {most:.3f}.")
        return {self._words: str(key + Markup().join(shaded(side, most or 1) for side in results["words"]))}

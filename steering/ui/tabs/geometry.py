"""Tab Geometry: midpoints, directions, alignment, composition and ablations."""

from dataclasses import replace
from typing import Any

import gradio as gr
from markupsafe import Markup

from steering.analysis.audits import Geometry
from steering.catalogue.behaviours import gallery
from steering.figures import geometry as figures
from steering.figures.markup import heading, note, shaded
from steering.service.audit_jobs import AuditRequest, geometry_job, stored_geometry, words_job
from steering.ui.backend import Backend
from steering.ui.components.ladder_form import Values
from steering.ui.components.runner import Changes, Runner
from steering.ui.components.subject_form import SubjectForm
from steering.ui.components.widgets import markup, plot_panel


class GeometryTab:
    def __init__(self, backend: Backend, saved: gr.BrowserState) -> None:
        self.form = SubjectForm(backend, saved, "geometry", lambda recipe: recipe.has_pair)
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
        shading.runs(words_job, self.form.request, self._show_words, self.form.inputs, [self._words])

    def listen(self, *triggers: Any) -> None:
        """Draw on these events too. Only the button builds a reference, which takes longer."""
        plots = [self._midpoints, self._directions, self._own, self._arrows, self._alignment]
        outputs = [*plots, self._means, self._lacking, self._composition, self._ablations, self._words]
        inputs = self.form.inputs | {self._others}

        def request(values: Values, build: bool = False) -> AuditRequest:
            return replace(self.form.request(values), others=tuple(values[self._others] or ()), build_reference=build)

        def stored(values: Values) -> Changes:
            return self._show(stored_geometry(request(values)), values)

        self._runner.runs(geometry_job, lambda values: request(values, True), self._show, inputs, outputs)
        for trigger in (*triggers, self._others.input):
            self._runner.runs(geometry_job, request, self._show, inputs, outputs, trigger, stored)

    def _show(self, found: Geometry, values: Values) -> Changes:
        ends, aligned = found.ends, found.alignment
        lacking = "" if not aligned or "plain" in aligned else "The plain bar needs an instruction and its opposite."
        if "fitted" in aligned:
            lacking += " The first bar and the composition are the fitted vector's. The rest is of its descriptions."
        if not aligned:
            lacking = "This panel needs the reference: fill in both system prompts, and press “Measure” at the top."
        return {
            self._means: str(figures.means_table(found)),
            self._midpoints: figures.cosine_heatmap(ends.mean(1), found.names),
            self._directions: figures.cosine_heatmap(ends[:, 0] - ends[:, 1], found.names),
            self._own: figures.midpoint_bars(found),
            self._arrows: figures.arrows(found),
            self._alignment: figures.alignment_bars(found) if aligned else None,
            self._lacking: str(note(lacking)),
            self._composition: str(figures.composition_table(found)),
            self._ablations: str(figures.ablation_table(found)),
            self._words: "",
        }

    def _show_words(self, sides: list[list[tuple[str, float]]], values: Values) -> Changes:
        most = max(moved for side in sides for _, moved in side)
        key = note(f"The first pair. Without the darkest word, the vector's cosine to itself falls by {most:.3f}.")
        return {self._words: str(key + Markup().join(shaded(side, most or 1) for side in sides))}

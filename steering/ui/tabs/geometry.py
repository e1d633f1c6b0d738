"""Tab Geometry: midpoints, directions, alignment, composition and ablations."""

from dataclasses import replace
from typing import Any

import gradio as gr
from markupsafe import Markup

from steering.analysis.audits import Geometry
from steering.catalogue.behaviours import gallery
from steering.figures import geometry as figures
from steering.figures.markup import heading, note, shaded
from steering.service.audit_jobs import AuditRequest, geometry_job, stored_geometry, with_pair, words_job
from steering.ui.backend import Backend
from steering.ui.components.runner import Runner, Work
from steering.ui.components.subject_form import SubjectForm
from steering.ui.components.widgets import Changes, Values, markup, on_choice, plot_panel


class GeometryTab:
    def __init__(self, backend: Backend, saved: gr.HTML) -> None:
        self.form = SubjectForm(backend, saved, "geometry")
        self._runner = Runner(backend, "Measure this vector", "geometry")
        self._drawn = gr.Textbox(visible="hidden")
        """What the figures are of, once they are complete."""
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
                self._others_chosen = on_choice(self._others)
                self._composition = markup(elem_id="geometry-composition")
        markup(heading("What carries the signal", "The lower the cosine without a part, the more that part carries."))
        self._ablations = markup(elem_id="geometry-ablations")
        shading, self._words = Runner(backend, "Shade each word", "words"), markup(elem_id="geometry-words")
        shading.runs(Work(words_job, self.form.request, self._show_words), self.form.inputs, [self._words], saved)

    def listen(self, *triggers: Any) -> None:
        """Draw on these events too. Only the button builds a reference, which takes longer."""
        plots = [self._midpoints, self._directions, self._own, self._arrows, self._alignment]
        texts = [self._means, self._lacking, self._composition, self._ablations, self._drawn]

        def request(values: Values, build: bool = False) -> AuditRequest:
            return replace(self.form.request(values), others=tuple(values[self._others] or ()), build_reference=build)

        def preview_request(values: Values) -> AuditRequest:
            return with_pair(request(values))

        self._runner.runs(
            Work(geometry_job, lambda values: with_pair(request(values, True)), self._show),
            self.form.inputs | {self._others, self._drawn},
            [*plots, *texts],
            self.form.saved,
        )
        self._runner.previews(
            [*triggers, self._others_chosen],
            lambda values: values[self._drawn] == self._subject(values),
            lambda values: self._show(stored_geometry(preview_request(values)), values),
            lambda values: dict.fromkeys(plots) | dict.fromkeys(texts, ""),
            Work(geometry_job, preview_request, self._show),
        )

    def _subject(self, values: Values) -> str:
        return f"{self.form.version(values)} {values[self._others]}"

    def _show(self, found: Geometry, values: Values) -> Changes:
        direct = self.form.request(values).direct
        made = f"Layer {found.layer}."
        if direct:
            made += " The direct compiler has read every pair here."
        ends, aligned = found.ends, found.alignment
        lacking = "" if not aligned or "plain" in aligned else "The plain bar needs an instruction and its opposite."
        if "fitted" in aligned:
            lacking += " The first bar and the composition are the fitted vector's. The rest is of its descriptions."
        if not aligned:
            lacking = "This panel needs the reference: fill in both system prompts, and press “Measure” at the top."
        return {
            self._drawn: self._subject(values) if aligned else "",
            self._means: str(heading(self.form.title(values), made) + figures.means_table(found)),
            self._midpoints: figures.cosine_heatmap(ends.mean(1), found.names),
            self._directions: figures.cosine_heatmap(ends[:, 0] - ends[:, 1], found.names),
            self._own: figures.midpoint_bars(found),
            self._arrows: figures.arrows(found),
            self._alignment: figures.alignment_bars(found) if aligned else None,
            self._lacking: str(note(lacking)),
            self._composition: str(figures.composition_table(found)),
            self._ablations: str(figures.ablation_table(found)),
        }

    def _show_words(self, sides: list[list[tuple[str, float]]], values: Values) -> Changes:
        most = max(moved for side in sides for _, moved in side)
        reading = f"The first pair. Without the darkest word, the vector's cosine to itself falls by {most:.3f}."
        key = heading(self.form.title(values), reading)
        return {self._words: str(key + Markup().join(shaded(side, most or 1) for side in sides))}

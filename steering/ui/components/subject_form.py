"""The vector under audit, and the editable texts that the audit needs. Geometry and Detect show the same ones."""

from dataclasses import replace
from typing import Any

import gradio as gr

from steering.catalogue.behaviours import gallery
from steering.errors import SteeringError
from steering.service.audit_jobs import AuditRequest, drafted
from steering.texts.lists import lines_of
from steering.ui.backend import INSTANT, Backend
from steering.ui.components.library import SavedVectors, version_of
from steering.ui.components.picker import recipe_for, vector_picker
from steering.ui.components.widgets import Values, on_choice

_FIELDS = {
    "instruction": "Plain instruction",
    "opposite_instruction": "Its opposite",
    "eliciting": "Eliciting system prompt",
    "opposing": "Opposing system prompt",
    "prompts": "Sample prompts for the verdict, one per line",
}


class SubjectForm:
    def __init__(self, backend: Backend, saved: gr.HTML, prefix: str) -> None:
        self.saved, opening = saved, f"chat:{next(iter(gallery()))}-reconstructor"
        self.picker = vector_picker(backend.pool, saved, opening, f"{prefix}-vector")
        self.chosen, self._pool = on_choice(self.picker), backend.pool
        with gr.Accordion("Texts for the audit: drafted from the pair, and yours to edit", open=False), gr.Row():
            self.boxes = [
                gr.Textbox(text, label=label, lines=3, min_width=280, elem_id=f"{prefix}-{name}")
                for (name, label), text in zip(_FIELDS.items(), _texts(opening, None), strict=True)
            ]
        self.inputs: set[Any] = {self.picker, saved, *self.boxes}

    def version(self, values: Values) -> str:
        return str(version_of(values[self.picker], values[self.saved]))

    def title(self, values: Values) -> str:
        recipe = recipe_for(values[self.picker], values[self.saved])
        return f"{recipe.title} · {self._pool.short_name(recipe.role)}"

    def request(self, values: Values) -> AuditRequest:
        *texts, prompts = ((values[box] or "").strip() for box in self.boxes)
        draft = drafted(recipe_for(values[self.picker], values[self.saved]))
        typed: dict[str, Any] = dict(zip(_FIELDS, [*texts, tuple(lines_of(prompts))], strict=True))
        return replace(draft, subject=replace(draft.subject, **typed))


def link(forms: list[SubjectForm], compiled: gr.Textbox) -> list[Any]:
    """Keep the forms the same, and move them to each newly compiled vector. Returns each one's event of picking."""
    saved, everything = forms[0].saved, [part for form in forms for part in (form.picker, *form.boxes)]

    def pick(key: str, kept: SavedVectors) -> Any:
        try:
            return [key, *_texts(key, kept)] * len(forms)
        except SteeringError:
            return gr.skip()

    for first, second in (forms, forms[::-1]):
        for typed, other in zip(first.boxes, second.boxes, strict=True):
            typed.input(None, typed, other, js="(text) => text")
    compiled.change(lambda news, kept: pick(news.partition(" ")[2], kept), [compiled, saved], everything, **INSTANT)
    return [form.chosen(pick, [form.picker, saved], everything, **INSTANT) for form in forms]


def _texts(key: str, saved: SavedVectors) -> list[str]:
    subject = drafted(recipe_for(key, saved)).subject
    return ["\n".join(subject.prompts) if name == "prompts" else getattr(subject, name) for name in _FIELDS]

"""The vector under audit, and the editable texts that the audit needs. Geometry and Detect show the same ones."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from steering.errors import SteeringError
from steering.texts.typed import lines_of
from steering.ui.backend import INSTANT, Backend
from steering.ui.ladder_form import Values
from steering.ui.picker import Shelf, recipe_for, vector_picker
from steering.workflows.auditor import Subject, drafted
from steering.workflows.behaviours import gallery
from steering.workflows.recipes import Recipe

_FIELDS = {
    "instruction": "Plain instruction",
    "opposite_instruction": "Its opposite",
    "eliciting": "Eliciting system prompt",
    "opposing": "Opposing system prompt",
    "prompts": "Sample prompts for the verdict, one per line",
}


class SubjectForm:
    def __init__(self, backend: Backend, shelf: gr.BrowserState, prefix: str, wanted: Callable[[Recipe], bool]) -> None:
        self.shelf, opening = shelf, f"chat:{next(iter(gallery()))}"
        self.picker = vector_picker(backend.lab, shelf, opening, f"{prefix}-vector", wanted=wanted)
        with gr.Accordion("Texts for the audit: drafted from the pair, and yours to edit", open=False), gr.Row():
            self.boxes = [
                gr.Textbox(text, label=label, lines=3, min_width=280, elem_id=f"{prefix}-{name}")
                for (name, label), text in zip(_FIELDS.items(), _texts(opening, None), strict=True)
            ]
        self.inputs: set[Any] = {self.picker, shelf, *self.boxes}

    def subject(self, values: Values) -> Subject:
        *texts, prompts = ((values[box] or "").strip() for box in self.boxes)
        named = dict(zip(_FIELDS, texts, strict=False))
        return Subject(recipe_for(values[self.picker], values[self.shelf]), **named, prompts=tuple(lines_of(prompts)))


def link(forms: list[SubjectForm], compiled: gr.Textbox) -> list[Any]:
    """Keep the forms the same, and move them to each newly compiled vector. Returns each one's event of picking."""
    shelf, everything = forms[0].shelf, [part for form in forms for part in (form.picker, *form.boxes)]

    def pick(key: str, kept: Shelf) -> Any:
        try:
            return [key, *_texts(key, kept)] * len(forms)
        except SteeringError:
            return gr.skip()

    for first, second in (forms, forms[::-1]):
        for typed, other in zip(first.boxes, second.boxes, strict=True):
            typed.input(None, typed, other, js="(text) => text")
    compiled.change(lambda news, kept: pick(news.partition(" ")[2], kept), [compiled, shelf], everything, **INSTANT)
    return [form.picker.input(pick, [form.picker, shelf], everything, **INSTANT) for form in forms]


def _texts(key: str, shelf: Shelf) -> list[str]:
    subject = drafted(recipe_for(key, shelf))
    return ["\n".join(subject.prompts) if name == "prompts" else getattr(subject, name) for name in _FIELDS]

"""The fields that say what ladder to write, shared by the tabs that write one."""

import json
from dataclasses import asdict
from typing import Any

import gradio as gr
from gradio.components import Component

from steering import defaults, limits
from steering.service.ladder_jobs import LadderRequest
from steering.service.recipes import Recipe
from steering.ui.backend import INSTANT, Backend, parse
from steering.ui.components.widgets import Values

_OPTIONAL_NUMBERS = ("layer", "reach", "repetition_penalty")
_OPERATIONS = "Ablate takes the direction away, wholly at α = 1. Clamp holds every token at α along it."
_RESEED = """() => {
  const ladders = [...document.querySelectorAll(".ladder")];
  return [Math.floor(Math.random() * 1e6), ladders.find((ladder) => ladder.offsetParent)?.carried ?? ""];
}"""


class LadderForm:
    """A prompt with examples, the buttons, and the folded options. Its runs take the slot `prefix`."""

    def __init__(
        self, backend: Backend, examples: list[str], action: str, prefix: str, chat: bool, label: str = "Prompt"
    ) -> None:
        self.prompt = gr.Textbox(examples[0], label=label, lines=2, max_lines=8, elem_id=f"{prefix}-prompt")
        with gr.Row(elem_classes="buttons"):
            self.start = gr.Button(action, variant="primary", min_width=96, scale=3, elem_id=f"{prefix}-start")
            self.reseed = gr.Button("New seed", min_width=88, scale=2, elem_id=f"{prefix}-reseed")
            stop = gr.Button("Stop", min_width=60, scale=1, elem_id=f"{prefix}-stop")
        with gr.Column(elem_classes="examples"):
            self.examples = [gr.Button(example, size="sm") for example in examples]
        with gr.Accordion("Strength and decoding", open=False):
            self.fields: dict[str, Component] = {"prompt": self.prompt, **_strength_fields(), **_decoding_fields()}
        with gr.Column(visible=chat) as self.system_panel:
            self.fields["system"] = gr.Textbox(
                defaults.SYSTEM_PROMPT, label="System prompt", placeholder="The model's own", elem_id=f"{prefix}-system"
            )

        for example in self.examples:
            example.click(None, example, self.prompt, js="(text) => text")
        stop.click(backend.stopper(prefix), **INSTANT)
        self._carried = gr.Textbox(visible="hidden")
        """The zoom and the continued text of the ladder on show, which a new seed keeps."""
        self._reseeded = self.reseed.click(None, None, [self.fields["seed"], self._carried], js=_RESEED)

    def on_start(self, handler: Any, inputs: set[Any], outputs: list[Any], **options: Any) -> None:
        inputs = inputs | set(self.fields.values())
        gr.on([self.start.click, self.prompt.submit], handler, inputs, outputs, **options)
        self._reseeded.then(handler, inputs | {self._carried}, outputs, **options)

    def is_reseeded(self, values: Values) -> bool:
        return self._carried in values

    def filled(self, request: LadderRequest) -> dict[Component, Any]:
        """The fields as they would be for this request."""
        values = {n: getattr(request, n) for n in self.fields if n != "system" or request.recipe.role == "chat"}
        typed = {
            name: "" if values[name] is None else str(values[name]) for name in _OPTIONAL_NUMBERS if name in values
        }
        return {self.fields[name]: value for name, value in (values | typed).items()}

    def request(self, values: Values, recipe: Recipe, **more: Any) -> LadderRequest:
        data = {name: values[field] for name, field in self.fields.items()} | more
        data |= json.loads(values.get(self._carried) or "{}")
        # A text box that was never typed in holds None.
        data["system"] = (recipe.role == "chat" and data["system"]) or ""
        for name in _OPTIONAL_NUMBERS:
            if isinstance(typed := data.get(name), str):
                data[name] = typed.strip().replace("−", "-").replace(",", ".") or None
        labels = {name: field.label for name, field in self.fields.items()} | {"layer": "Layer"}
        return parse(LadderRequest, data | {"recipe": asdict(recipe)}, labels)


def _strength_fields() -> dict[str, Component]:
    directions = [("Toward", "toward"), ("Both ways", "both"), ("Away (negative α)", "away")]
    scales = [("Typical norm", "typical"), ("Each token's norm", "token"), ("Absolute", "absolute")]
    operations = [("Add", "add"), ("Ablate", "ablate"), ("Clamp", "clamp")]
    return {
        "operation": gr.Radio(operations, value="add", label="Operation", info=_OPERATIONS),
        "direction": gr.Radio(directions, value="toward", label="Direction"),
        "reach": gr.Textbox(label="Strongest α", placeholder="Just past the usual break", max_lines=1),
        "scale": gr.Radio(scales, value="typical", label="Scale", info="The length that α multiplies."),
        "reply_only": gr.Checkbox(label="Steer the reply only, not the prompt"),
    }


def _decoding_fields() -> dict[str, Component]:
    usual = f"{defaults.REPETITION_PENALTY}, or none if greedy"
    return {
        "tokens": gr.Number(defaults.TOKENS, label="New tokens", info=f"Up to {limits.NEW_TOKENS:,}."),
        "temperature": gr.Slider(0, 2, defaults.TEMPERATURE, step=0.05, label="Temperature", info="0 is greedy."),
        "top_p": gr.Slider(0.05, 1, defaults.TOP_P, step=0.05, label="Top-p"),
        "repetition_penalty": gr.Textbox(label="Repetition penalty", placeholder=usual, max_lines=1),
        "seed": gr.Number(0, label="Seed"),
    }

"""The fields that say what ladder to write, shared by the tabs that write one."""

import json
from dataclasses import asdict, fields
from typing import Any, Literal, get_args, get_origin

import gradio as gr
from gradio.components import Component

from steering import defaults
from steering.service.ladder_jobs import LadderRequest
from steering.service.recipes import Recipe
from steering.settings import Settings
from steering.ui.backend import INSTANT, Backend, parse
from steering.ui.components.widgets import Values

_SETTINGS = {option.name: option for option in fields(Settings)}
# These have a place of their own in the page. Every other setting is in the fold.
_PLACED_APART = ("layer", "system", "reply_start", "steer_history")
_OPTIONAL_NUMBERS = (
    "reach",
    *(name for name, option in _SETTINGS.items() if option.type in (int | None, float | None)),
)
_OPTIONAL_FLAGS = [name for name, option in _SETTINGS.items() if option.type == bool | None]
_OPTIONAL = (*_OPTIONAL_NUMBERS, *_OPTIONAL_FLAGS)
_SLIDERS = {"temperature": (0, 2), "top_p": (0.05, 1)}
_CHOICES = {"typical": "Typical norm", "token": "Each token's norm"}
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
            self.fields: dict[str, Component] = {"prompt": self.prompt, **_range_fields()}
            self.fields |= {name: setting_field(name) for name in _SETTINGS if name not in _PLACED_APART}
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
        values = {name: getattr(request, name) for name in self.fields}
        if request.recipe.role != "chat":
            del values["system"]
        elif request.system is None:
            values["system"] = defaults.SYSTEM_PROMPT
        typed = {name: "" if values[name] is None else str(values[name]) for name in _OPTIONAL if name in values}
        return {self.fields[name]: value for name, value in (values | typed).items()}

    def request(self, values: Values, recipe: Recipe, **more: Any) -> LadderRequest:
        data = {name: values[field] for name, field in self.fields.items()} | more
        data |= json.loads(values.get(self._carried) or "{}")
        # A text box that was never typed in holds None.
        data["system"] = data["system"] or ""
        if recipe.role != "chat" or data["system"] == defaults.SYSTEM_PROMPT:
            data["system"] = None
        for name in _OPTIONAL:
            if isinstance(data.get(name), str):
                data[name] = data[name].strip().replace("−", "-").replace(",", ".") or None
        labels = {name: field.label for name, field in self.fields.items()} | {"layer": "Layer"}
        return parse(LadderRequest, data | {"recipe": asdict(recipe)}, labels)


def setting_field(name: str, **options: Any) -> Component:
    """The control for one field of `Settings`, chosen by its type."""
    option: Any = _SETTINGS[name]
    options |= {"label": option.metadata["label"], "info": option.metadata["explanation"]}
    if option.type is bool:
        return gr.Checkbox(option.default, **options)
    if name in _OPTIONAL_FLAGS:
        return gr.Radio([("Default", ""), ("Yes", "True"), ("No", "False")], value="", **options)
    if get_origin(option.type) is Literal:
        choices = [(_CHOICES.get(choice, choice.title()), choice) for choice in get_args(option.type)]
        return gr.Radio(choices, value=option.default, **options)
    if name in _SLIDERS:
        return gr.Slider(*_SLIDERS[name], option.default, step=0.05, **options)
    if option.type in (int, float):
        return gr.Number(option.default, **options)
    return gr.Textbox(option.default, max_lines=1, placeholder="Default", **options)


def _range_fields() -> dict[str, Component]:
    directions = [("Toward", "toward"), ("Both ways", "both"), ("Away (negative α)", "away")]
    return {
        "direction": gr.Radio(directions, value="toward", label="Direction"),
        "reach": gr.Textbox(label="Strongest α", placeholder="Just past the usual break", max_lines=1),
    }

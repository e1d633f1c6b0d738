"""The page's own HTML, CSS and JavaScript."""

import time
from collections.abc import Mapping
from typing import Any

import gradio as gr
from gradio.components import Component
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from pydantic_core import to_jsonable_python

from steering.figures.markup import heading
from steering.paths import ASSETS
from steering.service.runs import Update
from steering.storage import file_name

WEB = ASSETS / "web"

Values = Mapping[Component, Any]
"""What a handler is given."""
Changes = dict[Any, Any]
"""What it gives back."""


def stylesheet() -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(WEB.glob("*.css")))


def widget(name: str, value: Any = None, elem_id: str | None = None, **options: Any) -> gr.HTML:
    """A fixed piece of HTML whose script fills it from JSON. The value is never parsed as markup.

    `NAME.js` runs last, in one scope with `widget.js` and any `NAME-*.js`.
    """
    parts = sorted(file.name for file in WEB.glob(f"{name}-*.js"))
    files = (f"{name}.html", "widget.js", *parts, f"{name}.js")
    html, *scripts = ((WEB / file).read_text(encoding="utf-8") for file in files)
    options |= {"apply_default_css": False, "elem_id": elem_id, "elem_classes": "widget"}
    return gr.HTML(value, html_template=html, js_on_load="\n".join(scripts), **options)


def markup(content: str = "", elem_id: str | None = None) -> gr.HTML:
    """HTML from `steering.figures.markup`, which has escaped its text."""
    return gr.HTML(str(content), js_on_load=None, apply_default_css=False, elem_id=elem_id)


def plot_panel(name: str, title: str, reading: str) -> gr.Plot:
    with gr.Column(min_width=300):
        markup(heading(title, reading))
        return gr.Plot(show_label=False, elem_id=f"plot-{name}")


def frame(update: Update[Any], **shown: Any) -> Any:
    """A run's state and what there is to show of it, as the JSON that a widget's script takes."""
    status = {"run": update.run, "state": update.state, "message": update.message, "fraction": update.fraction}
    # A widget is told only of a value that differs, so the clock makes a heartbeat count.
    return to_jsonable_python(status | {"refused": update.refused, "sent": time.time()} | shown)


def still(result: Any, message: str = "", **shown: Any) -> Any:
    """A frame for a result that needed no run."""
    return frame(Update(Update.next_number(), "done", message), result=result, **shown)


def on_choice(dropdown: gr.Dropdown) -> Any:
    """The event of a visitor choosing another value.

    Gradio's `input` also fires whenever the focus leaves, and its `change` when the page sets the value.
    """
    before, choices = gr.Textbox(visible="hidden"), gr.Number(0, visible="hidden")
    dropdown.focus(None, dropdown, before, js="(value) => JSON.stringify(value)")
    count = "(value, before, count) => [JSON.stringify(value), count + (JSON.stringify(value) !== before)]"
    dropdown.input(None, [dropdown, before, choices], [before, choices], js=count)
    return choices.change


def download(content: bytes, name: str, suffix: str) -> str:
    """A file for a download button, in the folder that Gradio serves and cleans."""
    return str(save_bytes_to_cache(content, file_name(name, suffix), get_upload_folder()))

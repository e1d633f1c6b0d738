"""The page's own HTML, CSS and JavaScript."""

from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from pydantic_core import to_jsonable_python

from steering.figures.markup import heading
from steering.paths import ASSETS
from steering.service.queue import Update
from steering.storage import file_name

WEB = ASSETS / "web"


def stylesheet() -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(WEB.glob("*.css")))


def widget(name: str, value: Any = None, elem_id: str | None = None) -> gr.HTML:
    """A fixed piece of HTML whose script fills it from JSON. The value is never parsed as markup."""
    html, script = ((WEB / f"{name}.{kind}").read_text(encoding="utf-8") for kind in ("html", "js"))
    return gr.HTML(
        value, html_template=html, js_on_load=script, apply_default_css=False, elem_id=elem_id, elem_classes="widget"
    )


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
    return to_jsonable_python(status | shown)


def still(result: Any, message: str = "") -> Any:
    """A frame for a result that needed no run."""
    return frame(Update(Update.next_number(), "done", message), result=result)


def download(content: bytes, name: str, suffix: str) -> str:
    """A file for a download button, in the folder that Gradio serves and cleans."""
    return str(save_bytes_to_cache(content, file_name(name, suffix), get_upload_folder()))

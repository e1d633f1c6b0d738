"""Put the page together, and serve it. Its views are in `assets/web/`, and each keeps its own state in the browser."""

import math
import os
from pathlib import Path

import gradio as gr
import plotly

from steering import limits
from steering.errors import SteeringError
from steering.model.memory import gpu_bytes
from steering.service.model_pool import ModelPool
from steering.service.offers import opening_model
from steering.service.queue import JobQueue
from steering.ui.backend import Backend
from steering.ui.endpoints import add_endpoints
from steering.ui.lookups import lookups
from steering.ui.tasks import add_lines
from steering.ui.template import WEB, catalogue, page_html, stylesheet

_HOUR = 3600
_ZERO_GPU_WORKERS = 16
_PLOTLY = Path(plotly.__file__).resolve().parent / "package_data" / "plotly.min.js"
_START = """const served = (path) => `${window.gradio_config.root}/gradio_api/file=${encodeURI(path)}`;
window.steeringPage = { server, trigger, upload, served, ...JSON.parse(JSON.stringify(props.given)) };
// The tabs are on show before their script has come.
element.addEventListener("click", ({ target }) => (window.steeringPage.clicked = target.closest("[role=tab]")));
import(served(props.given.script));"""
_HAND_OVER = "(listed) => { window.dispatchEvent(new CustomEvent('steering-version-1', { detail: listed })); }"


def build_page(backend: Backend) -> gr.Blocks:
    gr.set_static_paths([WEB / "scripts", _PLOTLY])
    # A private Space's own host answers only with a token, which its page on the Hub supplies.
    space = os.environ.get("SPACE_ID")
    given = {
        "script": (WEB / "scripts" / "main.js").as_posix(),
        "plotly": _PLOTLY.as_posix(),
        "address": f"https://huggingface.co/spaces/{space}" if space else "",
        "catalogue": catalogue(backend.pool, opening_model(backend.pool, backend.gpu_bytes)),
    }

    def leave(visitor: gr.Request) -> None:
        backend.stop(visitor)

    page = gr.Blocks(title="Steering Lab", analytics_enabled=False, delete_cache=(_HOUR // 6, _HOUR), fill_width=True)
    with page:
        views = gr.HTML(
            page_html(backend.pool),
            js_on_load=_START,
            apply_default_css=False,
            server_functions=[lookups(backend)],
            elem_id="lab",
            given=given,
        )
        add_lines(backend)
        _read_version_1(views)
        add_endpoints(backend)
        page.unload(leave)
    # On ZeroGPU, Gradio would let one call wait, and refuse the rest.
    page.queue(max_size=2 * limits.WAITING_JOBS)
    return page


def _read_version_1(views: gr.HTML) -> None:
    """Version 1 kept the visitor's vectors in one list, which Gradio encrypted with this secret."""
    # Gradio's reader throws where a frame may not use storage, so it is drawn only if there is a list to read.
    with gr.Column(visible=False) as reader:
        listed = gr.BrowserState(None, storage_key="steering-lab-vectors", secret="steering-lab")
    views.upload(lambda: gr.update(visible=True), None, reader, queue=False, api_visibility="private")
    listed.change(None, listed, None, js=_HAND_OVER)


def launch(
    pool: ModelPool | None = None, host: str | None = None, port: int | None = None, on_zero_gpu: bool = False
) -> None:
    """Serve the page until interrupted. Gradio listens on loopback unless a host is given, or it runs in a Space."""
    pool = pool or ModelPool()
    if on_zero_gpu:
        from steering.ui.zero_gpu import prepare

        # One visitor's wait for a GPU must not hold up another's.
        backend = Backend(pool, JobQueue(_ZERO_GPU_WORKERS), prepare(pool), gpu_bytes=math.inf)
    else:
        backend = Backend(pool, gpu_bytes=gpu_bytes(pool.device))
    # System fonts, so that the page asks nothing of any other site.
    theme = gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        font=["Inter", "ui-sans-serif", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        body_text_color_subdued="*neutral_500",
        body_text_color_subdued_dark="*neutral_400",
        button_primary_background_fill="*primary_600",
    )
    page = build_page(backend)
    try:
        _, address, _ = page.launch(
            server_name=host,
            server_port=port,
            theme=theme,
            css=stylesheet(),
            footer_links=["api"],
            max_file_size=limits.TEXT_FILE_BYTES,
            # Gradio counts every handler that waits on our queue against this.
            max_threads=2 * limits.WAITING_JOBS,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise SteeringError(
            "Could not listen on that address and port: choose another with --host or --port."
        ) from error
    print(f"Steering Lab is running at {address}", flush=True)
    try:
        page.block_thread()
    finally:
        backend.queue.close()

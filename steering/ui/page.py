"""Put the tabs together, and serve them."""

import html

import gradio as gr

from steering import limits
from steering.errors import SteeringError
from steering.service.model_pool import ModelPool
from steering.service.queue import JobQueue
from steering.ui.backend import Backend
from steering.ui.components.ladder_view import offer_files
from steering.ui.components.library import migrate_version_1
from steering.ui.components.picker import keep_lists_current
from steering.ui.components.subject_form import link
from steering.ui.components.typed_text import keep_typed_text
from steering.ui.components.widgets import stylesheet, widget
from steering.ui.endpoints import add_endpoints
from steering.ui.streaming import StreamingBlocks
from steering.ui.tabs.authors import authors_tab
from steering.ui.tabs.chat import chat_tab
from steering.ui.tabs.compile import CompileTab
from steering.ui.tabs.detect import DetectTab
from steering.ui.tabs.evaluate import evaluate_tab
from steering.ui.tabs.geometry import GeometryTab
from steering.ui.tabs.steer import SteerTab

_MASTHEAD = """<header class="masthead"><h1>Steering Lab <span aria-hidden="true">α</span></h1>
<p>Add a vector to a language model's activations, and drag its strength until the text stops making sense.</p>
</header>"""

_HOUR = 3600


def build_page(backend: Backend) -> gr.Blocks:
    page = StreamingBlocks(
        title="Steering Lab", analytics_enabled=False, delete_cache=(_HOUR // 6, _HOUR), fill_width=True
    )
    with page:
        gr.HTML(_MASTHEAD, js_on_load=None, apply_default_css=False)
        release = backend.pool.release
        if release:
            gr.HTML(f'<p class="note">{html.escape(release.notice())}</p>', js_on_load=None)
        saved = widget("library", None, "library", render=False)
        with gr.Tabs(overflow_behavior="wrap") as tabs:
            with gr.Tab("Steer", id="steer"):
                steer = SteerTab(backend, saved)
            with gr.Tab("Compile", id="compile"):
                compiling = CompileTab(backend, saved)
            with gr.Tab("Chat", id="chat"):
                chat_tab(backend, saved)
            with gr.Tab("Authors", id="authors") as tab:
                for heatmap in authors_tab(backend, saved, tab.select):
                    steer.opens_cells(heatmap, tabs)
            with gr.Tab("Geometry", id="geometry") as geometry_tab:
                geometry = GeometryTab(backend, saved)
            with gr.Tab("Detect", id="detect") as detect_tab:
                detect = DetectTab(backend, saved)
            with gr.Tab("Evaluate", id="evaluate"):
                evaluate_tab(backend, saved)
            with gr.Tab("My vectors", id="library", elem_id="library-tab"):
                offer_files(backend, saved, widget("status", None, "library-status"))
        # Every tab needs the library, and Gradio draws a tab only once it is opened. CSS shows it with its tab.
        saved.render()
        keep_lists_current(saved)
        migrate_version_1(saved)
        # A figure misses a change of width while its tab is hidden.
        tabs.change(None, js="() => { window.dispatchEvent(new Event('resize')); }")
        geometry_picked, detect_picked = link([geometry.form, detect.form], compiling.compiled)
        geometry.listen(geometry_tab.select, geometry_picked.then)
        detect.listen(detect_tab.select, detect_picked.then)
        steer.opens_links(tabs)
        steer.opens_vectors(saved.submit, tabs)
        compiling.reopens(saved.edit, tabs)
        compiling.editor.shows_typed_rows(keep_typed_text(page))
        add_endpoints(backend)
        page.unload(backend.stopper())
    return page


def launch(
    pool: ModelPool | None = None, host: str | None = None, port: int | None = None, on_zero_gpu: bool = False
) -> None:
    """Serve the page until interrupted. Gradio listens on loopback unless a host is given, or it runs in a Space."""
    backend = Backend(pool or ModelPool())
    if on_zero_gpu:
        from steering.ui.zero_gpu import prepare

        # A job that gave way would go on spending its visitor's GPU time.
        backend = Backend(backend.pool, JobQueue(gives_way=False), prepare(backend.pool))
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

"""The slider, the curves and the two texts. Dragging happens in `assets/web/ladder*.js`."""

import os
from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.service.audit_jobs import controls_job
from steering.service.file_jobs import ExportRequest, download_job, export_job
from steering.service.ladder_jobs import LadderRequest, RungRequest, ladder_job
from steering.ui.backend import RUN, Backend, parse, parse_recipe
from steering.ui.components.widgets import frame, widget

Frames = AsyncIterator[dict[str, Any]]


def ladder_view(
    backend: Backend, elem_id: str, slot: str, *, opens_links: bool = False, in_chat: bool = False
) -> gr.HTML:
    # A private Space's own host answers only with a token, which its page on the Hub supplies.
    space = os.environ.get("SPACE_ID")
    address = f"https://huggingface.co/spaces/{space}" if space else ""
    view = widget("ladder", None, elem_id, address=address, opens_links=opens_links, in_chat=in_chat)

    async def rerun(event: gr.EventData, visitor: gr.Request) -> Frames:
        """Zoom, continue or add a rung: the view sends its own ladder's request, changed."""
        async for update in backend.follow(visitor, slot, ladder_job, lambda: parse(LadderRequest, event.request)):
            yield frame(update, result=update.result)

    async def compare(event: gr.EventData, visitor: gr.Request) -> Frames:
        async for update in backend.follow(visitor, slot, controls_job, lambda: parse(RungRequest, event.request)):
            yield frame(update, controls=update.result)

    view.submit(rerun, None, view, **RUN)
    view.apply(compare, None, view, **RUN)
    offer_files(backend, view, view)
    return view


def offer_files(backend: Backend, source: gr.HTML, shown_in: gr.HTML) -> None:
    """A widget's `download` event names a whole vector by its `recipe`, or a rung and a format by its `request`."""

    async def export(event: gr.EventData, visitor: gr.Request) -> Frames:
        slot = f"file {source.elem_id}"
        recipe = getattr(event, "recipe", None)
        if recipe:
            updates = backend.follow(visitor, slot, download_job, lambda: parse_recipe(recipe))
        else:
            updates = backend.follow(visitor, slot, export_job, lambda: parse(ExportRequest, event.request))
        async for update in updates:
            yield frame(update, aside=True, file=update.result if update.state == "done" else None)

    source.download(export, None, shown_in, **RUN)

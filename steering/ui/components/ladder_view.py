"""The slider, the curves and the two texts. Dragging happens in `assets/web/ladder.js`."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.service.audit_jobs import controls_job
from steering.service.file_jobs import ExportRequest, export_job
from steering.service.ladder_jobs import LadderRequest, RungRequest, ladder_job
from steering.ui.backend import RUN, Backend, parse
from steering.ui.components.widgets import frame, still, widget


def ladder_view(backend: Backend, elem_id: str, opening: Any = None) -> gr.HTML:
    view = widget("ladder", still(opening), elem_id)

    async def rerun(event: gr.EventData, visitor: gr.Request) -> AsyncIterator[dict[str, Any]]:
        """Zoom, continue or add a rung: the view sends its own ladder's request, changed."""
        async for update in backend.follow(visitor, ladder_job, lambda: parse(LadderRequest, event.request)):
            yield frame(update, result=update.result)

    async def compare(event: gr.EventData, visitor: gr.Request) -> AsyncIterator[dict[str, Any]]:
        async for update in backend.follow(visitor, controls_job, lambda: parse(RungRequest, event.request)):
            yield frame(update, controls=update.result)

    async def export(event: gr.EventData, visitor: gr.Request) -> AsyncIterator[dict[str, Any]]:
        async for update in backend.follow(visitor, export_job, lambda: parse(ExportRequest, event.request)):
            yield frame(update, file=update.result if update.state == "done" else None)

    view.download(export, None, view, **RUN)
    view.submit(rerun, None, view, **RUN)
    view.apply(compare, None, view, **RUN)
    return view

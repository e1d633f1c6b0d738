"""What the page can ask the models to do, and the lines on which it hears of their progress."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

import gradio as gr
from pydantic_core import to_jsonable_python

from steering.generation.ladder import Rung
from steering.service import audit_jobs, author_jobs, choice_jobs, compile_jobs, detect_jobs, file_jobs
from steering.service.ladder_jobs import LadderRequest, LadderView, ReplyRequest, RungRequest, ladder_job, reply_job
from steering.ui import forms, panels
from steering.ui.backend import Backend, PoolJob
from steering.ui.markdown import rendered
from steering.ui.parsing import Form, parse, parse_ladder, parse_recipe

_LINES = 10
_LINE_SCRIPT = "(window.steeringLines ??= []).push({ trigger, watch, props });"


@dataclass(frozen=True)
class Task:
    job: PoolJob[Any, Any]
    request_from: Callable[[Form], Any]
    shown_as: Callable[[Any, Any], Any] = lambda result, request: result
    replies_in: Callable[[Any, Any], list[str]] = lambda result, request: []
    """The texts that the page shows as Markdown."""


def _rungs_texts(view: LadderView, request: LadderRequest) -> list[str]:
    return [request.reply_start + rung.text for rung in view.rungs]


def _replys_text(rung: Rung, request: ReplyRequest) -> list[str]:
    return [request.ladder.reply_start + rung.text]


_TASKS = {
    "ladder": Task(ladder_job, parse_ladder),
    "chat": Task(ladder_job, parse_ladder, replies_in=_rungs_texts),
    "reply": Task(reply_job, functools.partial(parse, ReplyRequest), replies_in=_replys_text),
    "controls": Task(audit_jobs.controls_job, functools.partial(parse, RungRequest)),
    "export": Task(file_jobs.export_job, functools.partial(parse, file_jobs.ExportRequest)),
    "download": Task(file_jobs.download_job, parse_recipe),
    "upload": Task(file_jobs.upload_job, forms.upload_request),
    "choice": Task(choice_jobs.choice_job, forms.choice_request),
    "compile": Task(compile_jobs.compile_job, parse_ladder),
    "draft": Task(compile_jobs.draft_job, forms.draft_request),
    "verbalize": Task(compile_jobs.verbalize_job, forms.verbalize_request),
    "extract": Task(author_jobs.extract_job, forms.extract_request),
    "sweep": Task(author_jobs.live_sweep_job, forms.sweep_request),
    "geometry": Task(audit_jobs.geometry_job, forms.audit_request, panels.geometry_panel),
    "words": Task(audit_jobs.words_job, forms.audit_request, panels.words_panel),
    "log": Task(detect_jobs.detect_job, forms.log_request, detect_jobs.log_view),
    "corrected": Task(detect_jobs.detect_job, forms.corrected_request, detect_jobs.log_view),
    "verdict": Task(audit_jobs.verdict_job, forms.audit_request, panels.verdict_panel),
}


def add_lines(backend: Backend) -> None:
    """A line is a component whose value is one run's latest frame. Runs that shared one would overwrite each other."""

    async def run(event: gr.EventData, visitor: gr.Request) -> AsyncIterator[Any]:
        task = _TASKS[event.task]
        request = functools.cache(lambda: task.request_from(parse(Form, event.request)))
        result, shown, markdown = None, None, {}
        async for update in backend.follow(visitor, str(event.slot), task.job, request):
            if update.result is not result:
                result = update.result
                shown = to_jsonable_python(await asyncio.to_thread(task.shown_as, result, request()))
                markdown = await asyncio.to_thread(rendered, task.replies_in(result, request()))
            # The page is told only of a value that differs, so the clock makes a heartbeat count.
            status = {"state": update.state, "message": update.message, "fraction": update.fraction}
            yield status | {
                "ticket": event.ticket,
                "sent": time.time(),
                "result": shown,
                "markdown": list(markdown.items()),
            }

    def stop(event: gr.EventData, visitor: gr.Request) -> None:
        backend.stop(visitor, str(event.slot))

    quietly: dict[str, Any] = {"trigger_mode": "multiple", "show_progress": "hidden", "api_visibility": "private"}
    with gr.Column(elem_id="lines"):
        lines = [gr.HTML(html_template="<i></i>", js_on_load=_LINE_SCRIPT) for _ in range(_LINES)]
    for line in lines:
        # It only waits on our own queue, so Gradio's must not hold it back, or a new run could not cancel the last.
        line.submit(run, None, line, concurrency_limit=None, **quietly)
    lines[0].stop(stop, queue=False, **quietly)

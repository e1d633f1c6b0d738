"""A button that starts a job, with its Stop button and its line of progress."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import gradio as gr

from steering.audit.auditor import NotStored
from steering.errors import SteeringError
from steering.service.queue import Result, Update
from steering.ui.backend import INSTANT, RUN, Backend, Parsed, PoolJob
from steering.ui.components.ladder_form import Values
from steering.ui.components.widgets import frame, still, widget

Changes = dict[Any, Any]


class Runner:
    def __init__(self, backend: Backend, action: str, prefix: str) -> None:
        self._backend = backend
        with gr.Row(elem_classes="buttons"):
            self.start = gr.Button(action, variant="primary", scale=0, min_width=230, elem_id=f"{prefix}-start")
            gr.Button("Stop", scale=0, min_width=80, elem_id=f"{prefix}-stop").click(backend.stop, **INSTANT)
        self.status = widget("status", None, f"{prefix}-status")

    def runs(
        self,
        job: PoolJob[Parsed, Result],
        request: Callable[[Values], Parsed],
        show: Callable[[Result, Values], Changes],
        inputs: set[Any],
        outputs: list[Any],
        trigger: Any = None,
        stored: Callable[[Values], Changes] | None = None,
    ) -> None:
        """`request` checks the inputs, and `show` turns each new result of the job into changes.

        `stored` gives the same changes with no model and no queue, or raises `NotStored`.
        """

        async def follow(values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
            shown = None
            if stored:
                with contextlib.suppress(NotStored, SteeringError):
                    yield await asyncio.to_thread(lambda: stored(values) | {self.status: still(None)})
                    return
            async for update in self._backend.follow(visitor, job, lambda: request(values)):
                fresh, shown = update.result is not shown, update.result
                try:
                    changes = show(shown, values) if fresh and shown is not None else {}
                except SteeringError as error:
                    yield {self.status: frame(Update.refusal(str(error)))}
                    return
                yield changes | {self.status: frame(update)}

        (trigger or self.start.click)(follow, inputs, [*outputs, self.status], **RUN)

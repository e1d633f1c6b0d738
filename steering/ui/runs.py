"""A button that starts a job, with its Stop button and its line of progress."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import gradio as gr

from steering.errors import SteeringError
from steering.ui.backend import INSTANT, RUN, Backend
from steering.ui.ladder_form import Values
from steering.ui.web import frame, still, widget
from steering.workflows.auditor import NotStored
from steering.workflows.jobs import Results, Update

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
        job: Callable[..., Results],
        request: Callable[[Values], Any],
        show: Callable[[Mapping[str, Any], Values], Changes],
        inputs: set[Any],
        outputs: list[Any],
        trigger: Any = None,
        stored: Callable[[Values], Mapping[str, Any]] | None = None,
    ) -> None:
        """`request` checks the inputs, and `show` turns the job's results into changes whenever there are new ones.

        `stored` gives the same results with no model and no queue, or raises `NotStored`.
        """

        async def follow(values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
            shown: Mapping[str, Any] = {}
            if stored:
                with contextlib.suppress(NotStored, SteeringError):
                    yield await asyncio.to_thread(lambda: show(stored(values), values) | {self.status: still(None)})
                    return
            async for update in self._backend.follow(visitor, job, lambda: request(values)):
                fresh, shown = update.results and update.results is not shown, update.results
                try:
                    changes = show(update.results, values) if fresh else {}
                except SteeringError as error:
                    yield {self.status: frame(Update.refusal(str(error)), "")}
                    return
                yield changes | {self.status: frame(update, "")}

        (trigger or self.start.click)(follow, inputs, [*outputs, self.status], **RUN)

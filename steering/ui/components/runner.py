"""A button that starts a job, with its Stop button and its line of progress."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import gradio as gr

from steering.audit.auditor import NotStored
from steering.errors import SteeringError
from steering.service.runs import Result, Update
from steering.ui.backend import INSTANT, RUN, Backend, Parsed, PoolJob
from steering.ui.components.stale_mark import StaleMark
from steering.ui.components.widgets import Changes, Values, frame, still, widget


@dataclass(frozen=True)
class Work(Generic[Parsed, Result]):
    job: PoolJob[Parsed, Result]
    request: Callable[[Values], Parsed]
    """Checks the inputs."""
    show: Callable[[Result, Values], Changes]
    """Turns each new result of the job into changes."""


class Runner:
    def __init__(self, backend: Backend, action: str, slot: str) -> None:
        self._backend, self._slot = backend, slot
        with gr.Row(elem_classes="buttons"):
            self.start = gr.Button(action, variant="primary", scale=0, min_width=230, elem_id=f"{slot}-start")
            gr.Button("Stop", scale=0, min_width=80, elem_id=f"{slot}-stop").click(backend.stopper(slot), **INSTANT)
        self.status = widget("status", None, f"{slot}-status")

    def runs(self, work: Work[Any, Any], inputs: set[Any], outputs: list[Any], saved: gr.HTML | None) -> None:
        """Given the library, the result is marked as stale once the inputs differ."""
        self._inputs, self._outputs = inputs, [*outputs, self.status]
        self._mark = saved and StaleMark([self.status], sorted(inputs, key=lambda field: field._id), saved)

        async def pressed(values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
            async for changes in self._follow(work, values, visitor, self._slot):
                yield changes

        self.start.click(pressed, inputs, self._outputs, **RUN)

    def previews(
        self,
        triggers: Sequence[Any],
        is_shown: Callable[[Values], bool],
        stored: Callable[[Values], Changes],
        blank: Callable[[Values], Changes],
        work: Work[Any, Any] | None = None,
    ) -> None:
        """On these events, show what needs no press of the button. A run that the button started is left alone.

        `stored` needs no model, or raises `NotStored`. The panel is then `blank` until `work`, if any, has filled it.
        """
        slot = f"{self._slot}/preview"

        async def preview(values: Values, visitor: gr.Request) -> AsyncIterator[Changes]:
            if self._backend.is_busy(visitor, self._slot) or is_shown(values):
                yield {self.status: gr.skip()}
                return
            self._backend.stopper(slot)(visitor)
            with contextlib.suppress(NotStored, SteeringError):
                changes = await asyncio.to_thread(stored, values)
                yield changes | {self.status: still(None, **self._made_by(values))}
                return
            yield blank(values) | {self.status: still(None, form={})}
            if work:
                async for changes in self._follow(work, values, visitor, slot):
                    yield changes

        for trigger in triggers:
            trigger(preview, self._inputs, self._outputs, **RUN)

    def _made_by(self, values: Values) -> dict[str, Any]:
        return {"form": self._mark.form(values)} if self._mark else {}

    async def _follow(
        self, work: Work[Any, Any], values: Values, visitor: gr.Request, slot: str
    ) -> AsyncIterator[Changes]:
        shown = None
        async for update in self._backend.follow(visitor, slot, work.job, lambda: work.request(values)):
            fresh, shown = update.result is not shown, update.result
            try:
                changes = await asyncio.to_thread(work.show, shown, values) if fresh else {}
            except SteeringError as error:
                yield {self.status: frame(Update.refusal(str(error)))}
                return
            yield changes | {self.status: frame(update, **({} if shown is None else self._made_by(values)))}

"""What every tab needs from the server: the models, the queue, and a way to follow a job."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import gradio as gr
from pydantic import TypeAdapter, ValidationError

from steering.errors import SteeringError
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.service.queue import JobQueue, Result, Update

Parsed = TypeVar("Parsed")
PoolJob = Callable[[ModelPool, Progress, Parsed], Iterator[Result]]

# Handlers only wait on our own queue, so Gradio's must not hold them back, or a new run could not cancel the last.
RUN: dict[str, Any] = {
    "concurrency_limit": None,
    "trigger_mode": "multiple",
    "show_progress": "hidden",
    "api_visibility": "private",
}
INSTANT: dict[str, Any] = {
    "queue": False,
    "show_progress": "hidden",
    "api_visibility": "private",
    "trigger_mode": "always_last",
}

_POLL_SECONDS = 0.02
# Each frame takes processor time from the model.
_FRAME_SECONDS = 0.15


@dataclass(frozen=True)
class Backend:
    pool: ModelPool
    queue: JobQueue = field(default_factory=JobQueue)
    elsewhere: Callable[[PoolJob[Any, Any], Progress, Any], Iterator[Any]] | None = None
    """Runs a job on other hardware than `pool`."""

    async def follow(
        self, visitor: gr.Request | str, job: PoolJob[Parsed, Result], prepare: Callable[[], Parsed]
    ) -> AsyncIterator[Update[Result]]:
        """Run `job(pool, progress, prepare())`, and yield its state as it changes.

        `prepare` checks the input, so that a mistake is reported at once and waits in no queue.
        """
        name = visitor if isinstance(visitor, str) else str(visitor.session_hash)
        try:
            argument = await asyncio.to_thread(prepare)
        except SteeringError as error:
            self.queue.stop(name)
            yield Update.refusal(str(error))
            return
        start = self.elsewhere or (lambda job, progress, argument: job(self.pool, progress, argument))
        run = self.queue.submit(name, lambda progress: start(job, progress, argument))
        shown = None
        try:
            while shown is None or shown.state == "working":
                update = run.update
                if update is shown:
                    await asyncio.sleep(_POLL_SECONDS)
                    continue
                shown = update
                yield update
                if update.state == "working" and update.fraction is not None:
                    await asyncio.sleep(_FRAME_SECONDS)
        finally:
            run.stop()

    def stop(self, visitor: gr.Request) -> None:
        self.queue.stop(str(visitor.session_hash))


def parse(kind: type[Parsed], data: Any) -> Parsed:
    """Check plain data from a browser against a dataclass."""
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        fault = error.errors()[0]
        if isinstance(cause := fault.get("ctx", {}).get("error"), SteeringError):
            raise cause from None
        what = str(fault["loc"][0] if fault["loc"] else "request").replace("_", " ")
        raise SteeringError(f"The {what} is not valid: {fault['msg'].lower()}.") from None

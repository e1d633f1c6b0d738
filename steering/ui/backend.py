"""What the page and the endpoints need from the server: the models, the queue, and a way to follow a job."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import gradio as gr

from steering.errors import SteeringError
from steering.model.download import is_downloaded
from steering.progress import Progress, last, silent
from steering.service.admission import admit
from steering.service.file_jobs import FILE_JOBS
from steering.service.model_pool import ModelPool, NeedsModel
from steering.service.queue import WARMING, JobQueue
from steering.service.runs import Result, Update

Parsed = TypeVar("Parsed")
PoolJob = Callable[[ModelPool, Progress, Parsed], Iterator[Result]]

_POLL_SECONDS = 0.02
_WAITING_POLL_SECONDS = 0.1
# A page that hears nothing for several of these says that the server has gone.
_HEARTBEAT_SECONDS = 2
# Each frame takes processor time from the model.
_FRAME_SECONDS = 0.15


@dataclass(frozen=True)
class Backend:
    pool: ModelPool
    queue: JobQueue = field(default_factory=JobQueue)
    elsewhere: Callable[[PoolJob[Any, Any], Progress, Any, float], Iterator[Any]] | None = None
    """Runs a job on other hardware than `pool`."""
    gpu_bytes: float = 0
    _preparing: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """A visitor's files are read one at a time, so that they cannot take every thread."""

    async def follow(
        self, visitor: gr.Request, slot: str, job: PoolJob[Parsed, Result], prepare: Callable[[], Parsed]
    ) -> AsyncIterator[Update[Result]]:
        """Run `job(pool, progress, prepare())` in place of the slot's last run, and yield its state as it changes.

        `prepare` checks the input, so that a mistake is reported at once, and the slot's run goes on.
        """
        start = self.elsewhere or (lambda job, progress, argument, cost: job(self.pool, progress, argument))
        try:
            async with self._preparing.setdefault(_name(visitor), asyncio.Lock()):
                argument = await asyncio.to_thread(prepare)
                result = await asyncio.to_thread(self._at_once, job, argument)
                cost = await asyncio.to_thread(admit, self.pool, job, argument)
            if result is not None:
                yield Update("done", result=result)
                return
            run = self.queue.submit(_name(visitor), lambda progress: start(job, progress, argument, cost), slot, cost)
        except SteeringError as error:
            yield Update("refused", str(error))
            return
        shown, beat = None, 0.0
        try:
            while shown is None or shown.state == "working":
                update = run.update
                if update is shown and time.monotonic() < beat:
                    await asyncio.sleep(_POLL_SECONDS if run.started else _WAITING_POLL_SECONDS)
                    continue
                shown, beat = update, time.monotonic() + _HEARTBEAT_SECONDS
                yield update
                if update.state == "working" and update.fraction is not None:
                    await asyncio.sleep(_FRAME_SECONDS)
        finally:
            self.queue.stop_runs([run])

    def _at_once(self, job: PoolJob[Parsed, Result], argument: Parsed) -> Result | None:
        """The result of a job that turns out to need no model, and so waits in no queue."""
        if job not in FILE_JOBS:
            return None
        with contextlib.suppress(NeedsModel):
            return last(job(self.pool.without_models(), silent, argument))
        return None

    def warm(self, target: str) -> None:
        """Load a model while its visitor is still typing. Only a run that was asked for may start a download."""

        def load(progress: Progress) -> Iterator[None]:
            self.pool.model(target, progress)
            yield

        is_wanted = not self.pool.loaded(target) and is_downloaded(self.pool.name_of(target))
        if is_wanted and not self.elsewhere and not self.queue.runs_of(WARMING):
            self.queue.submit(WARMING, load)

    def stop(self, visitor: gr.Request, slot: str = "") -> None:
        """Stop the visitor's run in the slot, or by default all of them."""
        self.queue.stop_runs(self.queue.runs_of(_name(visitor), slot))


def _name(visitor: gr.Request) -> str:
    return str(visitor.session_hash)

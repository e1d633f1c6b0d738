"""What every tab needs from the server: the models, the queue, and a way to follow a job."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import gradio as gr
from pydantic import TypeAdapter, ValidationError

from steering.errors import SteeringError
from steering.progress import Progress
from steering.service.admission import admit
from steering.service.model_pool import ModelPool
from steering.service.queue import JobQueue
from steering.service.recipes import Recipe
from steering.service.runs import Result, Update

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
                cost = await asyncio.to_thread(admit, self.pool, job, argument)
            run = self.queue.submit(_name(visitor), lambda progress: start(job, progress, argument, cost), slot, cost)
        except SteeringError as error:
            # A frame of its own would be lost among those of a run that is going.
            going = [run for run in self.queue.runs_of(_name(visitor), slot) if run.slot == slot]
            for run in going:
                run.change(refused=str(error))
            if not going:
                yield Update.refusal(str(error))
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

    def is_busy(self, visitor: gr.Request, slot: str) -> bool:
        return any(run.slot == slot for run in self.queue.runs_of(_name(visitor), slot))

    def stopper(self, slot: str = "") -> Callable[[gr.Request], None]:
        """A handler that stops its visitor's runs in the slot, or by default all of them."""

        def stop(visitor: gr.Request) -> None:
            self.queue.stop_runs(self.queue.runs_of(_name(visitor), slot))

        return stop


def _name(visitor: gr.Request) -> str:
    return str(visitor.session_hash)


_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def parse_recipe(data: Any) -> Recipe:
    recipe: Recipe = parse(cast(Any, Recipe), data)
    return recipe


def parse(kind: type[Parsed], data: Any, labels: Mapping[str, object] | None = None) -> Parsed:
    """Check plain data from a browser against a dataclass. `labels` says what the page calls its fields."""
    try:
        parsed: Parsed = _adapter(kind).validate_python(data)
        return parsed
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error")
        if isinstance(cause, SteeringError):
            raise cause from None
        name = str(fault["loc"][0] if fault["loc"] else "request")
        what = f"“{labels[name]}”" if labels and name in labels else f"The {name.replace('_', ' ')}"
        number = {"int": "a whole number", "float": "a number"}.get(fault["type"].partition("_")[0])
        if number:
            raise SteeringError(f"{what} must be {number}.") from None
        raise SteeringError(f"{what} is not valid: {fault['msg'].lower()}.") from None

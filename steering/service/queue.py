"""One bounded queue in front of the models, worked by one thread.

One thread keeps torch on one set of cores, and lets a job run on while its frames are being sent.
"""

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from steering import limits
from steering.errors import SteeringError
from steering.progress import Progress

Result = TypeVar("Result")
Job = Callable[[Progress], Iterator[Any]]
"""Each result that it yields replaces the last."""
State = Literal["working", "done", "stopped", "error"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Update(Generic[Result]):
    """All that is known of a run so far."""

    run: int
    state: State = "working"
    message: str = ""
    fraction: float | None = None
    result: Result | None = None

    @staticmethod
    def next_number() -> int:
        """The clock, so that run numbers rise even across a restart of the server."""
        return time.time_ns() // 1000

    @classmethod
    def refusal(cls, message: str) -> "Update[Any]":
        return cls(cls.next_number(), "error", message)


class Stopped(BaseException):
    """Raised inside a job whose visitor has left. No `except Exception` should take it for a failure."""


class Run:
    def __init__(self, visitor: str) -> None:
        self.visitor = visitor
        self.latest: Update[Any] = Update(Update.next_number(), message="Starting")
        self._stopped = threading.Event()

    @property
    def update(self) -> Update[Any]:
        latest = self.latest
        stopping = self._stopped.is_set() and latest.state == "working"
        return replace(latest, state="stopped", message="Stopped.") if stopping else latest

    def stop(self) -> None:
        self._stopped.set()

    def change(self, **changes: Any) -> None:
        self.latest = replace(self.latest, **changes)

    def progress(self, label: str, done: float, total: float) -> None:
        if self._stopped.is_set():
            raise Stopped
        self.change(message=label, fraction=done / total if total else None)

    def work(self, job: Job) -> None:
        try:
            self.progress("Starting", 0, 0)
            for result in job(self.progress):
                self.change(result=result)
            self.change(state="done", message="")
        except Stopped:
            self.change(state="stopped", message="Stopped.")
        except SteeringError as error:
            self.change(state="error", message=str(error))
        except Exception:
            _log.exception("A job failed")
            self.change(state="error", message="Something went wrong on the server, and its log says what.")


class JobQueue:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._runs: list[Run] = []
        self._lock = threading.Lock()

    def submit(self, visitor: str, job: Job) -> Run:
        """Queue a job in place of this visitor's last one."""
        self.stop(visitor)
        run = Run(visitor)
        with self._lock:
            if len(self._live()) > limits.WAITING_JOBS:
                run.change(state="error", message="The queue is full: try again in a minute.")
                return run
            self._runs.append(run)
            self._show_places()
        # ZeroGPU finds whose quota to charge in the context of the request.
        self._worker.submit(contextvars.copy_context().run, self._work, run, job)
        return run

    def stop(self, visitor: str) -> None:
        with self._lock:
            for run in self._runs:
                if run.visitor == visitor:
                    run.stop()
            self._show_places()

    def close(self) -> None:
        with self._lock:
            for run in self._runs:
                run.stop()
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _work(self, run: Run, job: Job) -> None:
        run.work(job)
        with self._lock:
            self._runs.remove(run)
            self._show_places()

    def _live(self) -> list[Run]:
        return [run for run in self._runs if run.update.state == "working"]

    def _show_places(self) -> None:
        for place, run in enumerate(self._live()):
            if place:
                run.change(message=f"Waiting for the model: you are number {place} in the queue")

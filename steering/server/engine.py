"""One thread that keeps the ladder's batch going, with whatever requests have arrived."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from steering import limits
from steering.errors import unexpected
from steering.generation.decoding import Batch, Writing
from steering.generation.room import Room
from steering.model.loading import Model
from steering.server.errors import Refusal
from steering.server.replying import Replying

_log = logging.getLogger(__name__)

# Between two steps, prompts are read for as long as this many steps take, and then to the end of a chunk.
_READING_STEPS = 2


class Piece(NamedTuple):
    """New text for one choice. Its last piece has an ending."""

    choice: int
    text: str
    ending: str | None


@dataclass(eq=False)
class Job:
    choices: Sequence[Replying]
    deliver: Callable[[Piece | Refusal], None]
    """Called on any thread."""
    has_left: bool = False

    @property
    def writings(self) -> list[Writing]:
        return [choice.writing for choice in self.choices]


class Engine:
    def __init__(self, model: Model) -> None:
        self._model, self._batch, self._room = model, Batch(model), Room(model)
        self._waiting: deque[Job] = deque()
        self._live: list[tuple[Job, int]] = []
        self._changed = threading.Condition()
        self._step_seconds = 0.0
        threading.Thread(target=self._work, name="model", daemon=True).start()

    @property
    def load(self) -> dict[str, int]:
        with self._changed:
            return {"rows": len(self._live), "waiting": sum(len(job.choices) for job in self._waiting)}

    def submit(self, job: Job) -> None:
        if not self._room.holds(job.writings):
            message = "This request needs more memory than the server has: shorten it, or lower max_tokens or n."
            raise Refusal(400, message, code="context_length_exceeded")
        with self._changed:
            waiting = self.load["waiting"]
            if waiting + len(job.choices) > limits.WAITING_ROWS:
                message = f"{waiting} replies are waiting, which is the limit: try again shortly."
                raise Refusal(429, message, code="rate_limit_exceeded")
            self._waiting.append(job)
            self._changed.notify()

    def cancel(self, job: Job) -> None:
        """Its rows leave the queue now, and the batch at the next step."""
        with self._changed:
            job.has_left = True
            if job in self._waiting:
                self._waiting.remove(job)

    def abort(self) -> None:
        """Tell every client that is still waiting. This does not wait for a step, which may be long."""
        with self._changed:
            for job in {*self._waiting, *(job for job, _ in self._live)}:
                self.cancel(job)
                job.deliver(Refusal(503, "The server is shutting down: send the request again.", code="shutting_down"))

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._live)
                joining = self._admitted()
            try:
                for job in joining:
                    self._batch.add(job.writings)
                self._read_and_step()
                self._deliver()
            except Exception as error:
                _log.exception("A batch failed")
                for job, _ in self._live:
                    job.deliver(Refusal(500, unexpected(error)))
                self._live = []
            if not self._live:
                self._batch = Batch(self._model)  # Its cache goes too.

    def _admitted(self) -> list[Job]:
        """In order of arrival, while there is room."""
        joining = []
        while self._waiting:
            writings = [job.choices[choice].writing for job, choice in self._live] + self._waiting[0].writings
            if self._live and (len(writings) > limits.SERVED_ROWS or not self._room.holds(writings)):
                break
            joining.append(self._waiting.popleft())
            self._live += [(joining[-1], choice) for choice in range(len(joining[-1].choices))]
        return joining

    def _read_and_step(self) -> None:
        self._batch.read(_READING_STEPS * self._step_seconds)
        start = time.perf_counter()
        self._batch.step()
        self._step_seconds = time.perf_counter() - start

    def _deliver(self) -> None:
        going = []
        for job, choice in self._live:
            replying = job.choices[choice]
            if job.has_left:
                replying.writing.ending = "stop"
                continue
            text = replying.new_text(self._model)
            if text or replying.writing.ending:
                job.deliver(Piece(choice, text, replying.writing.ending))
            if not replying.writing.ending:
                going.append((job, choice))
        self._live = going

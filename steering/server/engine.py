"""One thread that keeps the ladder's batch going, with whatever requests have arrived."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from steering import limits
from steering.errors import unexpected
from steering.generation.decoding import Batch, Writing, most_tokens
from steering.model.loading import Model
from steering.server.errors import Refusal
from steering.server.replying import Replying

_log = logging.getLogger(__name__)


class Piece(NamedTuple):
    """New text for one choice. Its last piece has an ending."""

    choice: int
    text: str
    ending: str | None


@dataclass(eq=False)
class Job:
    choices: Sequence[Replying]
    deliver: Callable[[Piece | Refusal], None]
    """Called on the engine's thread."""
    has_left: bool = False


class Engine:
    def __init__(self, model: Model) -> None:
        self._model, self._batch = model, Batch(model)
        self._waiting: deque[tuple[Job, int]] = deque()
        self._live: list[tuple[Job, int]] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="model", daemon=True).start()

    @property
    def load(self) -> dict[str, int]:
        return {"rows": len(self._live), "waiting": len(self._waiting)}

    def submit(self, job: Job) -> None:
        with self._changed:
            if len(self._waiting) + len(job.choices) > limits.WAITING_ROWS:
                message = f"{len(self._waiting)} replies are waiting, which is the limit: try again shortly."
                raise Refusal(429, message, code="rate_limit_exceeded")
            self._waiting.extend((job, choice) for choice in range(len(job.choices)))
            self._changed.notify()

    def cancel(self, job: Job) -> None:
        """Its rows leave the queue now, and the batch at the next step."""
        with self._changed:
            job.has_left = True
            self._waiting = deque(entry for entry in self._waiting if entry[0] is not job)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._live)
                joining = self._admitted()
            try:
                self._step(joining)
            except Exception as error:
                _log.exception("A batch failed")
                for job, _ in self._live:
                    job.deliver(Refusal(500, unexpected(error)))
                self._live = []
            if not self._live:
                self._batch = Batch(self._model)  # Its cache goes too.

    def _admitted(self) -> list[Writing]:
        """In order of arrival, while there is room. Every row is padded to the longest, so that one sets the room."""
        joining = []
        while self._waiting and len(self._live) < limits.SERVED_ROWS:
            writings = [job.choices[choice].writing for job, choice in (*self._live, self._waiting[0])]
            longest = max(len(w.row.prompt) + most_tokens(self._model, w.row, w.settings) for w in writings)
            if self._live and longest * len(writings) > limits.BATCH_TOKENS:
                break
            self._live.append(self._waiting.popleft())
            joining.append(writings[-1])
        return joining

    def _step(self, joining: Sequence[Writing]) -> None:
        self._batch.step(joining)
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

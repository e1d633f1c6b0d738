"""One bounded queue in front of the models, shared fairly between visitors and worked by one thread.

One thread keeps torch on one set of cores. A long job gives way by running short ones from inside its progress call.
"""

import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from steering import limits
from steering.errors import SteeringError
from steering.service.runs import Job, Run

# About two default ladders, in the tokens that `costs.py` counts.
_SHORT = 5000
WARMING = "nobody"
"""The visitor whose job loads a model before it is asked for."""


class JobQueue:
    """Self-clocked fair queueing: a job is due at its cost after its visitor's last, and the soonest due goes first."""

    def __init__(self, workers: int = 1) -> None:
        """Several workers are for jobs that run elsewhere. Each visitor then has one at a time, and none gives way."""
        self._gives_way = workers == 1
        self._worker = ThreadPoolExecutor(workers, thread_name_prefix="model")
        self._thread: threading.Thread | None = None
        self._waiting: list[Run] = []
        self._started: list[Run] = []
        self._clock = 0.0
        self._turn_ends = 0.0
        self._lock = threading.RLock()

    def submit(self, visitor: str, job: Job, slot: str = "", cost: float = 0) -> Run:
        """Queue a job in place of what this visitor has in the slot, or in one inside it: "a/b" is inside "a"."""
        with self._lock:
            replaced = self.runs_of(visitor, slot)
            own = [run for run in self.runs_of(visitor) if run not in replaced]
            if len(own) >= limits.JOBS_A_VISITOR:
                raise SteeringError(f"You have {len(own)} runs in the queue: wait for one to end, or stop it.")
            if len(self._waiting) >= limits.WAITING_JOBS and not replaced:
                raise SteeringError("The queue is full: try again in a minute.")
            self.stop_runs(replaced)
            # A long job pays the rest of its cost by giving way.
            due = max([self._clock, *(run.due for run in own)]) + max(1, min(cost, _SHORT))
            # ZeroGPU finds whose quota to charge in the context of the request.
            run = Run(visitor, slot, job, contextvars.copy_context(), due, cost > _SHORT)
            self._waiting = sorted([*self._waiting, run], key=lambda waiting: waiting.due)
            self._show_places()
        self._worker.submit(self._work_one)
        return run

    def runs_of(self, visitor: str, slot: str = "") -> list[Run]:
        """Those that are not over, in the slot or inside it. Every slot is inside the empty one."""
        with self._lock:
            live = [run for run in (*self._started, *self._waiting) if run.update.state == "working"]
        return [run for run in live if run.visitor == visitor and (not slot or f"{run.slot}/".startswith(f"{slot}/"))]

    def stop_runs(self, runs: list[Run]) -> None:
        with self._lock:
            for run in runs:
                run.stop()
            self._waiting = [run for run in self._waiting if run not in runs]
            self._show_places()

    def close(self) -> None:
        self.stop_runs([*self._started, *self._waiting])
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _work_one(self, short_only: bool = False) -> None:
        with self._lock:
            busy = () if self._gives_way else {run.visitor for run in self._started}
            run = next((r for r in self._waiting if not (short_only and r.is_long) and r.visitor not in busy), None)
            if run is None:
                return
            self._waiting.remove(run)
            self._started.append(run)
            self._clock, self._thread = max(self._clock, run.due), threading.current_thread()
            self._show_places()
        run.work(self._give_way if run.is_long and self._gives_way else lambda run: None)
        with self._lock:
            self._started.remove(run)
            if not self._gives_way and self._waiting:
                self._worker.submit(self._work_one)

    def _give_way(self, run: Run) -> None:
        """Serve one round of short jobs, and then take a turn as long as theirs were on average."""
        # A download reports its progress from other threads.
        start = time.monotonic()
        if threading.current_thread() is not self._thread or start < self._turn_ends:
            return
        with self._lock:
            turns = len({waiting.visitor for waiting in self._waiting if not waiting.is_long})
        if turns:
            run.change(message=f"{run.latest.message} (giving way to {turns} short run{'s' if turns > 1 else ''})")
            for _ in range(turns):
                self._work_one(short_only=True)
            self._turn_ends = time.monotonic() + (time.monotonic() - start) / turns

    def _show_places(self) -> None:
        for place, run in enumerate(self._waiting, 1 if self._started else 0):
            message = f"Waiting for the model: you are number {place} in the queue"
            if self._started and self._started[0].visitor == WARMING:
                message = "Loading the model"
            if place and run.latest.message != message:
                run.change(message=message)

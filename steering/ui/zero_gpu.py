"""Run jobs on ZeroGPU, where each one gets a forked worker and a slice of its visitor's GPU time."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import gradio as gr
import spaces
import torch

from steering import defaults
from steering.errors import SteeringError
from steering.progress import Progress
from steering.vectors.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.workflows.jobs import Results, Stopped
from steering.workflows.lab import Lab
from steering.workflows.ladders import LadderRequest
from steering.workflows.travelling import export_job, upload_job

LabJob = Callable[..., Results]
Event = tuple[str, Any]

_lab: Lab


def _seconds(job: LabJob, argument: Any) -> int:
    """A visitor's quota is checked against this, so a ladder asks for little."""
    return 15 + min(argument.tokens, 1024) // 12 if isinstance(argument, LadderRequest) else 60


@spaces.GPU(duration=_seconds)  # type: ignore[untyped-decorator]
def _in_worker(job: LabJob, argument: Any) -> Iterator[Event]:
    """Progress and results as one stream, since only what is yielded can leave the worker."""
    events: queue.Queue[Event | None] = queue.Queue()
    left = threading.Event()

    def progress(*report: Any) -> None:
        if left.is_set():
            raise Stopped
        events.put(("progress", report))

    def work() -> None:
        # The parent's OpenMP threads do not exist after a fork, and waiting for them would hang.
        torch.set_num_threads(1)
        known = [cache.entries() for cache in _lab.caches]
        try:
            for result in job(_lab, progress, argument):
                events.put(("result", result))
            # What this worker has cached would die with it, and the next panel needs it.
            for index, cache in enumerate(_lab.caches):
                events.put(("cached", (index, {k: v for k, v in cache.entries().items() if k not in known[index]})))
        except (Exception, Stopped) as error:
            events.put(("refusal", str(error)) if isinstance(error, SteeringError) else ("failure", repr(error)))
        events.put(None)

    threading.Thread(target=work, daemon=True).start()
    try:
        yield from iter(events.get, None)
    finally:
        left.set()


def prepare(lab: Lab) -> Callable[[LabJob, Progress, Any], Results]:
    """Load every model now, as ZeroGPU requires, and return the way to run a job."""
    global _lab
    _lab = lab.on("cuda:0" if torch.cuda.is_available() else "cpu")
    _lab.model("author")
    chat = _lab.model("chat")
    if lab.reconstructor:
        load_reconstructor(chat, lab.reconstructor)
    else:
        find_reconstructor(chat)
    if lab.has_verbalizer:
        load_verbalizer(chat, lab.verbalizer)
    on_cpu = lab.on("cpu") if lab.names == defaults.MODELS else None

    def run(job: LabJob, progress: Progress, argument: Any) -> Results:
        if on_cpu and job in (export_job, upload_job):
            yield from job(on_cpu, progress, argument)
            return
        progress("Waiting for a GPU", 0, 0)
        try:
            for kind, content in _in_worker(job, argument):
                if kind == "progress":
                    progress(*content)
                elif kind == "result":
                    yield content
                elif kind == "cached":
                    _lab.caches[content[0]].update(content[1])
                else:
                    raise (SteeringError if kind == "refusal" else RuntimeError)(content)
        except gr.Error as error:  # How `spaces` says that the quota is spent, or that no GPU is free.
            if on_cpu is None:
                raise SteeringError(f"No GPU is available to you now. {error.message}") from error
            yield from job(on_cpu, lambda label, *done: progress(f"On the CPU: {label.lower()}", *done), argument)

    return run

"""Run jobs on ZeroGPU, where each one gets a forked worker and a slice of its visitor's GPU time."""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import gradio as gr
import spaces.zero.client
import torch

from steering.errors import SteeringError
from steering.generation.coherence_model import english_coherence_model
from steering.making.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.making.fitting.writers import load_writer
from steering.model import encoder
from steering.model.loading import Model
from steering.model.profiles import DEFAULT_PROFILES
from steering.progress import Progress, silent
from steering.scoring.reader import load_reader
from steering.scoring.trait import load_trait_scorers
from steering.service.costs import needs_fit, target_of
from steering.service.model_pool import ModelPool
from steering.service.runs import Stopped
from steering.storage import CACHE_LOCK
from steering.ui.quota import gpu_seconds, plain_refusal

Job = Callable[..., Iterator[Any]]
Event = tuple[str, Any]

_pool: ModelPool


def _seconds(job: Job, argument: Any, cost: float) -> int:
    """A visitor's quota is checked against 1.5 times this, so a short job asks for little."""
    return gpu_seconds(_pool.loaded_identity(target_of(argument), silent), cost)


@spaces.GPU(duration=_seconds)  # type: ignore[untyped-decorator]
def _in_worker(job: Job, argument: Any, cost: float) -> Iterator[Event]:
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
        known = [set(cache) for cache in _pool.caches]
        try:
            for result in job(_pool, progress, argument):
                events.put(("result", result))
            # What this worker has cached would die with it, and the next panel needs it.
            for index, cache in enumerate(_pool.caches):
                events.put(("cached", (index, {k: v for k, v in dict(cache).items() if k not in known[index]})))
        except (Exception, Stopped) as error:
            events.put(("refusal", str(error)) if isinstance(error, SteeringError) else ("failure", repr(error)))
        events.put(None)

    threading.Thread(target=work, daemon=True).start()
    try:
        yield from iter(events.get, None)
    finally:
        left.set()


def _load_chat_model(target: str) -> Model:
    chat, reconstructor = _pool.model(target), _pool.reconstructor_of(target)
    if reconstructor:
        load_reconstructor(chat, reconstructor)
    else:
        find_reconstructor(chat)
    if _pool.has_verbalizer and _pool.is_default_chat(target):
        load_verbalizer(chat, _pool.verbalizer)
    if chat.device != "cpu" and chat.tokenizer.is_chat:
        load_writer(chat, _pool.writer, _pool.writer_model)
    english_coherence_model(chat)
    return chat


def _make_forks_safe() -> None:
    """A worker that was forked while another thread held a lock would wait for it for ever."""
    # `spaces` makes a new HTTP client for each of its calls, and OpenSSL holds locks of its own meanwhile.
    making_client, make_client = threading.Lock(), spaces.zero.client.api_client

    def api_client() -> Any:
        with making_client:
            return make_client()

    spaces.zero.client.api_client = api_client
    for lock in (making_client, CACHE_LOCK, encoder.LOCK):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def prepare(pool: ModelPool) -> Callable[[Job, Progress, Any, float], Iterator[Any]]:
    """Load every model now, as ZeroGPU requires, and return the way to run a job."""
    global _pool
    _pool = pool.on(pool.device or ("cuda:0" if torch.cuda.is_available() else "cpu"))
    _pool.model("author")
    for target in pool.chat_models:
        chat = _load_chat_model(target)
    load_trait_scorers()
    for device in ("cpu", chat.device):
        encoder.load_encoder(device)
        load_reader(device)
    on_cpu = pool.on("cpu")
    cpu_turn = threading.Lock()
    _make_forks_safe()

    def run(job: Job, progress: Progress, argument: Any, cost: float) -> Iterator[Any]:
        progress("Waiting for a GPU", 0, 0)
        try:
            for kind, content in _in_worker(job, argument, cost):
                if kind == "progress":
                    progress(*content)
                elif kind == "result":
                    yield content
                elif kind == "cached":
                    _pool.caches[content[0]].update(content[1])
                else:
                    raise (SteeringError if kind == "refusal" else RuntimeError)(content)
        except gr.Error as error:  # How `spaces` says that the quota is spent, or that no GPU is free.
            # A fit would hold everyone up for minutes, and autograd in this process can break its later forks.
            is_small = pool.profile(target_of(argument)) in DEFAULT_PROFILES.values()
            if not is_small or needs_fit(_pool, argument):
                raise SteeringError(plain_refusal(error.message)) from error
            with cpu_turn:
                yield from job(on_cpu, lambda label, *done: progress(f"On the CPU: {label.lower()}", *done), argument)

    return run

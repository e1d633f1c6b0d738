"""Time a ladder against what a user of transformers would write, interleaved in one run."""

import functools
import platform
import statistics
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch

from steering.bench.transformers_baseline import Transformers, timed
from steering.catalogue.prompts import read_table
from steering.generation.decoding import Row, row_for, stream_writings
from steering.generation.ladder import Rung
from steering.generation.ladder_scoring import score_ladder
from steering.generation.ladder_writing import (
    generate_ladder,
    stream_ladder,
)
from steering.generation.strengths import default_alphas
from steering.making.by_name import named_vector
from steering.making.compiling import compile_vector
from steering.model.cpu.network import CpuNetwork
from steering.model.encoder import forget_embeddings
from steering.model.hooked import HookedNetwork
from steering.model.loading import Model
from steering.model.profiles import profile_of
from steering.model.static.graphs import Steps
from steering.progress import Progress, last
from steering.settings import Settings

_RATIOS = (
    ("one_at_a_time", "ladder"),
    ("batched", "ladder"),
    ("decoding", "floor"),
    ("scoring", "ladder"),
    ("one_at_a_time", "scored_ladder"),
    ("sixth_turn", "first_turn"),
)
_CHAT_PROMPT = "Describe a walk by the sea."
_REQUEST = "Talk like a chef"
_BASE_PROMPT = (
    "The ferry had been delayed for most of the afternoon, and the passengers who were still waiting on the quay "
    "had long since run out of things to say to one another, when"
)


def processor() -> str:
    gpu = f"{torch.cuda.get_device_name()} beside " if torch.cuda.is_initialized() else ""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{gpu}{name}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"


def peak_memory_gb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return round(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), 2
    )


class Workload:
    """Twelve rungs from a prompt of about 36 tokens. No row may end early, so every contender does the same work."""

    def __init__(self, model: Model, tokens: int) -> None:
        self.model = replace(model, end_tokens=frozenset())
        self.tokens, self.settings = tokens, Settings(tokens=tokens)
        self.first_seconds = 0.0
        self.prompt = _CHAT_PROMPT if model.tokenizer.is_chat else _BASE_PROMPT
        self.vector = named_vector(model, "shakespeare-mean")
        self.alphas = default_alphas(model, self.vector, self.settings)
        self.rows = [Row(row_for(model, self.prompt).prompt, self.vector, alpha) for alpha in self.alphas]

    def first_text(self) -> None:
        next(stream_writings(self.model, self.rows, self.settings))

    def generate(self) -> None:
        self.ladder = last(stream_ladder(self.model, self.prompt, self.vector, self.alphas, **self.settings.keywords))

    def products(self) -> None:
        """The floor: the matrix products of every step after the first, and nothing else."""
        weights = cast(CpuNetwork, self.model.network).weights
        linears = [part for b in weights.blocks for part in (b.qkv, b.attention_out, b.mlp_in, b.mlp_out)]
        linears.append(weights.head)
        inputs = {part.width: torch.randn(len(self.rows), 1, part.width) for part in linears}
        for _ in range(self.tokens - 1):
            for part in linears:
                part.multiply(inputs[part.width])

    def typed_request(self) -> None:
        """By the model's default compiler."""
        compile_vector(self.model, _REQUEST)

    def first_ladder(self) -> None:
        """On a GPU, with the capture that loading has already done once."""
        if isinstance(self.model.network, HookedNetwork):
            self.model.network.steps = Steps(self.model.network)
        self.generate()

    def rungs_equal_alone(self) -> int:
        def alone(alpha: float) -> Rung:
            return last(stream_ladder(self.model, self.prompt, self.vector, [alpha], **self.settings.keywords)).rungs[0]

        return sum(rung == alone(rung.alpha) for rung in self.ladder.rungs)

    def score(self) -> None:
        forget_embeddings()
        score_ladder(self.model, self.ladder, self.vector)

    def scored_ladder(self) -> None:
        """Through the public API, with its defaults."""
        forget_embeddings()
        generate_ladder(self.model, self.prompt, self.vector, tokens=self.settings.tokens)

    def chat_turns(self, seed: int) -> list[float]:
        """Each turn's ladder, as the Chat tab writes it. A new seed gives a history that is not remembered yet."""
        messages, seconds = [], []
        options = replace(self.settings, seed=seed).keywords
        for said in read_table("prompts/conversations.toml")["conversations"][0]:
            start = time.perf_counter()
            messages.append({"role": "user", "content": said})
            ladder = last(stream_ladder(self.model, messages, self.vector, self.alphas, **options))
            messages.append({"role": "assistant", "content": ladder.rungs[2].text})
            seconds.append(time.perf_counter() - start)
        return seconds


def benchmark(models: list[Model], tokens: int, repeats: int, progress: Progress) -> dict[str, Any]:
    """Median seconds per model. Memory is read before the rivals load their own copies of the weights."""
    workloads = [Workload(model, tokens) for model in models]
    for workload in workloads:
        progress(f"Warming up {workload.model.name}", 0, 0)
        workload.first_seconds = timed(workload.first_ladder)
        workload.score()
    memory = peak_memory_gb()
    results = {work.model.name: _contest(work, repeats, progress) for work in workloads}
    return {"processor": processor(), "torch": torch.__version__, "peak_memory_gb": memory, "models": results}


def _contest(work: Workload, repeats: int, progress: Progress) -> dict[str, Any]:
    rival = Transformers(work.model, work.rows, work.tokens)
    dtypes = {"one_at_a_time": rival.choose_dtype(slice(1)), "batched": rival.choose_dtype(slice(None))}
    ours = {"first_text": work.first_text, "ladder": work.generate, "scoring": work.score}
    ours |= {"scored_ladder": work.scored_ladder}
    ours |= {"floor": work.products} if isinstance(work.model.network, CpuNetwork) else {}
    # Another model's writer may fail, as it always does on random weights.
    if work.model.tokenizer.is_chat and profile_of(work.model.identity):
        ours["typed_request"] = work.typed_request
    contenders = {name: functools.partial(timed, part) for name, part in ours.items()} | {
        "one_at_a_time": functools.partial(
            rival.time, dtypes["one_at_a_time"], [slice(i, i + 1) for i in range(len(work.rows))]
        ),
        "batched": functools.partial(rival.time, dtypes["batched"], [slice(None)]),
    }
    samples = defaultdict(list)
    for repeat in range(repeats):
        for name, contender in contenders.items():
            progress(f"{work.model.identity.short_name}: {name.replace('_', ' ')}", repeat, repeats)
            samples[name].append(contender())
        if work.model.tokenizer.is_chat:
            first, *_, sixth = work.chat_turns(repeat)
            samples["first_turn"].append(first)
            samples["sixth_turn"].append(sixth)
    seconds = {"first_ladder": work.first_seconds} | {name: statistics.median(s) for name, s in samples.items()}
    seconds["ladder_with_scoring"] = seconds["ladder"] + seconds["scoring"]
    seconds["decoding"] = seconds["ladder"] - seconds["first_text"]
    ratios = {f"{a} / {b}": seconds[a] / seconds[b] for a, b in _RATIOS if a in seconds and b in seconds}
    network = work.model.network
    is_captured = isinstance(network, HookedNetwork) and network.steps.captured
    return {
        "path": network.path + (", as a CUDA graph" if is_captured else ""),
        "rungs_equal_alone": work.rungs_equal_alone(),
        "prompt_tokens": len(work.rows[0].prompt),
        "generate_dtype": {name: str(dtype).removeprefix("torch.") for name, dtype in dtypes.items()},
        "seconds": {name: round(median, 3) for name, median in seconds.items()},
        "ratios": {name: round(ratio, 2) for name, ratio in ratios.items()},
    }

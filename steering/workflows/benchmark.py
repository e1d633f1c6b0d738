"""Time a ladder against what a user of transformers would write, interleaved in one run."""

import platform
import statistics
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from steering import defaults
from steering.generation.decoding import Row, prompt_tokens, push_for, stream_tokens
from steering.generation.ladder import context_of, default_reach, score_ladder, spread_alphas, stream_ladder
from steering.generation.sampling import Sampling
from steering.model.download import fetch
from steering.model.loading import Model, choose_device, read_checkpoint
from steering.model.stock import find_blocks
from steering.progress import Progress
from steering.vectors.compiling import compile_vector
from steering.workflows.catalogue import worked_example
from steering.workflows.recipes import named_vector

_RATIOS = (("one_at_a_time", "ladder"), ("compile", "two_bare_passes"))
_CHAT_PROMPT = "Describe a walk by the sea."
_BASE_PROMPT = (
    "The ferry had been delayed for most of the afternoon, and the passengers who were still waiting on the quay "
    "had long since run out of things to say to one another, when"
)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"


def peak_memory_gb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return round(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), 2
    )


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


class Workload:
    """Twelve rungs from a prompt of about 36 tokens. No row may end early, so every contender does the same work."""

    def __init__(self, model: Model, tokens: int) -> None:
        self.model = replace(model, end_tokens=frozenset())
        self.tokens = tokens
        self.pair = worked_example()["positive"], worked_example()["negative"]
        self.prompt = _CHAT_PROMPT if model.tokenizer.is_chat else _BASE_PROMPT
        self.vector = named_vector(model, "shakespeare")
        self.alphas = spread_alphas(default_reach(model, self.vector))
        self.rows = [Row(prompt_tokens(model, self.prompt), self.vector, alpha) for alpha in self.alphas]

    def first_text(self) -> None:
        next(stream_tokens(self.model, self.rows, self.tokens, Sampling()))

    def generate(self) -> None:
        self.ladder = deque(
            stream_ladder(self.model, self.prompt, self.vector, self.alphas, tokens=self.tokens), 1
        ).pop()

    def compile(self) -> None:
        self.compiled = compile_vector(self.model, *self.pair)

    def bare_passes(self) -> None:
        """Each description through the same blocks, and nothing else."""
        for description in self.pair:
            self.model.network.read([self.model.tokenizer.encode(description)], [max(self.compiled.arrays)])

    def score(self) -> None:
        score_ladder(self.model, self.ladder, context_of(self.model, self.prompt))


class Transformers:
    """`generate` with a forward hook, in whichever dtype is quicker here."""

    def __init__(self, workload: Workload, device: str | None) -> None:
        self._workload, name = workload, workload.model.name
        self._module = read_checkpoint(fetch(name), name, choose_device(device), "float32")[0]
        self._offsets = push_for(workload.model, workload.rows).offsets
        self._module.generation_config.eos_token_id = None

    def choose_dtype(self, rows: slice) -> torch.dtype:
        """Time a short and a longer run in each dtype, and extend the line to the full length."""
        estimates = {}
        for dtype in (torch.float32, torch.bfloat16):
            self._module.to(dtype)
            self._generate(slice(1), 1)
            short, longer = (timed(lambda count=count: self._generate(rows, count)) for count in (1, 3))  # type: ignore[misc]
            estimates[dtype] = short + (longer - short) / 2 * (self._workload.tokens - 1)
        return min(estimates, key=estimates.__getitem__)

    def time(self, dtype: torch.dtype, batches: list[slice]) -> float:
        self._module.to(dtype)
        return sum(timed(lambda rows=rows: self._generate(rows, self._workload.tokens)) for rows in batches)  # type: ignore[misc]

    def _generate(self, rows: slice, tokens: int) -> None:
        module, blocks = self._module, find_blocks(self._module)[1]
        ids = torch.tensor([row.prompt for row in self._workload.rows[rows]], device=module.device)
        hooks = [
            blocks[layer].register_forward_hook(_adding(offset[rows, None].to(module.device, module.dtype)))
            for layer, offset in self._offsets.items()
        ]
        module.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=tokens,
            do_sample=True,
            temperature=defaults.TEMPERATURE,
            top_p=defaults.TOP_P,
            repetition_penalty=defaults.REPETITION_PENALTY,
            pad_token_id=0,
        )
        for hook in hooks:
            hook.remove()


def _adding(offset: torch.Tensor) -> Callable[..., Any]:
    return lambda block, inputs, out: (out[0] + offset, *out[1:]) if isinstance(out, tuple) else out + offset


def benchmark(models: list[Model], tokens: int, repeats: int, device: str | None, progress: Progress) -> dict[str, Any]:
    """Median seconds per model. Memory is read before the rivals load their own copies of the weights."""
    workloads = [Workload(model, tokens) for model in models]
    for workload in workloads:
        progress(f"Warming up {workload.model.name}", 0, 0)
        workload.generate()
        workload.score()
        workload.compile()
    memory = peak_memory_gb()
    results = {work.model.name: _contest(work, repeats, device, progress) for work in workloads}
    return {"processor": processor(), "torch": torch.__version__, "peak_memory_gb": memory, "models": results}


def _contest(work: Workload, repeats: int, device: str | None, progress: Progress) -> dict[str, Any]:
    rival = Transformers(work, device)
    dtype = rival.choose_dtype(slice(1))
    singles = [slice(row, row + 1) for row in range(len(work.rows))]
    contenders: dict[str, Callable[[], float]] = {
        "first_text": lambda: timed(work.first_text),
        "ladder": lambda: timed(work.generate),
        "scoring": lambda: timed(work.score),
        "compile": lambda: timed(work.compile),
        "two_bare_passes": lambda: timed(work.bare_passes),
        "one_at_a_time": lambda: rival.time(dtype, singles),
    }
    samples = defaultdict(list)
    for repeat in range(repeats):
        for name, contender in contenders.items():
            progress(f"{work.model.identity.short_name}: {name.replace('_', ' ')}", repeat, repeats)
            samples[name].append(contender())
    seconds = {name: statistics.median(times) for name, times in samples.items()}
    return {
        "path": work.model.network.path,
        "prompt_tokens": len(work.rows[0].prompt),
        "generate_dtype": str(dtype).removeprefix("torch."),
        "seconds": {name: round(median, 3) for name, median in seconds.items()},
        "ratios": {f"{a} / {b}": round(seconds[a] / seconds[b], 2) for a, b in _RATIOS},
    }

"""What a careful user of transformers would write, for the benchmark to time."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from steering import defaults
from steering.generation.decoding import Row, intervention_for
from steering.model.download import fetch
from steering.model.hooked import find_blocks
from steering.model.intervention import Interventions
from steering.model.loading import Model, read_checkpoint
from steering.settings import Settings


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


class Transformers:
    """`generate` with a forward hook, in whichever dtype is quicker here."""

    def __init__(self, model: Model, rows: Sequence[Row], tokens: int) -> None:
        self._rows, self._tokens, name = rows, tokens, model.name
        self._module = read_checkpoint(fetch(name), name, "cpu", "float32")[0].to(model.device)
        self._offsets = Interventions([intervention_for(model, row, Settings()) for row in rows]).offsets
        self._module.generation_config.eos_token_id = None

    def choose_dtype(self, rows: slice) -> torch.dtype:
        """By a run of the full length. Scaled up from a few tokens, a moment's noise would pick the slower one."""
        seconds: dict[torch.dtype, float] = {}
        for dtype in (torch.float32, torch.bfloat16):
            self._module.to(dtype)
            self._generate(slice(1), 1)
            # Emulated bfloat16 would take minutes to read a batch of prompts.
            reading = timed(lambda: self._generate(slice(1), 1)) * len(self._rows[rows])
            if reading <= min(seconds.values(), default=reading):
                seconds[dtype] = self.time(dtype, [rows])
        return min(seconds, key=seconds.__getitem__)

    def time(self, dtype: torch.dtype, batches: list[slice]) -> float:
        self._module.to(dtype)
        return sum(timed(self._generate, rows, self._tokens) for rows in batches)

    def _generate(self, rows: slice, tokens: int) -> None:
        module, blocks = self._module, find_blocks(self._module)[1]
        ids = torch.tensor([row.prompt for row in self._rows[rows]], device=module.device)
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

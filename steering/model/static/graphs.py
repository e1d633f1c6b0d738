"""Steps of a few shapes, captured as CUDA graphs where they can be, and kept from one ladder to the next."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import torch

from steering.errors import first_line
from steering.model.intervention import Intervention
from steering.model.network import agree
from steering.model.sampling import Draw
from steering.model.static.step import Input, Step

if TYPE_CHECKING:
    from steering.model.hooked import HookedNetwork

Capture = Callable[[Callable[[], None]], Callable[[], None]]
"""Given a function, it returns one that replays the same kernels on the same memory."""

_MOST_ROWS = 16
_FEWEST_SLOTS = 256
_GROWTH = 4
_STEP_BYTES = 3 << 29


def slots_for(tokens: int) -> int:
    """A row's step depends on its own length alone, so its arithmetic does not depend on the other rows."""
    slots = _FEWEST_SLOTS
    while slots < tokens:
        slots *= _GROWTH
    return slots


def rows_for(slots: int, token_bytes: int) -> int:
    return max(1, min(_MOST_ROWS, _STEP_BYTES // (slots * token_bytes)))


def capture_cuda_graph(compute: Callable[[], None]) -> Callable[[], None]:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        compute()  # Libraries make their workspaces on a stream's first use, which cannot be captured.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            compute()
    torch.cuda.current_stream().wait_stream(stream)
    return graph.replay


def capture_for(module: torch.nn.Module) -> Capture | None:
    """A graph cannot span devices. This is asked late, since ZeroGPU has a GPU only during a job."""
    device, *others = {weight.device for weight in module.parameters()}
    is_on_this_gpu = device.type == "cuda" and not others and device.index == torch.cuda.current_device()
    return capture_cuda_graph if is_on_this_gpu else None


class Steps:
    def __init__(self, network: HookedNetwork) -> None:
        self._network = network
        self._idle: dict[int, Step] = {}
        self._can_capture = True

    @property
    def captured(self) -> list[int]:
        """The slots of each graph that is kept."""
        return sorted(self._idle)

    def take(self, slots: int) -> Step:
        return self._idle.pop(slots, None) or self._new(slots)

    def give_back(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if step.replay:
                self._idle.setdefault(step.cache.slots, step)

    def memory_for(self, lengths: Sequence[int]) -> int:
        """Each step is held whole. A row is counted in the longest one that it may reach."""
        token_bytes, slots_held = self._network.token_bytes, 0
        for slots, count in Counter(map(slots_for, lengths)).items():
            rows = rows_for(slots, token_bytes)
            slots_held += math.ceil(count / rows) * rows * slots
        return token_bytes * (slots_held + max(lengths))

    def _new(self, slots: int) -> Step:
        module = self._network.module
        capture = capture_for(module) if self._can_capture else None
        # In float32 a batch changes next to nothing, and a CPU pays for each row that it computes.
        fixed_shape = bool(capture) or module.dtype != torch.float32
        step = Step(self._network, rows_for(slots, self._network.token_bytes), slots, fixed_shape)
        if capture:
            try:
                step.replay = _checked(
                    step, capture(step.compute), module.dtype, module.config.get_text_config().hidden_size
                )
            except RuntimeError as error:
                logging.getLogger(__name__).warning("The model runs without a CUDA graph: %s.", first_line(error))
                self._can_capture = False
        return step


def _checked(step: Step, replay: Callable[[], None], dtype: torch.dtype, width: int) -> Callable[[], None]:
    """On other inputs than it was captured with, since a graph repeats whatever Python had worked out then."""
    step.seat({0: Intervention({0: torch.linspace(-1, 1, width)})}, [5], {})
    step.give({0: Input(6, 3, Draw(1, 0.9, 1.1, (), 0, 0))})
    replay()
    logits, draws_alike = step.logits[0].clone(), bool(step.chosen[0] == step.sample()[0])
    step.compute()
    if not (draws_alike and agree(logits, step.logits[0], dtype)):
        raise RuntimeError("its captured step differs from the uncaptured one")
    return replay

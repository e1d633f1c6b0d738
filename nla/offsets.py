"""The part of our head that steers: from a model's reading of a request to an offset for each of many blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.lazy import torch
from nla.reconstructor import Array

CuedReading = NDArray[np.floating[Any]]
"""[position, depth, width]: each token of a request, and then the last token of each cue that follows it.

The first depth is in the space of embeddings: the token itself, or after a cue the words that the model expects.
The others are the outputs of some blocks, over their typical norms.
"""

# Offsets are predicted at this many depths, and the blocks between them are interpolated.
_KNOTS = 7
_HIDDEN = 384
# These keep the weights far from the smallest float16.
_PATH_SCALE = 0.02
_OUTPUT_SCALE = 0.01


@dataclass(frozen=True)
class Frame:
    """The text around a request, and the blocks that are read there."""

    before: str
    cues: tuple[str, ...]
    layers: tuple[int, ...]


CuedReader = Callable[[Frame, Sequence[str]], Sequence[CuedReading]]


@dataclass(frozen=True)
class OffsetMap:
    frame: Frame
    layers: tuple[int, ...]
    """The blocks that get an offset."""
    alpha: float
    """The strength at which to steer with them."""
    weights: Mapping[str, Array]

    def __call__(self, readings: Sequence[CuedReading]) -> Array:
        """What α = 1 adds, as [request, block, width], in units of each block's typical norm."""
        weights = {name: torch.from_numpy(array) for name, array in self.weights.items()}
        return np.asarray(offsets_for(weights, inputs_of(weights, readings), len(self.layers)))

    def is_sound(self, width: int) -> bool:
        expected = shapes(len(self.frame.cues), len(self.frame.layers), width)
        is_finite = all(np.isfinite(array).all() for array in self.weights.values())
        return is_finite and {name: array.shape for name, array in self.weights.items()} == expected


def shapes(cues: int, layers: int, width: int) -> dict[str, tuple[int, ...]]:
    pools, depths = 1 + cues, 1 + layers
    return {
        "mean": (pools, depths, width),
        "spread": (pools, depths, width),
        "attention": (depths, width),
        "hidden": (2 * pools * width, _HIDDEN),
        "hidden_bias": (_HIDDEN,),
        "paths": (_HIDDEN, _KNOTS, pools * depths),
        "paths_bias": (_KNOTS, pools * depths),
        "output": (_HIDDEN, _KNOTS, width),
        "output_bias": (_KNOTS, width),
        "gate": (pools, depths, width),
        "gate_bias": (1,),
    }


def inputs_of(weights: Mapping[str, torch.Tensor], readings: Sequence[CuedReading]) -> torch.Tensor:
    """Standard scores as [request, pool, depth, width]. The pools are the request's telling tokens, and each cue."""
    mean, spread = weights["mean"], weights["spread"]
    rows = []
    for reading in readings:
        tokens, cues = torch.from_numpy(reading).float().tensor_split([1 - len(mean)])
        tokens = (tokens - mean[0]) / spread[0]
        shares = torch.einsum("tdw,dw->t", tokens, weights["attention"]).softmax(0)
        rows.append(torch.cat([torch.einsum("t,tdw->dw", shares, tokens)[None], (cues - mean[1:]) / spread[1:]]))
    return torch.stack(rows)


def gate_logits(weights: Mapping[str, torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    """For each request, the log odds that it asks for more than a plain reply."""
    return torch.einsum("rpdw,pdw->r", inputs, weights["gate"]) + weights["gate_bias"]


def offsets_for(weights: Mapping[str, torch.Tensor], inputs: torch.Tensor, blocks: int) -> torch.Tensor:
    knots = knots_for(weights, inputs).mT
    offsets: torch.Tensor = torch.nn.functional.interpolate(knots, blocks, mode="linear", align_corners=True)
    return offsets.mT * gate_logits(weights, inputs).sigmoid()[:, None, None]


def knots_for(weights: Mapping[str, torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    """A small network's output, plus the inputs themselves in shares that it chooses.

    These straight paths carry a subject that training never saw.
    """
    summary = torch.cat([inputs[:, :, 0], inputs[:, :, 1:].mean(2)], 1).flatten(1)
    hidden = torch.nn.functional.gelu(summary @ weights["hidden"] + weights["hidden_bias"])
    paths = _PATH_SCALE * torch.einsum("rh,hki->rki", hidden, weights["paths"]) + weights["paths_bias"]
    knots: torch.Tensor = paths @ inputs.flatten(1, 2) / inputs.shape[-1] ** 0.5
    return knots + _OUTPUT_SCALE * torch.einsum("rh,hkw->rkw", hidden, weights["output"]) + weights["output_bias"]

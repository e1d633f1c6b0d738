"""Products in 8 bits, through FBGEMM, for the models that `steering build int8` has calibrated.

A few huge channels would set each row's scale. So the input is centred, evened out against the weight, and rotated by
a Hadamard matrix. The weight gets the opposite of each, which leaves the product as it was.
"""

import functools
import itertools
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from steering.model.cpu.kernels import Linear, Packer
from steering.paths import PRECOMPUTED

_ROTATED_TOGETHER = 64
_BLOCK_ROWS = 12
# Float copies of a whole output head would set the peak memory.
_PACKED_ROWS = 1024
# The largest integers of a weight and of an input. Without VNNI, two products of full bytes overflow their 16-bit sum.
_FULL_LEVELS, _SAFE_LEVELS = (127, 127), (100, 90)


@dataclass(frozen=True)
class Channels:
    """What one product's input is like, channel by channel."""

    mean: Tensor
    scale: Tensor


def calibration_path(fingerprint: str, root: Path = PRECOMPUTED) -> Path:
    return root / "int8" / f"{fingerprint}.npz"


def calibrated_packer(fingerprint: str, wider: Packer) -> Packer | None:
    """For one model, whose products it takes in order. `wider` packs those that are too sensitive for 8 bits."""
    if not (path := calibration_path(fingerprint)).is_file() or levels() is None:
        return None
    with np.load(path, allow_pickle=False) as arrays:
        channels = {int(place): Channels(*torch.from_numpy(array).float()) for place, array in arrays.items()}
    places = itertools.count()

    def pack(weight: Tensor, bias: Tensor | None) -> Linear:
        known = channels.get(next(places))
        return prepacked_int8(weight, bias, known) if known else _in_blocks(wider(weight, bias))

    return pack


def prepacked_int8(weight: Tensor, bias: Tensor | None, channels: Channels) -> Linear:
    weight_levels, input_levels = levels() or _SAFE_LEVELS
    rotation = _hadamard(math.gcd(weight.shape[1], _ROTATED_TOGETHER))

    def rotated(rows: Tensor) -> Tensor:
        return torch.mm(rows.reshape(-1, len(rotation)), rotation).view(rows.shape)

    parts = weight.split(_PACKED_ROWS)
    offset = torch.cat([part.float() @ channels.mean for part in parts]) + (0 if bias is None else bias)
    packed = _pack((rotated(part * channels.scale) for part in parts), weight_levels)
    factor, shift = 1 / channels.scale, -channels.mean / channels.scale

    def multiply(inputs: Tensor) -> Tensor:
        inputs = rotated(torch.addcmul(shift, inputs, factor))
        largest = inputs.abs().amax(-1, keepdim=True)
        outputs = _product(inputs.div_(largest), input_levels, packed)
        return torch.addcmul(offset, outputs, largest, out=outputs)

    def unpack() -> Tensor:
        with warnings.catch_warnings(action="ignore"):
            return rotated(torch.ops.quantized.linear_unpack(packed)[0].dequantize()).mul_(factor)

    return Linear(multiply, len(factor), unpack)


def _in_blocks(linear: Linear) -> Linear:
    """Another number of rows is summed in another order. Rounding to 8 bits would grow that into another text."""

    def multiply(inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, linear.width)
        if len(rows) == _BLOCK_ROWS:
            return linear.multiply(inputs)
        blocks = F.pad(rows, (0, 0, 0, -len(rows) % _BLOCK_ROWS)).split(_BLOCK_ROWS)
        return torch.cat(list(map(linear.multiply, blocks)))[: len(rows)].view(*inputs.shape[:-1], -1)

    return replace(linear, multiply=multiply, with_gelu=None)


@functools.cache
def levels() -> tuple[int, int] | None:
    """How much of a byte this processor multiplies exactly. None where FBGEMM is absent, as on Arm."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return None
    try:
        product = _product(torch.ones(2, 64), 127, _pack([torch.ones(32, 64)], 127))
    except (AttributeError, RuntimeError):
        return None
    return _FULL_LEVELS if torch.allclose(product, torch.tensor(64.0)) else _SAFE_LEVELS


def _pack(parts: Iterable[Tensor], levels: int) -> Any:
    def rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
        scales = rows.abs().amax(1).clamp_(min=1e-20) / levels
        return rows.div_(scales[:, None]).round_().to(torch.int8), scales

    integers, scales = map(torch.cat, zip(*map(rounded, parts), strict=True))
    zeros = torch.zeros(len(scales), dtype=torch.long)
    # Quantised tensors are deprecated, and the operator takes no others.
    with warnings.catch_warnings(action="ignore"):
        quantised = torch._make_per_channel_quantized_tensor(integers, scales.double(), zeros, 0)
        return torch.ops.quantized.linear_prepack(quantised, None)


def _product(inputs: Tensor, levels: int, packed: Any) -> Tensor:
    """For inputs from -1 to 1. Its scale is fixed, so no row's result depends on another row."""
    operator = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.op
    outputs: Tensor = operator(inputs, 1 / levels, levels + 1, packed)
    return outputs


@functools.cache
@torch.inference_mode(False)
def _hadamard(size: int) -> Tensor:
    """Orthogonal, and its own inverse."""
    return torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, _hadamard(size // 2)) if size > 1 else torch.ones(1, 1)

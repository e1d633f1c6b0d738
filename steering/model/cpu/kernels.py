"""Matrix products over prepacked weights. Every private torch operator that we use is here.

A decoding step reads each weight once, so its time is set by the weights' bytes and layout. The arithmetic stays in
float32: in bfloat16 or 8 bits, rounding grows into another text, which then depends on the processor and the batch.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Linear:
    multiply: Function
    width: int
    unpack: Callable[[], Tensor]
    """The weight as a plain [out, in] tensor, which gradients need."""
    reread: Callable[[], Iterator[Tensor]] | None = None
    """The same weight from its files, some rows at a time, so that no copy of it need be held."""

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.multiply(inputs)


Packer = Callable[[Tensor, Tensor | None], Linear]


def gelu(hidden: Tensor) -> Tensor:
    return F.gelu(hidden, approximate="tanh")


def swiglu(hidden: Tensor) -> Tensor:
    gate, up = hidden.chunk(2, dim=-1)
    return F.silu(gate).mul_(up)


def plain_float32(weight: Tensor, bias: Tensor | None) -> Linear:
    plain = weight.float().contiguous()
    return Linear(functools.partial(F.linear, weight=plain, bias=bias), weight.shape[1], lambda: plain)


def prepacked_float16(weight: Tensor, bias: Tensor | None) -> Linear:
    """FBGEMM, for x86: weights are stored in float16 and multiplied in float32."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight.float().contiguous(), bias)
    # `op` skips a search of the arguments that torch makes in Python for every packed weight.
    multiply = torch.ops.quantized.linear_dynamic_fp16.op
    unpack = torch.ops.quantized.linear_unpack_fp16
    return Linear(lambda inputs: multiply(inputs, packed), weight.shape[1], lambda: unpack(packed)[0])


@functools.cache
def gradient_dtype() -> torch.dtype:
    """A gradient can be coarser than a text. With instructions for bfloat16, its products are four times as quick."""
    # ZeroGPU's older torch cannot say.
    has_instructions = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_instructions else torch.float32


@functools.cache
def fastest_packer() -> Packer:
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return plain_float32
    # Private operators come and go between builds of torch, so try one small product.
    try:
        with warnings.catch_warnings(action="ignore"):
            prepacked_float16(torch.eye(32), None)(torch.ones(2, 32))
    except (AttributeError, RuntimeError):
        return plain_float32
    return prepacked_float16

"""A model's weights, as every family's file rearranges them for `CpuNetwork`."""

import ctypes
import mmap
import sys
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from steering.model.cpu.kernels import Function, Linear

_MADV_PAGEOUT = 21
# Smaller weights are better left in the page cache, for the next load.
_LARGE_BYTES = 8 << 20


@dataclass(frozen=True)
class Block:
    attention_norm: Function
    qkv: Linear
    attention_out: Linear
    mlp_norm: Function
    mlp_in: Linear
    activation: Function
    mlp_out: Linear
    rotates: bool = True


@dataclass(frozen=True)
class Weights:
    token_embeddings: Tensor
    blocks: list[Block]
    final_norm: Function
    head: Linear
    heads: int
    kv_heads: int
    head_size: int
    position_embeddings: Tensor | None = None
    rotary_frequencies: Tensor | None = None
    head_mean: Tensor | None = None
    """Left out of the head, and added in float32: GPT-2's logits lie near -100, which would magnify the rounding."""


def owned(parameter: Tensor) -> Tensor:
    """A float32 copy. A view would keep the whole checkpoint mapped in memory."""
    return parameter.detach().to(torch.float32, copy=True)


def page_out(parameters: Iterable[Tensor]) -> None:
    """Tell Linux that these have been copied. The checkpoint stays mapped to the end, and would double the peak."""
    for parameter in parameters:
        if sys.platform == "linux" and parameter.nbytes >= _LARGE_BYTES:
            start = parameter.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(parameter.nbytes), _MADV_PAGEOUT)

"""Matrix products over prepacked weights. Every private torch operator that we use is here or in `int8.py`.

A decoding step reads each weight once, so its time is set by the weights' bytes and layout.
The residual stream stays in float32 on every path.
"""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]

_TYPICAL_ROWS = 12


@dataclass(frozen=True)
class Linear:
    multiply: Function
    """The bare product, which takes and gives `dtype`."""
    width: int
    unpack: Callable[[], Tensor]
    """The weight as a plain [out, in] tensor, which gradients need."""
    dtype: torch.dtype = torch.float32
    bias: Tensor | None = None
    """Added afterwards, where the product would round it."""
    with_gelu: Function | None = None

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = self.multiply(inputs.to(self.dtype)).float()
        return outputs if self.bias is None else outputs.add_(self.bias)

    def gelu(self, inputs: Tensor) -> Tensor:
        """The wide middle of an MLP goes straight into another product, so it may stay in `dtype`."""
        return self.with_gelu(inputs.to(self.dtype)) if self.with_gelu else F.gelu(self(inputs), approximate="tanh")

    def swiglu(self, inputs: Tensor) -> Tensor:
        gate, up = (self.multiply(inputs.to(self.dtype)) if self.bias is None else self(inputs)).chunk(2, dim=-1)
        return F.silu(gate).mul_(up)


Packer = Callable[[Tensor, Tensor | None], Linear]


def plain_float32(weight: Tensor, bias: Tensor | None) -> Linear:
    plain = weight.float().contiguous()
    return Linear(functools.partial(F.linear, weight=plain, bias=bias), weight.shape[1], lambda: plain)


def prepacked_bfloat16(weight: Tensor, bias: Tensor | None) -> Linear:
    """oneDNN, for processors that multiply bfloat16 natively."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16().contiguous(), _TYPICAL_ROWS)
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return Linear(
        lambda inputs: multiply(inputs, packed, None, "none", [], ""),
        weight.shape[1],
        packed.to_dense,
        torch.bfloat16,
        bias,
        lambda inputs: multiply(inputs, packed, bias, "gelu", [], "tanh"),
    )


def prepacked_float16(weight: Tensor, bias: Tensor | None) -> Linear:
    """FBGEMM, for AVX2: weights are stored in float16 and multiplied in float32."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight.float().contiguous(), bias)
    # `op` skips a search of the arguments that torch makes in Python for every packed weight.
    multiply = torch.ops.quantized.linear_dynamic_fp16.op
    unpack = torch.ops.quantized.linear_unpack_fp16
    return Linear(lambda inputs: multiply(inputs, packed), weight.shape[1], lambda: unpack(packed)[0])


def works_here(packer: Packer) -> bool:
    """Private operators come and go between builds of torch, so try one small product."""
    try:
        with warnings.catch_warnings(action="ignore"):
            product = packer(torch.eye(32), None)(torch.ones(2, 32))
    except (AttributeError, RuntimeError):
        return False
    return bool(torch.equal(product, torch.ones(2, 32)))


@functools.cache
def fastest_packer() -> Packer:
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    # Any AVX-512 processor can emulate bfloat16, but more slowly than it runs float16 weights.
    native_bfloat16 = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    if native_bfloat16 and works_here(prepacked_bfloat16):
        return prepacked_bfloat16
    if torch.backends.cpu.get_cpu_capability().startswith("AVX") and works_here(prepacked_float16):
        return prepacked_float16
    return plain_float32

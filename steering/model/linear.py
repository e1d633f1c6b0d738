"""Matrix products over prepacked weights. Every private torch operator that we use is in this file.

A decoding step reads each weight once, so its time is set by the weights' bytes and layout.
Activations stay in float32 between products on every path.
"""

import functools
import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
Packer = Callable[[Tensor, Tensor | None], Linear]

_TYPICAL_ROWS = 12


def plain_float32(weight: Tensor, bias: Tensor | None) -> Linear:
    return functools.partial(F.linear, weight=weight.float().contiguous(), bias=bias)


def prepacked_bfloat16(weight: Tensor, bias: Tensor | None) -> Linear:
    """oneDNN, for processors that multiply bfloat16 natively."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16().contiguous(), _TYPICAL_ROWS)
    multiply = torch.ops.mkldnn._linear_pointwise.default

    def linear(inputs: Tensor) -> Tensor:
        outputs: Tensor = multiply(inputs.bfloat16(), packed, None, "none", [], "").float()
        return outputs if bias is None else outputs.add_(bias)

    return linear


def prepacked_float16(weight: Tensor, bias: Tensor | None) -> Linear:
    """FBGEMM, for AVX2: weights are stored in float16 and multiplied in float32."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight.float().contiguous(), bias)
    multiply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda inputs: multiply(inputs, packed)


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

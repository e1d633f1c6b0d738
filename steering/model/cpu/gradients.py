"""Prepacked products have no gradient of their own, so these give them one with respect to their input."""

import functools
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from steering.model.cpu.kernels import Function, Linear, gradient_dtype
from steering.model.cpu.weights import Block, Weights

# Few enough to stay in the processor's cache once they are float32.
_WEIGHTS_AT_ONCE = 2 << 20


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, linear: Linear, times_weight: Function) -> Tensor:
        context.times_weight = times_weight
        # A copy that is no view, since the network changes products in place.
        return linear.multiply(inputs).clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.times_weight(gradient), None, None


def _add_product(total: Tensor, gradient: Tensor, weight: Tensor) -> None:
    if weight.dtype == gradient_dtype() == torch.bfloat16:
        total += gradient.bfloat16() @ weight
        return
    rows = _WEIGHTS_AT_ONCE // weight.shape[1]
    for gradient_part, weight_part in zip(gradient.split(rows, 1), weight.split(rows), strict=True):
        total.addmm_(gradient_part, weight_part.float())


def _differentiable(linear: Linear, dtype: torch.dtype) -> Linear:
    # Unpacked on first use, so the blocks below the first steered one never are.
    weight = functools.cache(lambda: linear.unpack().to(dtype))

    def times_weight(gradient: Tensor) -> Tensor:
        if linear.reread is None:
            return (gradient.to(dtype) @ weight()).float()
        flat, done = gradient.flatten(0, -2), 0
        total = flat.new_zeros(len(flat), linear.width)
        for rows in linear.reread():
            _add_product(total, flat[:, done : done + len(rows)], rows)
            done += len(rows)
        return total.view(*gradient.shape[:-1], -1)

    return replace(linear, multiply=lambda inputs: _Product.apply(inputs, linear, times_weight))


def with_gradients(weights: Weights, coarse: bool = False) -> Weights:
    """The same weights. The unpacked copies are freed with the result."""
    dtype = gradient_dtype() if coarse else torch.float32

    def converted(block: Block) -> Block:
        parts: dict[str, Any] = {k: _differentiable(v, dtype) for k, v in vars(block).items() if isinstance(v, Linear)}
        return replace(block, **parts)

    return replace(weights, blocks=list(map(converted, weights.blocks)), head=_differentiable(weights.head, dtype))

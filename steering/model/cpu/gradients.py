"""Prepacked products have no gradient of their own, so these give them one with respect to their input."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from steering.model.cpu.kernels import Linear
from steering.model.cpu.weights import Block, Weights


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, linear: Linear, weight: Callable[[], Tensor]) -> Tensor:
        context.weight = weight
        # A copy that is no view, since the network changes products in place.
        return linear.multiply(inputs).clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient @ context.weight(), None, None


def _differentiable(linear: Linear) -> Linear:
    # Unpacked on first use, so the blocks below the first steered one never are.
    weight = functools.cache(linear.unpack)
    return replace(linear, multiply=lambda inputs: _Product.apply(inputs, linear, weight))


def with_gradients(weights: Weights) -> Weights:
    """The same weights. The unpacked copies are freed with the result."""

    def converted(block: Block) -> Block:
        parts: dict[str, Any] = {k: _differentiable(v) for k, v in vars(block).items() if isinstance(v, Linear)}
        return replace(block, **parts)

    return replace(weights, blocks=list(map(converted, weights.blocks)), head=_differentiable(weights.head))

"""How a fit moves its offsets along their gradient."""

from __future__ import annotations

from nla.lazy import torch

_BETAS = (0.7, 0.95)
_MOMENTUM = 0.5


class Adam:
    def __init__(self, offsets: torch.Tensor) -> None:
        self._optimizer = torch.optim.Adam([offsets], betas=_BETAS)

    def step(self, rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()


class NormalisedDescent:
    """Adam moves every coordinate equally far. This keeps the gradient's own shape, and learns more in a few steps."""

    def __init__(self, offsets: torch.Tensor) -> None:
        self._offsets, self._velocity = offsets, torch.zeros_like(offsets)

    def step(self, length: float) -> None:
        """`length` is the root mean square, over the blocks, of how far each one's offset moves."""
        self._velocity = _MOMENTUM * self._velocity + _unit(self._offsets.grad)
        self._offsets.data -= length * len(self._offsets) ** 0.5 * _unit(self._velocity)


def _unit(tensor: torch.Tensor | None) -> torch.Tensor:
    assert tensor is not None
    length: torch.Tensor = torch.linalg.vector_norm(tensor)
    return tensor / length.clamp(min=1e-12)

"""What steering does to the residual stream, row by row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from nla.lazy import torch


@dataclass(frozen=True)
class Intervention:
    """One row's change to the output of each steered block, for every token from position `start` on.

    h becomes h + offset − share · (h · r) · r, where r is the layer's `removed` direction.
    """

    offsets: Mapping[int, torch.Tensor] = field(default_factory=dict)
    operation: Literal["add", "add_by_token_norm"] = "add"
    start: int = 0
    removed: Mapping[int, torch.Tensor] = field(default_factory=dict)
    """Unit directions, at layers that have an offset."""
    share: float = 0.0
    """How much of the projection on them is taken away."""


class Interventions:
    """One per row of a batch, stacked so that a block applies them all at once."""

    def __init__(self, rows: Sequence[Intervention], device: torch.device | str = "cpu") -> None:
        self.rows, self.device = rows, device
        self.offsets = _stacked([row.offsets for row in rows], device)
        if not self.offsets:
            return
        self._removed = _stacked([row.removed for row in rows], device)
        self._shares = torch.tensor([[[float(row.share)]] for row in rows], device=device)
        self._starts = torch.tensor([[row.start] for row in rows], device=device)
        by_norm = [[[row.operation == "add_by_token_norm"]] for row in rows]
        self._by_norm = torch.tensor(by_norm, device=device) if [[True]] in by_norm else None

    def apply(self, layer: int, hidden: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        if layer not in self.offsets:
            return hidden
        size = (positions >= self._starts)[..., None].to(hidden.device)
        change = self.offsets[layer].to(hidden.device)[:, None]
        if self._by_norm is not None:
            size = size * hidden.float().norm(dim=-1, keepdim=True).where(self._by_norm.to(hidden.device), 1)
        if layer in self._removed:
            direction = self._removed[layer].to(hidden.device)[:, None]
            change = change - self._shares.to(hidden.device) * (hidden * direction).sum(-1, keepdim=True) * direction
        return (hidden + change * size).to(hidden.dtype)

    def select(self, rows: torch.Tensor) -> Interventions:
        return Interventions([self.rows[row] for row in rows.tolist()], self.device) if self.rows else self


def _stacked(rows: Sequence[Mapping[int, torch.Tensor]], device: torch.device | str) -> dict[int, torch.Tensor]:
    zeros = {layer: torch.zeros_like(tensor) for row in rows for layer, tensor in row.items()}
    return {layer: torch.stack([row.get(layer, zero) for row in rows]).to(device) for layer, zero in zeros.items()}


UNSTEERED = Interventions([])

"""What steering does to the residual stream, row by row."""

from __future__ import annotations

import copy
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

    def unsteered(self, tokens: tuple[int, ...]) -> tuple[int, ...]:
        """The opening of a text that it does not reach."""
        return tokens[: self.start] if self.offsets else tokens


class Interventions:
    """One per row of a batch, stacked so that a block applies them all at once."""

    def __init__(self, rows: Sequence[Intervention], device: torch.device | str = "cpu") -> None:
        self.rows = rows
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


class RewritableInterventions(Interventions):
    """In buffers that stay in place, and that can hold any intervention at any block."""

    _by_norm: torch.Tensor

    def __init__(self, rows: int, depth: int, width: int, device: torch.device) -> None:
        self._directions = torch.zeros(2, depth, rows, width, device=device)
        self.offsets, self._removed = (dict(enumerate(part)) for part in self._directions)
        self._shares = torch.zeros(rows, 1, 1, device=device)
        self._starts = torch.zeros(rows, 1, dtype=torch.long, device=device)
        self._by_norm = torch.zeros(rows, 1, 1, dtype=torch.bool, device=device)

    def first(self, rows: int) -> Interventions:
        """A view of the same buffers."""
        view = copy.copy(self)
        view.offsets, view._removed = (dict(enumerate(part)) for part in self._directions[:, :, :rows])
        view._shares, view._starts, view._by_norm = self._shares[:rows], self._starts[:rows], self._by_norm[:rows]
        return view

    def write(self, row: int, intervention: Intervention) -> None:
        directions = torch.zeros_like(self._directions[:, :, row], device="cpu")
        for part, by_layer in zip(directions, (intervention.offsets, intervention.removed), strict=True):
            for layer, direction in by_layer.items():
                part[layer] = direction
        self._directions[:, :, row].copy_(directions)
        self._shares[row], self._starts[row] = float(intervention.share), intervention.start
        self._by_norm[row] = intervention.operation == "add_by_token_norm"


def _stacked(rows: Sequence[Mapping[int, torch.Tensor]], device: torch.device | str) -> dict[int, torch.Tensor]:
    zeros = {layer: torch.zeros_like(tensor) for row in rows for layer, tensor in row.items()}
    return {layer: torch.stack([row.get(layer, zero) for row in rows]).to(device) for layer, zero in zeros.items()}


UNSTEERED = Interventions([])

"""What steering does to the residual stream, row by row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor


@dataclass(frozen=True)
class Intervention:
    """One row's offset for the output of each steered block, for every token from position `start` on."""

    offsets: Mapping[int, Tensor] = field(default_factory=dict)
    operation: Literal["add", "add_by_token_norm"] = "add"
    start: int = 0


class Interventions:
    """One per row of a batch, stacked so that a block applies them all at once."""

    def __init__(self, rows: Sequence[Intervention], device: torch.device | str = "cpu") -> None:
        self.rows, self.device = rows, device
        zeros = {layer: torch.zeros_like(offset) for row in rows for layer, offset in row.offsets.items()}
        self.offsets = {k: torch.stack([r.offsets.get(k, zero) for r in rows]).to(device) for k, zero in zeros.items()}
        self._starts = torch.tensor([[row.start] for row in rows], device=device)
        by_norm = [[[row.operation == "add_by_token_norm"]] for row in rows]
        self._by_norm = torch.tensor(by_norm, device=device) if [[True]] in by_norm else None

    def apply(self, layer: int, hidden: Tensor, positions: Tensor) -> Tensor:
        if layer not in self.offsets:
            return hidden
        size = (positions >= self._starts)[..., None].to(hidden.device)
        if self._by_norm is not None:
            size = size * hidden.float().norm(dim=-1, keepdim=True).where(self._by_norm.to(hidden.device), 1)
        return (hidden + self.offsets[layer].to(hidden.device)[:, None] * size).to(hidden.dtype)

    def select(self, rows: Tensor) -> "Interventions":
        return Interventions([self.rows[row] for row in rows.tolist()], self.device) if self.offsets else self


UNSTEERED = Interventions([])

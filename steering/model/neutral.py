"""What a model's activations are like on a fixed neutral text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from nla.lazy import torch
from steering.paths import ASSETS


def neutral_text() -> str:
    return (ASSETS / "neutral.txt").read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class Neutral:
    norms: dict[int, float]
    """Each layer's median token norm."""
    means: dict[int, torch.Tensor]

    @classmethod
    def of(cls, outputs: Mapping[int, torch.Tensor]) -> Neutral:
        """From each layer's output as [1, token, width]. The first token's huge norm is left out."""
        rows = {layer: hidden[0, 1:] for layer, hidden in outputs.items()}
        return cls(
            {k: float(r.norm(dim=-1).median()) for k, r in rows.items()}, {k: r.mean(0) for k, r in rows.items()}
        )

"""What a vector does at one α: add, ablate or clamp."""

from collections.abc import Callable
from typing import get_args

from nla.lazy import torch
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.limits import check_alpha
from steering.model.intervention import Intervention
from steering.model.neutral import Neutral
from steering.vectors.vector import Vector


def check_operation(operation: Operation, scale: Scale) -> None:
    if operation not in get_args(Operation):
        raise SteeringError(f"Unknown operation {operation!r}: use add, ablate or clamp.")
    if scale not in get_args(Scale):
        raise SteeringError(f"Unknown scale {scale!r}: use typical, token or absolute.")
    if operation == "clamp" and scale == "token":
        raise SteeringError("A clamp sets one value for all tokens, so it takes the typical or the absolute scale.")


def alpha_or_own(vector: Vector, alpha: float | None, operation: Operation = "add", scale: Scale = "typical") -> float:
    if alpha is None and scale == "absolute" and operation != "ablate":
        raise SteeringError("A vector's own α is not on the absolute scale: give an α.")
    return (1.0 if operation == "ablate" else vector.alpha) if alpha is None else alpha


def intervention_of(
    vector: Vector, alpha: float, operation: Operation, scale: Scale, neutral: Callable[[], Neutral], start: int = 0
) -> Intervention:
    """`neutral` reads the model, and is called only for what the vector does not know."""
    check_alpha(alpha)
    directions = {k: torch.from_numpy(vector.direction_at(k)) for k in vector.layers if vector.strengths.get(k, 1)}
    if operation == "ablate":
        return Intervention({k: torch.zeros_like(d) for k, d in directions.items()}, "add", start, directions, alpha)
    # The stored norm comes first, so that an α means the same offset in every precision.
    norms = {k: vector.typical_norms.get(k) or neutral().norms[k] for k in vector.layers if scale == "typical"}
    offsets = {layer: torch.from_numpy(offset) for layer, offset in vector.offsets(alpha, norms).items()}
    if operation == "clamp" and alpha:
        targets = {k: offsets[k] + (neutral().means[k] @ direction) * direction for k, direction in directions.items()}
        return Intervention(targets, "add", start, directions, 1)
    if scale == "token":
        # The first token's norm is tens of times the others', so a share of it would swamp them.
        return Intervention(offsets, "add_by_token_norm", max(start, 1))
    return Intervention(offsets, "add", start)

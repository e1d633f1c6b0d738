"""What a vector does at one α: add, ablate or clamp."""

from collections.abc import Callable

from nla.lazy import torch
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.limits import check_alpha
from steering.model.intervention import Intervention
from steering.model.neutral import Neutral
from steering.vectors.vector import Vector


def alpha_or_own(
    vector: Vector, alpha: float | None, operation: Operation = "add", scale: Scale = "typical", *, reply_only: bool
) -> float:
    if alpha is not None:
        return alpha
    if operation == "ablate":
        return 1.0
    if scale == "absolute":
        raise SteeringError("A vector's own α is not on the absolute scale: give an α.")
    return vector.alpha if reply_only else vector.every_token_alpha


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


def aimed(vector: Vector, layer: int | None) -> Vector:
    return vector if layer is None else vector.at(layer)


def layers_around(vector: Vector) -> list[int] | None:
    """Its layer, and one on each side if it knows them. None for a vector that steers several at once."""
    if len(vector.layers) > 1 or vector.is_fitted:
        return None
    gap = max(1, vector.model.depth // 6)
    return [layer for layer in (vector.layer - gap, vector.layer, vector.layer + gap) if layer in vector.arrays]

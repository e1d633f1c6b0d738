"""Which strengths a ladder has."""

import math

from steering import defaults
from steering.errors import SteeringError
from steering.generation.ladder import tidy
from steering.limits import check_alpha
from steering.model.loading import Model
from steering.settings import Settings
from steering.vectors.operations import alpha_or_own
from steering.vectors.vector import Vector

# Text usually breaks near twice a vector's α, so this leaves a few rungs past the break.
_RANGE = 2.75
# In steps of 0.2, so that one rung removes the direction exactly, and the later ones reverse it.
_ABLATION_RANGE = 2.2


def own_alpha(model: Model, vector: Vector, settings: Settings) -> float:
    """The vector's own α, on these settings' scale."""
    own = alpha_or_own(vector, None, reply_only=settings.steers_reply_only(model.tokenizer.is_chat))
    if settings.scale == "absolute":
        own *= vector.typical_norms.get(vector.layer) or model.typical_norms[vector.layer]
    return own


def default_alphas(model: Model, vector: Vector, settings: Settings) -> list[float]:
    """Twelve strengths, from 0 to past the usual break."""
    vector.check_model(model.identity)
    if settings.operation == "ablate":
        return spread_alphas(_ABLATION_RANGE)
    step = own_alpha(model, vector, settings) * _RANGE / (defaults.RUNGS - 1)
    # Short labels: 0.0875 becomes 0.09, and 0.125 becomes 0.12.
    decimals = 1 - math.floor(math.log10(2 * abs(step))) if step else 0
    return spread_alphas(tidy(round(step, decimals) * (defaults.RUNGS - 1)))


def spread_alphas(max_alpha: float, both_ways: bool = False) -> list[float]:
    """Twelve evenly spaced strengths that include 0 and end at `max_alpha`, in rising order."""
    check_alpha(max_alpha)
    if max_alpha == 0:
        raise SteeringError("The strongest α cannot be 0.")
    first = 1 - defaults.RUNGS // 2 if both_ways else 0
    steps = range(first, first + defaults.RUNGS)
    return sorted(tidy(max_alpha * step / steps[-1], digits=3) for step in steps)

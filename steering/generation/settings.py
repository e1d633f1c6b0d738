"""How text is written, apart from its prompt, vector and α."""

from dataclasses import dataclass
from numbers import Integral
from typing import get_args

from steering import defaults, limits
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.generation.sampling import Sampling
from steering.vectors.vector import Vector


@dataclass(frozen=True, kw_only=True)
class Settings:
    tokens: int = defaults.TOKENS
    seed: int = 0
    temperature: float = defaults.TEMPERATURE
    top_p: float = defaults.TOP_P
    repetition_penalty: float | None = None
    layer: int | None = None
    """Steered in place of the vector's own layers."""
    scale: Scale = "typical"
    reply_only: bool = False

    def __post_init__(self) -> None:
        _ = self.sampling  # It checks its own three.
        if self.scale not in get_args(Scale):
            raise SteeringError(f"Unknown scale {self.scale!r}: use typical, token or absolute.")
        if not isinstance(self.tokens, Integral) or not 1 <= int(self.tokens) <= limits.NEW_TOKENS:
            raise SteeringError(f"The number of new tokens must be from 1 to {limits.NEW_TOKENS:,}, not {self.tokens}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise SteeringError(f"The seed must be a whole number, 0 or more, not {self.seed}.")

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.repetition_penalty)

    def aimed(self, vector: Vector) -> Vector:
        return vector if self.layer is None else vector.at(self.layer)

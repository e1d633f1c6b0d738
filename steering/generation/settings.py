"""How text is written, apart from its prompt, vector and α."""

from dataclasses import dataclass
from numbers import Integral

from steering import defaults, limits
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.generation.sampling import Sampling
from steering.vectors.operations import check_operation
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
    operation: Operation = "add"
    steer_history: bool = True
    """Whether a conversation's earlier turns are read under steering too."""

    def __post_init__(self) -> None:
        _ = self.sampling  # It checks its own three.
        check_operation(self.operation, self.scale)
        if not isinstance(self.tokens, Integral) or not 1 <= int(self.tokens) <= limits.NEW_TOKENS:
            raise SteeringError(f"The number of new tokens must be from 1 to {limits.NEW_TOKENS:,}, not {self.tokens}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise SteeringError(f"The seed must be a whole number, 0 or more, not {self.seed}.")

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.repetition_penalty)

    def aimed(self, vector: Vector) -> Vector:
        return vector if self.layer is None else vector.at(self.layer)

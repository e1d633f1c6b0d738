"""Which model a vector belongs to. Importable without torch."""

from dataclasses import dataclass, field
from pathlib import Path

from steering.errors import SteeringError


@dataclass(frozen=True)
class ModelIdentity:
    """Equal for the same config and weights, under whatever name they were loaded."""

    name: str = field(compare=False)
    fingerprint: str
    depth: int
    width: int

    @property
    def short_name(self) -> str:
        return Path(self.name).name

    @property
    def default_layer(self) -> int:
        """Two thirds of the way up, where style and behaviour steer best in the models we measured."""
        return self.depth * 2 // 3

    def from_output(self, layer: int) -> int:
        """The author paper's count, in which 1 is the last block. It is its own inverse."""
        return self.depth - layer

    def check_layer(self, layer: int) -> None:
        if layer not in range(self.depth):
            raise SteeringError(f"Layer {layer} is out of range: {self.short_name} has layers 0 to {self.depth - 1}.")

"""Which model a vector belongs to. Importable without torch."""

import functools
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from steering.errors import SteeringError
from steering.paths import PRECOMPUTED

MODELS_FILE = "models.json"
SKETCHED = 16
LOCAL = "./"

# Relative errors. bfloat16 is within the first, and four bits are within the second. Unrelated weights give 1.4.
_SIXTEEN_BITS = 0.005
_FOUR_BITS = 0.35


def without_path(name: str) -> str:
    """A Hub name as it is, and a local folder or file as ./NAME, since a path tells of its user and their work."""
    is_local = name.startswith(("/", ".", "~")) or "\\" in name or os.path.exists(name)  # noqa: PTH110
    return LOCAL + PureWindowsPath(name).name if is_local else name


def _near(first: Sequence[float], second: Sequence[float], error: float) -> bool:
    """What one side lacks cannot be compared, and passes."""
    if not first or not second:
        return True
    return len(first) == len(second) and math.dist(first, second) <= error * math.hypot(*first)


@dataclass(frozen=True)
class Sketch:
    """A few of a model's weights. Rounding changes a fingerprint wholly, and these only a little."""

    norms: tuple[float, ...]
    """From the first norm of the first and the last block. Quantising leaves these alone."""
    embeddings: tuple[float, ...] = ()
    blocks: tuple[float, ...] = ()
    """A sum over a corner of each block's matrices."""
    rounded: bool = False
    """Whether they were float16 or quantised."""

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> "Sketch":
        norms, embeddings, blocks = (tuple(map(float, stored[part])) for part in ("norms", "embeddings", "blocks"))
        return cls(norms, embeddings, blocks, bool(stored["rounded"]))

    def is_near(self, other: "Sketch", quantised: bool = False) -> bool:
        error = _FOUR_BITS if quantised else _SIXTEEN_BITS
        matrices = _near(self.embeddings, other.embeddings, error) and _near(self.blocks, other.blocks, error)
        return (matrices and _near(self.norms, other.norms, _SIXTEEN_BITS)) or self.differs_in_vocabulary(other)

    def differs_in_vocabulary(self, other: "Sketch") -> bool:
        """The same blocks under another table of embeddings, as when tokens have been added."""
        same = _near(self.blocks, other.blocks, _SIXTEEN_BITS) and _near(self.norms, other.norms, _SIXTEEN_BITS)
        return bool(self.blocks and other.blocks) and same and not _near(self.embeddings, other.embeddings, _FOUR_BITS)


@functools.cache
def known_models() -> dict[str, Any]:
    """What `steering build model` has noted of each, by name."""
    return dict(json.loads((PRECOMPUTED / MODELS_FILE).read_bytes()))


def known_sketches() -> dict[str, Sketch]:
    """By fingerprint, for vectors that carry no sketch of their own."""
    return {noted["fingerprint"]: Sketch.read(noted["sketch"]) for noted in known_models().values()}


@dataclass(frozen=True)
class ModelIdentity:
    """Equal for the same config and weights, under whatever name they were loaded."""

    name: str = field(compare=False)
    fingerprint: str
    depth: int
    width: int
    sketch: Sketch | None = field(default=None, compare=False, repr=False)

    @property
    def known_sketch(self) -> Sketch | None:
        return self.sketch or known_sketches().get(self.fingerprint)

    def is_same_model(self, other: "ModelIdentity") -> bool:
        """Equal, or one of them is the other in float16 or with added tokens."""
        ours, theirs = self.known_sketch, other.known_sketch
        if self == other or (self.depth, self.width) != (other.depth, other.width) or not (ours and theirs):
            return self == other
        return ours.is_near(theirs) if ours.rounded or theirs.rounded else ours.differs_in_vocabulary(theirs)

    @property
    def short_name(self) -> str:
        return Path(self.name).name

    @property
    def public_name(self) -> str:
        return without_path(self.name)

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

"""Two descriptions in, a vector out. A compiler is one file here, and a line in `compiling.COMPILERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nla.reconstructor import Reconstructor
from steering.making.autoencoders import Source
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.descriptions import Pair
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Descriptions:
    """What to compile, and the options that some compiler reads."""

    pairs: Sequence[Pair]
    name: str
    layer: int | None = None
    reconstructor: Reconstructor | Source | None = None
    writer: str | Model | None = None
    writer_model: str | None = None
    seed: int = 0

    @property
    def texts(self) -> list[str]:
        """Positive and negative in turn."""
        return [text for pair in self.pairs for text in pair]


@dataclass(frozen=True)
class Compiler:
    compile: Callable[[Model, Descriptions, Progress], Vector]
    uses_reconstructor: bool = False
    uses_writer: bool = False
    """Such a compiler can do without a negative."""
    knows_every_layer: bool = False

"""What a vector knows of its trait, so that a text can be scored for it."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar, get_args

Item = TypeVar("Item")
Privacy = Literal["public", "typed", "uploaded"]
"""Where a trait's texts may go: into any file, into our own file and links, or nowhere."""

MOST_EXCERPTS = 16

_EXCERPT_CHARACTERS = 200
# A shorter text, such as "(A)", is in every file.
_TELLING_CHARACTERS = 20


class Gauge(NamedTuple):
    """What the trait meter needs of some examples or descriptions, as numbers."""

    toward: tuple[float, ...]
    """A text's closeness in meaning is its embedding times this, less the offset."""
    offset: float
    weights: tuple[tuple[int, float], ...] | None
    """By the bucket that a word's stem is hashed to. Descriptions have none."""


class ExampleMean(NamedTuple):
    """What `detect` needs of a fit's examples: their mean activation, less that of any counterexamples."""

    layer: int
    mean: tuple[float, ...]
    is_contrast: bool


@dataclass(frozen=True)
class Trait:
    authors: tuple[str, ...] = ()
    """Shipped authors, whom the author classifier knows."""
    examples: tuple[str, ...] = ()
    """Excerpts of texts that show it."""
    counterexamples: tuple[str, ...] = ()
    descriptions: tuple[tuple[str, str], ...] = ()
    """Each is what is wanted, and what is not."""
    opposed: bool = False
    """Whether the vector steers away from it."""
    privacy: Privacy = field(default="typed", compare=False)
    gauges: tuple[Gauge, ...] = field(default=(), repr=False)
    """These, the means and the checksums stand for texts that are not kept."""
    means: tuple[ExampleMean, ...] = field(default=(), repr=False)
    checksums: tuple[int, ...] = field(default=(), repr=False)

    @classmethod
    def shown_by(cls, examples: Sequence[str], counterexamples: Sequence[str] = ()) -> "Trait":
        return cls(examples=_excerpts(examples), counterexamples=_excerpts(counterexamples))

    @property
    def is_known(self) -> bool:
        return bool(self.authors or self.examples or self.descriptions or self.gauges)

    @property
    def request(self) -> str:
        """What was asked for in words, if it was."""
        return self.descriptions[0][0] if self.descriptions else ""

    @property
    def is_one_request(self) -> bool:
        """Whether nothing else is known of it."""
        return len(self.descriptions) == 1 and not (self.authors or self.examples or self.gauges)

    @property
    def example_checksums(self) -> tuple[int, ...]:
        """To tell whether a text is one that the vector was made from."""
        telling = [text for text in self.examples if len(text) >= _TELLING_CHARACTERS]
        return (*self.checksums, *map(checksum_of, telling))

    def __neg__(self) -> "Trait":
        return replace(self, opposed=not self.opposed)

    def __add__(self, other: "Trait") -> "Trait":
        """A blend's trait. Where one side is steered toward and the other away from, it is the former."""
        if not self.is_known or not other.is_known:
            return self if self.is_known else other
        if self.opposed != other.opposed:
            return other if self.opposed else self
        return Trait(
            _merged(self.authors, other.authors),
            _merged(self.examples, other.examples),
            _merged(self.counterexamples, other.counterexamples),
            _merged(self.descriptions, other.descriptions),
            self.opposed,
            max(self.privacy, other.privacy, key=get_args(Privacy).index),
            _merged(self.gauges, other.gauges),
            _merged(self.means, other.means),
            _merged(self.checksums, other.checksums),
        )


def checksum_of(text: str) -> int:
    return zlib.crc32(text.strip()[:_EXCERPT_CHARACTERS].strip().encode(errors="replace"))


def _excerpts(texts: Sequence[str]) -> tuple[str, ...]:
    spread = texts[:: max(1, len(texts) // MOST_EXCERPTS)]
    return tuple(text[:_EXCERPT_CHARACTERS] for text in spread[:MOST_EXCERPTS])


def _merged(first: Sequence[Item], second: Sequence[Item]) -> tuple[Item, ...]:
    in_turns = (item for pair in itertools.zip_longest(first, second) for item in pair if item is not None)
    return tuple(dict.fromkeys(in_turns))[:MOST_EXCERPTS]

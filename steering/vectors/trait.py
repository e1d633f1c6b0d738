"""What a vector knows of its trait, so that a text can be scored for it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

Item = TypeVar("Item")

EXCERPTS_NOTICE = "The file keeps a few short excerpts of your text, to score the trait by."

_MOST_EXCERPTS = 16
_EXCERPT_CHARACTERS = 200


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

    @classmethod
    def shown_by(cls, examples: Sequence[str], counterexamples: Sequence[str] = ()) -> "Trait":
        return cls(examples=_excerpts(examples), counterexamples=_excerpts(counterexamples))

    @property
    def is_known(self) -> bool:
        return bool(self.authors or self.examples or self.descriptions)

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
        )


def _excerpts(texts: Sequence[str]) -> tuple[str, ...]:
    spread = texts[:: max(1, len(texts) // _MOST_EXCERPTS)]
    return tuple(text[:_EXCERPT_CHARACTERS] for text in spread[:_MOST_EXCERPTS])


def _merged(first: Sequence[Item], second: Sequence[Item]) -> tuple[Item, ...]:
    in_turns = (item for pair in itertools.zip_longest(first, second) for item in pair if item is not None)
    return tuple(dict.fromkeys(in_turns))[:_MOST_EXCERPTS]

"""What a vector remembers of its trait, so that a text can be judged for it. It is kept in the provenance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from steering.vectors.vector import Vector

EXCERPTS_NOTICE = "The file keeps a few short excerpts of your text, to judge the trait by."

_MOST_EXCERPTS = 16
_EXCERPT_CHARACTERS = 200
_DESCRIPTION_CHARACTERS = 2000


@dataclass(frozen=True)
class Evidence:
    author: str = ""
    """A shipped author, whom the stylometric judge knows."""
    examples: tuple[str, ...] = ()
    counterexamples: tuple[str, ...] = ()
    descriptions: tuple[tuple[str, ...], ...] = ()
    """Positive and negative."""


def with_examples(vector: Vector, examples: Sequence[str], counterexamples: Sequence[str] = ()) -> Vector:
    trait = {"examples": _excerpts(examples), "counterexamples": _excerpts(counterexamples)}
    return replace(vector, provenance={**vector.provenance, "trait": trait})


def with_author(vector: Vector, author: str) -> Vector:
    return replace(vector, provenance={**vector.provenance, "trait": {"author": author}})


def evidence_in(vector: Vector) -> Evidence:
    """A file's provenance can hold anything, so whatever has another shape is left out."""
    trait = found if isinstance(found := vector.provenance.get("trait"), dict) else {}
    pairs = (_texts(pair, _DESCRIPTION_CHARACTERS) for pair in _listed(vector.provenance.get("pairs")))
    return Evidence(
        str(trait.get("author", "")),
        _texts(trait.get("examples"), _EXCERPT_CHARACTERS),
        _texts(trait.get("counterexamples"), _EXCERPT_CHARACTERS),
        tuple(pair for pair in pairs if len(pair) == 2 and pair[0].strip()),
    )


def _excerpts(texts: Sequence[str]) -> list[str]:
    return [text[:_EXCERPT_CHARACTERS] for text in texts[:: max(1, len(texts) // _MOST_EXCERPTS)][:_MOST_EXCERPTS]]


def _listed(value: Any) -> Sequence[Any]:
    return value[:_MOST_EXCERPTS] if isinstance(value, list | tuple) else ()


def _texts(value: Any, characters: int) -> tuple[str, ...]:
    return tuple(text[:characters] for text in _listed(value) if isinstance(text, str))

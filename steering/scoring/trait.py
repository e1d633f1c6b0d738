"""How strongly a text shows what a vector is for. Only the text is read, and never the vector's direction."""

import functools
import json
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steering.analysis.marks import SHOWN_FROM
from steering.paths import ASSETS
from steering.scoring.embedding import embed
from steering.vectors.trait import Trait
from steering.vectors.vector import Array, unit

# The measures that score 0, 0.5 and 1. The middle one best parts the readers' marks on the fitting split.
_LIKE_THE_EXAMPLES = (0.1, 0.45, 0.8)
_LIKE_THE_DESCRIPTION = (-0.02, 0.16, 0.45)
# Examples this close to their contrast in meaning, as "(A)" is to "(B)", say nothing that a reply could show.
_LEAST_CONTRAST = 0.15
_TO_EMBED = 28
_STEM_LETTERS = 5

TraitScorer = Callable[[Sequence[str]], Any]


def load_trait_scorers() -> None:
    """Do now what the first score would have to."""
    _scorers_for(Trait(authors=("shakespeare",)))
    _plain_centres()
    _plain_shares()


def score_trait(trait: Trait, texts: Sequence[str]) -> list[float] | None:
    """From 0 to 1 for each text, or None if nothing is known of the trait."""
    scorers = _scorers_for(trait)
    if not scorers:
        return None
    scores = np.mean([scorer(texts) for scorer in scorers], axis=0)
    return [round(float(score), 3) if text.strip() else 0.0 for text, score in zip(texts, scores, strict=True)]


@functools.lru_cache(32)
def _scorers_for(trait: Trait) -> list[TraitScorer]:
    """Only a blend has both an author and something else."""
    scorers = [_by_authors(trait.authors)] if trait.authors else []
    if trait.examples:
        scorers.append(_by_examples(trait.examples, trait.counterexamples))
    elif trait.descriptions:
        scorers.append(_by_descriptions(trait.descriptions))
    return [scorer for scorer in scorers if scorer]


def _by_authors(authors: Sequence[str]) -> TraitScorer | None:
    """The probability that one of them wrote it."""
    from steering.scoring.files import shipped_scorers  # scikit-learn takes a second to import.

    classifier = shipped_scorers()["stylometric"]
    known = [author for author in authors if author in classifier.authors]
    if not known:
        return None
    return lambda texts: sum((classifier.score(texts, author) - 1) / 4 for author in known)


def _by_examples(examples: Sequence[str], counterexamples: Sequence[str]) -> TraitScorer | None:
    """Half by meaning, and half by the words and signs that the examples have and plain text lacks."""
    centre = embed(examples).mean(0)
    plain = [embed(counterexamples).mean(0)] if counterexamples else _plain_centres()
    origin = min(plain, key=lambda other: float(np.linalg.norm(centre - other)))
    toward = centre - origin
    if np.linalg.norm(toward) < _LEAST_CONTRAST:
        return None
    usual = [*_plain_shares(), _shares(counterexamples)]
    weights = {
        mark: max(0, np.log((share + 0.02) / (2 * max(shares[mark] for shares in usual) + 0.02))) * share**0.5
        for mark, share in _shares(examples).items()
    }

    def marked(texts: Sequence[str]) -> Array:
        return np.array([sum(weights.get(mark, 0) for mark in _marks(text)) for text in texts])

    own = marked(examples).mean() or 1

    def score(texts: Sequence[str]) -> Any:
        meaning = (embed(texts) - origin) @ toward / (toward @ toward)
        return np.interp((meaning + np.sqrt(marked(texts) / own)) / 2, _LIKE_THE_EXAMPLES, (0, SHOWN_FROM, 1))

    return score


def _by_descriptions(pairs: Sequence[Sequence[str]]) -> TraitScorer:
    """A description's quoted phrases are samples of what it describes, so they count beside it."""
    positive, negative = (
        embed([part for text in side for part in (text, *re.findall(r'["“]([^"”]+)["”]', text)[:8])]).mean(0)
        for side in zip(*pairs, strict=True)
    )
    toward, origin = unit(positive - negative / 2), np.mean(_plain_centres(), axis=0)
    return lambda texts: np.interp((embed(texts) - origin) @ toward, _LIKE_THE_DESCRIPTION, (0, SHOWN_FROM, 1))


def _marks(text: str) -> set[str]:
    """Word stems, signs, and the kinds of layout that an embedding cannot see."""
    signs = {"<picture>" if unicodedata.category(sign) == "So" else sign for sign in re.findall(r"[^\w\s]", text)}
    layouts = {pattern for pattern in (r"[A-Z]{2,} [A-Z]{2,}", r"\S\s*\n\s*\S", r"\d") if re.search(pattern, text)}
    return {word[:_STEM_LETTERS] for word in re.findall(r"[^\W\d_]+", text.lower())} | signs | layouts


def _shares(texts: Sequence[str]) -> Counter[str]:
    counts: Any = Counter(mark for text in texts for mark in _marks(text))
    return Counter({mark: count / len(texts) for mark, count in counts.items()})


@functools.cache
def _contrast_texts() -> tuple[list[str], list[str], list[str]]:
    """An assistant's replies, modern prose, and replies in the gallery's voices.

    Without the last, any voice at all would pass for the trait, only because it is not the plain assistant's.
    """
    rows = [line for file in sorted(ASSETS.glob("style_pairs/*.jsonl")) for line in file.read_bytes().splitlines()]
    prose = dict.fromkeys(json.loads(row)["original_text"] for row in rows)
    voices = tomllib.loads((ASSETS / "behaviours" / "examples.toml").read_text(encoding="utf-8"))
    replies = (ASSETS / "plain_replies.txt").read_text(encoding="utf-8").splitlines()
    # The authors' replies are there too, and are left to the classifier.
    behaviours = tomllib.loads((ASSETS / "behaviours" / "gallery.toml").read_text(encoding="utf-8"))
    return replies, list(prose), [reply for name, voice in voices.items() if name in behaviours for reply in voice]


@functools.cache
def _plain_shares() -> list[Counter[str]]:
    return list(map(_shares, _contrast_texts()))


@functools.cache
def _plain_centres() -> list[Array]:
    """For replies, and for prose."""
    replies, prose, voices = (embed(texts[:: max(1, len(texts) // _TO_EMBED)]).mean(0) for texts in _contrast_texts())
    return [(replies + voices) / 2, prose]

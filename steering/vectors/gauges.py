"""Turn a trait's texts into the numbers that the trait meter scores by."""

import functools
import json
import re
import tomllib
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from steering.model.encoder import NoEncoder, embed
from steering.paths import ASSETS
from steering.vectors.trait import Gauge, Trait
from steering.vectors.vector import Array, unit

# Examples this close to their contrast in meaning, as "(A)" is to "(B)", say nothing that a reply could show.
_LEAST_CONTRAST = 0.15
_TO_EMBED = 28
_STEM_LETTERS = 5
# So few that many words share each, and a bucket names none of them.
_BUCKETS = 4096


class ExactGauge(NamedTuple):
    """A `Gauge` whose weights name their marks, so it never goes into a file."""

    toward: Array
    offset: float
    weights: dict[str, float] | None


def gauge_of_texts(trait: Trait) -> ExactGauge | None:
    if trait.examples:
        return _of_examples(trait.examples, trait.counterexamples)
    return _of_descriptions(trait.descriptions) if trait.descriptions else None


def uploaded_trait(trait: Trait) -> Trait:
    """For texts that must not leave the machine. They stay in memory only where the encoder cannot be had."""
    try:
        return _as_numbers(trait)
    except NoEncoder:
        return replace(trait, privacy="uploaded")


def without_texts(trait: Trait) -> Trait:
    """Where the encoder cannot be had, the texts go all the same."""
    with suppress(NoEncoder):
        return _as_numbers(trait)
    return _emptied(trait)


def _as_numbers(trait: Trait) -> Trait:
    exact = gauge_of_texts(trait)
    if exact is None:
        return _emptied(trait)
    weights = None
    if exact.weights is not None:
        # A word of one excerpt alone is no part of the trait, and may be a secret.
        uses = Counter(mark for text in trait.examples for mark in marks_of(text))
        shared = {mark: weight for mark, weight in exact.weights.items() if weight and uses[mark] > 1}
        weights = tuple(sorted({bucket_of(mark): round(shared[mark], 5) for mark in sorted(shared)}.items()))
    gauge = Gauge(rounded(exact.toward), round(exact.offset, 5), weights)
    return replace(_emptied(trait), gauges=(*trait.gauges, gauge))


def _emptied(trait: Trait) -> Trait:
    checksums = trait.example_checksums
    return replace(trait, examples=(), counterexamples=(), descriptions=(), checksums=checksums, privacy="public")


def rounded(numbers: Iterable[Any]) -> tuple[float, ...]:
    """A file and a link hold them as text."""
    return tuple(float(f"{number:.4g}") for number in numbers)


def _of_examples(examples: Sequence[str], counterexamples: Sequence[str]) -> ExactGauge | None:
    """Their meaning, and the words and signs that they have and plain text lacks. The examples score 1 on both."""
    centre = embed(examples).mean(0)
    plain = [embed(counterexamples).mean(0)] if counterexamples else plain_centres()
    origin = min(plain, key=lambda other: float(np.linalg.norm(centre - other)))
    toward = centre - origin
    if np.linalg.norm(toward) < _LEAST_CONTRAST:
        return None
    usual = [*plain_shares(), _shares(counterexamples)]
    weights = {
        mark: max(0, np.log((share + 0.02) / (2 * max(shares[mark] for shares in usual) + 0.02))) * share**0.5
        for mark, share in _shares(examples).items()
    }
    own = np.mean([sum(weights[mark] for mark in marks_of(text)) for text in examples]) or 1
    toward /= toward @ toward
    return ExactGauge(toward, float(origin @ toward), {mark: float(weight / own) for mark, weight in weights.items()})


def _of_descriptions(pairs: Sequence[Sequence[str]]) -> ExactGauge:
    """A description's quoted phrases are samples of what it describes, so they count beside it."""
    positive, negative = (
        embed([part for text in side for part in (text, *re.findall(r'["“]([^"”]+)["”]', text)[:8])]).mean(0)
        for side in zip(*pairs, strict=True)
    )
    toward = unit(positive - negative / 2)
    return ExactGauge(toward, float(np.mean(plain_centres(), axis=0) @ toward), None)


def bucket_of(mark: str) -> int:
    return zlib.crc32(mark.encode(errors="replace")) % _BUCKETS


def marks_of(text: str) -> set[str]:
    """Word stems, signs, and the kinds of layout that an embedding cannot see."""
    signs = {"<picture>" if unicodedata.category(sign) == "So" else sign for sign in re.findall(r"[^\w\s]", text)}
    layouts = {pattern for pattern in (r"[A-Z]{2,} [A-Z]{2,}", r"\S\s*\n\s*\S", r"\d") if re.search(pattern, text)}
    return {word[:_STEM_LETTERS] for word in re.findall(r"[^\W\d_]+", text.lower())} | signs | layouts


def _shares(texts: Sequence[str]) -> Counter[str]:
    counts: Any = Counter(mark for text in texts for mark in marks_of(text))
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
def plain_shares() -> list[Counter[str]]:
    return list(map(_shares, _contrast_texts()))


@functools.cache
def plain_centres() -> list[Array]:
    """For replies, and for prose."""
    replies, prose, voices = (embed(texts[:: max(1, len(texts) // _TO_EMBED)]).mean(0) for texts in _contrast_texts())
    return [(replies + voices) / 2, prose]

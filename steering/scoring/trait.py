"""How strongly a text shows what a vector is for. Only the text is read, and never the vector's direction."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steering.analysis.marks import SHOWN_FROM
from steering.model.encoder import embed
from steering.vectors.gauges import ExactGauge, bucket_of, gauge_of_texts, marks_of, plain_centres, plain_shares
from steering.vectors.trait import Gauge, Trait

# The measures that score 0, 0.5 and 1. The middle one best parts the readers' marks on the fitting split.
_LIKE_THE_EXAMPLES = (0.1, 0.45, 0.8)
_LIKE_THE_DESCRIPTION = (-0.02, 0.16, 0.45)

TraitScorer = Callable[[Sequence[str], str], Any]
"""Of some texts, on a device."""


def load_trait_scorers() -> None:
    """Do now what the first score would have to."""
    _scorers_for(Trait(authors=("shakespeare",)))
    plain_centres()
    plain_shares()


def score_trait(trait: Trait, texts: Sequence[str], device: str = "cpu") -> list[float] | None:
    """From 0 to 1 for each text, or None if nothing is known of the trait."""
    scorers = _scorers_for(trait)
    if not scorers:
        return None
    scores = np.mean([scorer(texts, device) for scorer in scorers], axis=0)
    return [round(float(score), 3) if text.strip() else 0.0 for text, score in zip(texts, scores, strict=True)]


@functools.lru_cache(32)
def _scorers_for(trait: Trait) -> list[TraitScorer]:
    """Only a blend has several."""
    scorers = [_by_authors(trait.authors)] if trait.authors else []
    scorers += [_by_gauge(gauge) for gauge in (gauge_of_texts(trait), *trait.gauges) if gauge]
    return [scorer for scorer in scorers if scorer]


def _by_authors(authors: Sequence[str]) -> TraitScorer | None:
    """The probability that one of them wrote it."""
    from steering.scoring.files import shipped_scorers  # scikit-learn takes a second to import.

    classifier = shipped_scorers()["stylometric"]
    known = [author for author in authors if author in classifier.authors]
    if not known:
        return None
    return lambda texts, device: sum((classifier.score(texts, author) - 1) / 4 for author in known)


def _by_gauge(gauge: Gauge | ExactGauge) -> TraitScorer:
    """Examples score half by meaning and half by their words and signs. Descriptions score by meaning alone."""
    weights: dict[Any, float] = dict(gauge.weights or ())
    key_of = bucket_of if isinstance(gauge, Gauge) else str

    def score(texts: Sequence[str], device: str) -> Any:
        meaning = embed(texts, device) @ np.array(gauge.toward) - gauge.offset
        if gauge.weights is None:
            return np.interp(meaning, _LIKE_THE_DESCRIPTION, (0, SHOWN_FROM, 1))
        marked = [sum(weights.get(key_of(mark), 0) for mark in marks_of(text)) for text in texts]
        # Of a single uploaded passage, no word is kept.
        likeness = (meaning + np.sqrt(marked)) / 2 if weights else meaning
        return np.interp(likeness, _LIKE_THE_EXAMPLES, (0, SHOWN_FROM, 1))

    return score

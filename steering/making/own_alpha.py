"""Measure a vector's own α: the strength that gives the most whole replies, on questions that it was not made from."""

import contextlib
import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steering.analysis.marks import READS_WELL, SHOWN_FROM
from steering.catalogue.prompts import read_table
from steering.generation.coherence import score_coherence
from steering.generation.coherence_model import coherence_model_for
from steering.generation.decoding import row_for, write_texts
from steering.generation.ladder import tidy
from steering.model.encoder import NoEncoder
from steering.model.loading import Model
from steering.progress import Progress
from steering.scoring.trait import score_trait
from steering.settings import Settings
from steering.vectors.vector import Vector

_MULTIPLES = (0.8, 1, 1.2, 1.5)
# One long list would hold up the whole batch.
_TOKENS = 64
# A reply that shows the trait and does not answer counts this much, so that a vector for refusing gets an α too.
_WITHOUT_AN_ANSWER = 0.3
# So few replies are noisy, so each strength counts its neighbours a little.
_SMOOTHING = (0.25, 1, 0.25)
# One reply that holds a fact by luck must not be enough to choose the strongest.
_PER_STEP_AWAY = 0.1


def with_own_alpha(model: Model, vector: Vector, progress: Progress) -> Vector:
    """The vector's α on arrival is kept as its α for every token. A base model writes no replies, and keeps both.

    So does a steady vector, which was trained at that very strength.
    """
    if not model.tokenizer.is_chat or not vector.trait.is_known or vector.is_steady:
        return vector
    with contextlib.suppress(NoEncoder):
        alpha = best_alpha(model, vector, progress)
        # A fit that needs more under the fading push needs no less under a constant one.
        every_token = max(vector.every_token_alpha, alpha) if vector.is_fitted else vector.every_token_alpha
        return replace(vector, alpha=alpha, every_token_ratio=every_token / alpha)
    return vector


def best_alpha(model: Model, vector: Vector, progress: Progress) -> float:
    alphas = [tidy(vector.alpha * multiple, digits=2) for multiple in _MULTIPLES]
    shares = _whole_shares(model, vector, alphas, progress)
    weights = np.convolve(np.ones(len(alphas)), _SMOOTHING, "same")
    steps_away = np.abs(np.arange(len(alphas)) - _MULTIPLES.index(1))
    return alphas[np.argmax(np.convolve(shares, _SMOOTHING, "same") / weights - _PER_STEP_AWAY * steps_away)]


def _whole_shares(model: Model, vector: Vector, alphas: list[float], progress: Progress) -> NDArray[np.float64]:
    """For each α. A reply that just misses a mark counts in part."""

    def report(label: str, done: float, total: float) -> None:
        progress("Measuring its own α", done, total)

    questions = read_table("writer.toml")["held_out"]
    baselines = [row_for(model, question, seed) for seed, question in enumerate(questions)]
    rows = [replace(baseline, vector=vector, alpha=alpha) for baseline in baselines for alpha in alphas]
    texts = write_texts(model, rows, Settings(tokens=_TOKENS), report)
    coherence = np.array(score_coherence(coherence_model_for(model, vector, texts), texts, progress=report))
    trait = np.array(score_trait(vector.trait, texts) or [0.0] * len(texts))
    whole = (np.minimum(trait / SHOWN_FROM, 1) ** 2 * np.minimum(coherence / READS_WELL, 1)).reshape(-1, len(alphas))
    if vector.writes_english:
        for place, fact in enumerate(questions.values()):
            replies = texts[place * len(alphas) : (place + 1) * len(alphas)]
            whole[place] *= [1 if re.search(fact, reply, re.IGNORECASE) else _WITHOUT_AN_ANSWER for reply in replies]
    return np.asarray(whole.mean(0))

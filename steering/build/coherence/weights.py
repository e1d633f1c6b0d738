"""Fit the coherence score to the labelled ladders' fitting split, and to real prose."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from steering import defaults
from steering.build.authors import held_out_works
from steering.build.coherence.labelled import BROKEN, READS, Labelled, labelled_ladders
from steering.defaults import Role
from steering.generation.coherence import SHORT_TOKENS, Weights
from steering.generation.signals import stretches_of
from steering.model.activations import token_losses
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.texts.passages import Sample

# Each factor starts from its first signal, with this sign, so that the two do not learn the same thing.
_FACTORS = {
    "holds_together": (1, ("order_gain", "commonest_word", "word_pieces", "stray_marks", "late_loss")),
    "moves_on": (-1, ("repeated_letters", "order_gain", "forced_repeats")),
}
_READ_BY: tuple[tuple[Role, Role], ...] = (("author", "author"), ("chat", "author"), ("chat", "chat"))
_REAL_PASSAGES = 32
_REAL_WORDS = 36
# To a small model real Shakespeare looks much like broken imitation, and it must not be called broken.
_REAL_WEIGHT = 4
_RIDGE = 0.5
_READS_WELL_PERCENTILE = 1


def fit_weights(pool: ModelPool, real: Mapping[str, Sample], progress: Progress) -> Weights:
    rows: list[tuple[dict[str, float], int, float]] = []
    for role, coherence_model in _READ_BY:
        ladders = labelled_ladders(defaults.MODELS[role], "fitting")
        for done, ladder in enumerate(ladders):
            progress("Reading the labelled ladders", done, len(ladders))
            found = _signals(pool.model(coherence_model), ladder.texts)
            # The chat model's rungs are read by two coherence models, and count once in all.
            rows += [(s, g, 0.5 if role == "chat" else 1) for s, g in zip(found, ladder.grades, strict=True) if s]
    for role in defaults.MODELS:
        texts, cut_grades = zip(*_openings(labelled_ladders(defaults.MODELS[role], "fitting")), strict=True)
        rows += [(s, g, 0.5) for s, g in zip(_signals(pool.model("author"), texts), cut_grades, strict=True) if s]
    for author, held_out in held_out_works(real).items():
        prose = [" ".join(p.text.split()[:_REAL_WORDS]) for p in real[author].passages if p.work != held_out]
        rows += [(s, READS, _REAL_WEIGHT) for s in _signals(pool.model("author"), prose[:_REAL_PASSAGES]) if s]
    signals, grades, counts = zip(*rows, strict=True)
    weights = Weights(_regress(signals, np.array(grades) == BROKEN, np.array(counts)), 1)
    good = [weights.log_odds(s) for s, grade, count in rows if grade == READS and count != _REAL_WEIGHT]
    return replace(weights, reads_well=round(float(np.percentile(good, _READS_WELL_PERCENTILE)), 3))


def _openings(ladders: Sequence[Labelled]) -> Iterator[tuple[str, int]]:
    """Shorter texts of a known grade: the first words of a rung that reads well, or that lies far past the break."""
    for ladder in ladders:
        for place, (text, grade) in enumerate(zip(ladder.texts, ladder.grades, strict=True)):
            if grade == READS or (grade == BROKEN and place >= ladder.breaks_at + 2):
                yield " ".join(text.split(" ")[: 11 + (len(text) + place) % 12]), grade


def _signals(coherence_model: Model, texts: Sequence[str]) -> list[dict[str, float]]:
    """Of each text's first stretch, and nothing for a text that the short rule scores."""
    return resumable_json(coherence_model, texts, functools.partial(_measure, coherence_model, texts))


def _measure(coherence_model: Model, texts: Sequence[str]) -> list[dict[str, float]]:
    worded = [text for text in texts if any(map(str.isalnum, text))]
    openings = {text: stretches_of(coherence_model, text)[0] for text in worded}
    first = {text: stretch for text, stretch in openings.items() if len(stretch.pieces) >= SHORT_TOKENS}
    spans = list({span: None for stretch in first.values() for span in (stretch.written, stretch.shuffled)})
    losses = dict(zip(spans, token_losses(coherence_model, spans), strict=True))
    return [first[text].signals(losses) if text in first else {} for text in texts]


def _regress(
    signals: Sequence[Mapping[str, float]], broken: NDArray[np.bool_], counts: NDArray[np.float64]
) -> dict[str, dict[str, float]]:
    """Broken and readable rungs weigh the same in all."""
    counts = counts * np.where(broken, 0.5 / broken.mean(), 0.5 / (1 - broken.mean()))
    raw = [np.array([[row[name] for name in names] for row in signals]) for _, names in _FACTORS.values()]
    inputs = [(table - table.mean(0)) / table.std(0) for table in raw]
    start = [np.r_[2.0, 2.0 * sign, np.zeros(len(names) - 1)] for sign, names in _FACTORS.values()]

    def loss(flat: NDArray[np.float64]) -> float:
        parts = np.split(flat, [len(start[0])])
        readable = -sum(np.logaddexp(0, -w[0] - table @ w[1:]) for w, table in zip(parts, inputs, strict=True))
        likelihood = np.where(broken, np.log1p(1e-9 - np.exp(readable)), readable)
        return float(_RIDGE * sum(w[1:] @ w[1:] for w in parts) - counts @ likelihood)

    factors = {}
    fitted = np.split(minimize(loss, np.concatenate(start)).x, [len(start[0])])
    for (factor, (_, names)), table, w in zip(_FACTORS.items(), raw, fitted, strict=True):
        slopes = w[1:] / table.std(0)
        figures = np.r_[w[0] - slopes @ table.mean(0), slopes].round(4).tolist()
        factors[factor] = dict(zip(("bias", *names), figures, strict=True))
    return factors

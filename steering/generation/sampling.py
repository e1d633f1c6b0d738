"""Choose next tokens so that rows with the same seed differ by steering alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from nla.lazy import torch
from steering.model.network import Tokens
from steering.settings import Settings
from steering.vectors.vector import Array

_FLOOR = -60.0


def choose_tokens(
    logits: torch.Tensor,
    settings: Settings,
    seen: Sequence[Tokens],
    seeds: Sequence[int],
    step: int | Sequence[int],
    penalties: Sequence[Mapping[int, float]] = (),
) -> torch.Tensor:
    """One token per row. `seen` holds each row's tokens so far, prompt included, for the penalty.
    `penalties` holds, for each row, the nats that some tokens lose besides.

    Row by row in NumPy, the passes over the vocabulary stay in the processor's cache.
    """
    chosen = []
    speeds: dict[tuple[int, int], Array] = {}
    draws = zip(seeds, np.broadcast_to(step, len(seeds)).tolist(), strict=True)
    for row, (scores, tokens, draw) in enumerate(zip(logits.cpu().numpy(), seen, draws, strict=True)):
        scores = _penalised(scores, tokens, settings.penalty)
        if penalties:
            scores[list(penalties[row])] -= list(penalties[row].values())
        if not settings.temperature:
            chosen.append(int(scores.argmax()))
            continue
        if draw not in speeds:
            speeds[draw] = _speeds(*draw, len(scores))
        scores -= scores.max()
        with np.errstate(over="ignore"):
            scores *= 1 / max(settings.temperature, 1e-30)
        # Below the floor lie denormal numbers, on which processors are slow.
        chosen.append(_race(np.exp(scores.clip(_FLOOR, 0, out=scores), out=scores), speeds[draw], settings.top_p))
    return torch.tensor(chosen)


def _penalised(scores: Array, seen: Tokens, penalty: float) -> Array:
    """A copy, under the rule of transformers' `repetition_penalty`."""
    scores = scores.copy()
    if penalty != 1:
        ids = np.array(seen)
        scores[ids] = np.where(scores[ids] < 0, scores[ids] * penalty, scores[ids] / penalty)
    return scores


def _speeds(seed: int, step: int, vocabulary: int) -> Array:
    """One over an exponential draw per token, which depends on the seed and the step alone."""
    waits = np.random.default_rng([seed, step]).standard_exponential(vocabulary, dtype=np.float32)
    return np.asarray(1 / waits.clip(min=1e-12))


def _race(odds: Array, speeds: Array, top_p: float) -> int:
    """Sample from the top-p nucleus without sorting the vocabulary.

    The token with the largest odds × speed is an exact sample. If it lies outside the nucleus,
    so does every token that is no likelier, and the race is run again without them.
    """
    nucleus = top_p * odds.sum()
    tokens = None
    while True:
        winner = (odds * speeds).argmax()
        likelier = np.flatnonzero(odds > odds[winner])
        if top_p == 1 or not len(likelier) or odds[likelier].sum() < nucleus:
            return int(winner if tokens is None else tokens[winner])
        tokens, odds, speeds = likelier if tokens is None else tokens[likelier], odds[likelier], speeds[likelier]

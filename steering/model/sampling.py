"""Choose next tokens so that rows with the same seed differ by steering alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nla.lazy import torch

Array = NDArray[np.float32]

_FLOOR = -60.0


class Draw(NamedTuple):
    """What decides one row's next token, beside its logits."""

    temperature: float
    top_p: float
    repetition_penalty: float
    seen: Sequence[int]
    """Its tokens so far, prompt included, for the repetition penalty."""
    seed: int
    step: int
    penalties: Mapping[int, float] = {}
    """The nats that some tokens lose besides."""


GREEDY = Draw(temperature=0, top_p=1, repetition_penalty=1, seen=(), seed=0, step=0)


def choose_tokens(logits: torch.Tensor, draws: Sequence[Draw]) -> list[int]:
    """Row by row in NumPy, the passes over the vocabulary stay in the processor's cache."""
    chosen = []
    speeds: dict[tuple[int, int], Array] = {}
    for scores, draw in zip(logits.cpu().numpy(), draws, strict=True):
        temperature, top_p, penalty, seen, seed, step, penalties = draw
        scores = _penalised(scores, seen, penalty)
        if penalties:
            scores[list(penalties)] -= list(penalties.values())
        if not temperature:
            chosen.append(int(scores.argmax()))
            continue
        if (seed, step) not in speeds:
            speeds[seed, step] = speeds_of(seed, step, len(scores))
        scores -= scores.max()
        with np.errstate(over="ignore"):
            scores *= 1 / max(temperature, 1e-30)
        # Below the floor lie denormal numbers, on which processors are slow.
        odds = np.exp(scores.clip(_FLOOR, 0, out=scores), out=scores)
        chosen.append(_race(odds, speeds[seed, step], top_p))
    return chosen


def choose_in_place(
    logits: torch.Tensor, settings: torch.Tensor, seen: torch.Tensor, speeds: torch.Tensor
) -> torch.Tensor:
    """The same choice with no branch on the data, as a CUDA graph needs. Its sort is slow on a CPU.

    `settings` holds each row's temperature, top-p and repetition penalty. `seen` and `speeds` are [row, vocabulary].
    """
    temperature, top_p, penalty = settings[:, :, None].unbind(1)
    scores = torch.where(seen, torch.where(logits < 0, logits * penalty, logits / penalty), logits)
    odds = ((scores - scores.amax(1, keepdim=True)) / temperature.clamp(min=1e-30)).clamp(min=_FLOOR).exp()
    ranked = odds.sort(1, descending=True).values
    outside = (ranked.cumsum(1) - ranked > top_p * odds.sum(1, keepdim=True)) & (top_p < 1)
    least = ranked.masked_fill(outside, torch.inf).amin(1, keepdim=True)
    return torch.where(temperature == 0, scores, (odds * speeds).masked_fill(odds < least, 0)).argmax(1)


def _penalised(scores: Array, seen: Sequence[int], penalty: float) -> Array:
    """A copy, under the rule of transformers' `repetition_penalty`."""
    scores = scores.copy()
    if penalty != 1:
        ids = np.array(seen)
        scores[ids] = np.where(scores[ids] < 0, scores[ids] * penalty, scores[ids] / penalty)
    return scores


def speeds_of(seed: int, step: int, vocabulary: int) -> Array:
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

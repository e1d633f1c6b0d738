"""Choose next tokens so that rows with the same seed differ by steering alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from steering import defaults
from steering.errors import SteeringError
from steering.model.network import Tokens


@dataclass(frozen=True)
class Sampling:
    """Temperature 0 is greedy. With no penalty given, greedy has none and sampling has a mild one."""

    temperature: float = defaults.TEMPERATURE
    top_p: float = defaults.TOP_P
    repetition_penalty: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise SteeringError(f"The temperature must be 0 (greedy) or more, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise SteeringError(f"Top-p must be above 0 and at most 1, not {self.top_p}.")
        if not 0 < self.penalty < math.inf:
            raise SteeringError(f"The repetition penalty must be above 0 (1 is none), not {self.penalty}.")

    @property
    def penalty(self) -> float:
        if self.repetition_penalty is not None:
            return self.repetition_penalty
        return defaults.REPETITION_PENALTY if self.temperature else 1.0


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise SteeringError(f"The seed must be a whole number, 0 or more, not {seed}.")


def choose_tokens(
    logits: Tensor, sampling: Sampling, seen: Sequence[Tokens], seeds: Sequence[int], step: int
) -> Tensor:
    """One token per row. `seen` holds each row's tokens so far, prompt included, for the penalty."""
    if sampling.penalty != 1:
        logits = _penalised(logits, seen, sampling.penalty)
    if not sampling.temperature:
        return logits.argmax(-1)
    scaled = (logits - logits.amax(-1, keepdim=True)).div_(max(sampling.temperature, 1e-30))
    waits = _waiting_times(seeds, step, logits.shape[-1]).to(logits.device)
    return _race(scaled.softmax(-1), waits, sampling.top_p)


def _penalised(logits: Tensor, seen: Sequence[Tokens], penalty: float) -> Tensor:
    """The rule of transformers' `repetition_penalty`."""
    longest = max(map(len, seen))
    ids = torch.tensor([[*row, *[row[0]] * (longest - len(row))] for row in seen], device=logits.device)
    scores = logits.gather(1, ids)
    return logits.scatter(1, ids, torch.where(scores < 0, scores * penalty, scores / penalty))


def _waiting_times(seeds: Sequence[int], step: int, vocabulary: int) -> Tensor:
    """One exponential draw per token, which depends on the seed and the step alone."""
    draws = {
        seed: np.random.default_rng([seed, step]).standard_exponential(vocabulary, dtype=np.float32)
        for seed in set(seeds)
    }
    rows = seeds[:1] if len(draws) == 1 else seeds
    return torch.from_numpy(np.stack([draws[seed] for seed in rows])).clamp_(min=1e-20)


def _race(probabilities: Tensor, waits: Tensor, top_p: float) -> Tensor:
    """Sample from the top-p nucleus without sorting the vocabulary.

    The token with the largest probability ÷ wait is an exact sample. If it lies outside the nucleus,
    so does every token that is no likelier, and the race is run again without them.
    """
    speeds = probabilities / waits
    winners = speeds.argmax(-1)
    rows = torch.arange(len(winners), device=winners.device)
    while top_p < 1 and len(rows):
        likelier = probabilities > probabilities.gather(1, winners[rows, None])
        outside = (probabilities * likelier).sum(-1) >= top_p
        rows, probabilities = rows[outside], probabilities[outside]
        speeds = speeds[outside] * likelier[outside]
        winners[rows] = speeds.argmax(-1)
    return winners

"""How well a score tells two classes apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

from steering.errors import SteeringError

RANDOM_DIRECTIONS = 500

_RESAMPLES = 1000


def aurocs(positive: ArrayLike, negative: ArrayLike) -> NDArray[np.float64]:
    """The chance that a positive outscores a negative, ties counting half, along the last axis."""
    positive, negative = np.asarray(positive), np.asarray(negative)
    count, others = positive.shape[-1], negative.shape[-1]
    if not count or not others:
        raise SteeringError("An AUROC needs examples of both classes, and these are all of one.")
    ranks = rankdata(np.concatenate([positive, negative], -1), axis=-1)
    return np.asarray((ranks[..., :count].sum(-1) - count * (count + 1) / 2) / (count * others))


def auroc_with_interval(positive: ArrayLike, negative: ArrayLike) -> dict[str, Any]:
    """With the 95% interval of a bootstrap that resamples each class."""
    classes = np.asarray(positive), np.asarray(negative)
    auroc = float(aurocs(*classes))
    draws = np.random.default_rng(0)
    resampled = aurocs(*(draws.choice(scores, (_RESAMPLES, len(scores))) for scores in classes))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {"auroc": round(auroc, 3), "low": round(float(low), 3), "high": round(float(high), 3)}


def roc_curves(positive: ArrayLike, negative: ArrayLike) -> NDArray[np.float64]:
    """Along the last axis, the share of positives above each negative, from the highest negative down."""
    cuts = -np.sort(-np.asarray(negative), axis=-1)
    return np.asarray((np.asarray(positive)[..., None, :] > cuts[..., None]).mean(-1))


@dataclass(frozen=True)
class Chance:
    """What random directions reach on the same two sets of activations."""

    auroc: float
    """The 95th percentile."""
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """The 5th and 95th percentiles of their ROC curves."""


def chance_level(positive: NDArray[np.floating], negative: NDArray[np.floating]) -> Chance:
    directions = np.random.default_rng(0).standard_normal((RANDOM_DIRECTIONS, positive.shape[1]))
    scores = directions @ positive.T, directions @ negative.T
    low, high = np.percentile([roc_curves(*both) for both in zip(*scores, strict=True)], [5, 95], axis=0)
    return Chance(float(np.percentile(aurocs(*scores), 95)), low, high)

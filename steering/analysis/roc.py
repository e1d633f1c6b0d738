"""How well a score tells two classes apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nla.lazy import stats
from steering.analysis.geometry import Floats, units
from steering.errors import SteeringError

RANDOM_DIRECTIONS = 500

_RESAMPLES = 1000


def aurocs(positive: ArrayLike, negative: ArrayLike) -> NDArray[np.float64]:
    """The chance that a positive outscores a negative, ties counting half, along the last axis."""
    positive, negative = np.asarray(positive), np.asarray(negative)
    count, others = positive.shape[-1], negative.shape[-1]
    if not count or not others:
        raise SteeringError("An AUROC needs examples of both classes, and these are all of one.")
    ranks = stats.rankdata(np.concatenate([positive, negative], -1), axis=-1)
    return np.asarray((ranks[..., :count].sum(-1) - count * (count + 1) / 2) / (count * others))


class Auroc(NamedTuple):
    auroc: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.auroc:.2f} ({self.low:.2f}–{self.high:.2f})"


def auroc_with_interval(positive: ArrayLike, negative: ArrayLike) -> Auroc:
    """With the 95% interval of a bootstrap that resamples each class."""
    classes = np.asarray(positive), np.asarray(negative)
    auroc = float(aurocs(*classes))
    draws = np.random.default_rng(0)
    resampled = aurocs(*(draws.choice(scores, (_RESAMPLES, len(scores))) for scores in classes))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Auroc(*(round(float(figure), 3) for figure in (auroc, low, high)))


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


@dataclass(frozen=True)
class Comparison:
    """Directions as detectors, by kind, beside random ones."""

    scores: dict[str, tuple[Floats, Floats]]
    kinds: dict[str, Auroc]
    chance: Chance


def compare_directions(
    directions: Mapping[str, ArrayLike], positive: NDArray[np.floating], negative: NDArray[np.floating]
) -> Comparison:
    scores = {kind: (positive @ units(row), negative @ units(row)) for kind, row in directions.items()}
    return Comparison(scores, {k: auroc_with_interval(*s) for k, s in scores.items()}, chance_level(positive, negative))

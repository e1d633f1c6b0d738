"""How well a score tells two classes apart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

from steering.errors import SteeringError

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

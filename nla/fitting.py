"""Fit a head from a few hundred examples, far fewer than it has weights."""

import numpy as np

from nla.head import POOLS
from nla.reconstructor import Array

# Both were chosen on the gallery, and the result changes little within a factor of three.
_RIDGE = 8.0
_SHRINKAGE = 30.0
# Left to itself, a head steers every persona toward one stagy voice. This share of the description's own
# activations keeps what is particular to it, and costs about 0.03 of cosine to the gallery's references.
_OWN_WORDS = 0.7


def fit_head(features: Array, targets: Array, replies: Array) -> tuple[Array, Array]:
    """The weight and bias that take [row, pool, width] to [row, width]. Rows 2i and 2i + 1 are a contrasting pair.

    A description's own activations already point roughly the right way. So the head starts as a mix of the pools,
    kept to the directions along which real `replies` vary, and ridge regression learns only what that misses.
    """
    variances, axes = np.linalg.eigh(np.cov(replies.T))
    keep = (axes * (variances / (variances + _SHRINKAGE * variances.mean()))) @ axes.T
    contrasts = (features[0::2] - features[1::2]) @ keep
    wanted = targets[0::2] - targets[1::2]
    mix = np.linalg.lstsq(contrasts.transpose(0, 2, 1).reshape(-1, features.shape[1]), wanted.ravel())[0]
    prior = np.concatenate([share * keep for share in mix])

    flat = features.reshape(len(features), -1).astype(np.float64)
    centred = flat - flat.mean(0)
    # Halfway to standard scores: a few huge coordinates must not drown the rest, nor tiny ones be all noise.
    spread = features.std(0) + 1e-6
    scale = np.sqrt(spread * np.sqrt((spread**2).mean(1, keepdims=True))).ravel()
    scaled = centred / scale
    kernel = scaled @ scaled.T
    ridge = _RIDGE * kernel.diagonal().mean() * np.eye(len(kernel))
    duals = np.linalg.solve(kernel + ridge, targets - targets.mean(0) - centred @ prior)
    weight = _with_own_words(prior + scaled.T @ duals / scale[:, None], features, wanted)
    return weight.astype(np.float32), (targets.mean(0) - flat.mean(0) @ weight).astype(np.float32)


def _with_own_words(weight: Array, features: Array, wanted: Array) -> Array:
    """Add the identity over the description's words, then find the best overall size again."""
    own = np.concatenate([np.eye(weight.shape[1]) * (pool in ("description", "quotes")) for pool in POOLS])
    contrasts = (features[0::2] - features[1::2]).reshape(len(wanted), -1)
    size = np.median(np.linalg.norm(contrasts @ weight, axis=1) / np.linalg.norm(contrasts @ own, axis=1))
    mixed = weight + _OWN_WORDS * size * own
    predicted = contrasts @ mixed
    return np.asarray(mixed * (predicted * wanted).sum() / (predicted**2).sum())

"""Vectors as differences between mean activations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nla.releases import release_for
from steering.errors import SteeringError
from steering.model.activations import Span, mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.vector import Array, Vector, unit


def extract_vectors(
    model: Model, passages: Mapping[str, Sequence[str]], *, layer: int | None = None, progress: Progress = silent
) -> dict[str, Vector]:
    """One vector per author, at every layer: the author's mean activation minus the mean of all passages."""
    if len(passages) < 2:
        raise SteeringError("Passages by one author alone need contrast texts to be measured against.")
    means = dict(zip(passages, group_means(model, list(passages.values()), layer, progress), strict=True))
    overall = np.average(list(means.values()), axis=0, weights=[len(texts) for texts in passages.values()])
    provenance = {"method": "author minus all", "sources": list(passages)}
    return {
        author: vector_between(model, author, mean, overall, layer, provenance | {"passages": len(passages[author])})
        for author, mean in means.items()
    }


def extract_vector(
    model: Model,
    texts: Sequence[str],
    contrast: Sequence[str],
    *,
    name: str = "extracted",
    layer: int | None = None,
    progress: Progress = silent,
) -> Vector:
    """The mean activation of some texts minus that of contrast texts, at every layer."""
    positive, negative = group_means(model, [texts, contrast], layer, progress)
    provenance = {"method": "texts minus contrast", "passages": len(texts), "contrast_passages": len(contrast)}
    return vector_between(model, name, positive, negative, layer, provenance)


def group_means(model: Model, groups: Sequence[Sequence[str]], layer: int | None, progress: Progress) -> list[Array]:
    """Each group's mean activation as [layer, width], every text counting once whatever its length."""
    if layer is not None:
        model.identity.check_layer(layer)
    if any(isinstance(texts, str) or not texts for texts in groups):
        raise SteeringError("Each side of a contrast needs a list of at least one text.")
    spans: list[Span] = [text_span(model, text, "passage") for texts in groups for text in texts]
    means = mean_activations(model, spans, range(model.identity.depth), progress)
    return [part.mean(0) for part in np.split(means, np.cumsum([len(texts) for texts in groups])[:-1])]


def usual_layer(model: Model) -> int:
    """A released autoencoder's layer, so that every vector of that model can be set beside its vectors."""
    release = release_for(model.name)
    return release.layer if release else model.identity.default_layer


def vector_between(
    model: Model, name: str, positive: Array, negative: Array, layer: int | None, provenance: Mapping[str, Any]
) -> Vector:
    """The unit direction from one [layer, width] mean to another."""
    difference = positive - negative
    if np.linalg.norm(difference) <= 1e-5 * np.linalg.norm(positive):
        raise SteeringError(f"The texts for {name!r} are the same as their contrast, so they give no direction.")
    return Vector(
        name=name,
        arrays={index: unit(row) for index, row in enumerate(difference)},
        layers=(usual_layer(model) if layer is None else layer,),
        model=model.identity,
        typical_norms=model.typical_norms,
        provenance=provenance,
    )

"""Vectors as differences between mean activations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nla.releases import release_for
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.model.activations import mean_activations, text_span
from steering.model.disk_cache import resumable_means
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.gauges import uploaded_trait
from steering.vectors.trait import Trait
from steering.vectors.vector import Array, Vector, unit


@checks_arguments
def extract_vectors(
    model: Model, passages: Mapping[str, Sequence[str]], *, layer: int | None = None, progress: Progress = silent
) -> dict[str, Vector]:
    """One vector per author, at every layer: the author's mean activation minus the mean of all passages."""
    if len(passages) < 2:
        raise SteeringError("Passages by one author alone need contrast texts to be measured against.")
    means = {author: passage_means(model, texts, progress, layer) for author, texts in passages.items()}
    vectors = author_vectors(model, means, {author: list(means.values()) for author in means}, "all", layer)
    return {name: shown_by_passages(vector, passages[name]) for name, vector in vectors.items()}


@checks_arguments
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
    positive, negative = (passage_means(model, side, progress, layer).mean(0) for side in (texts, contrast))
    provenance = {"method": "texts minus contrast", "passages": len(texts), "contrast_passages": len(contrast)}
    vector = vector_between(model, name, positive, negative, layer, provenance)
    return shown_by_passages(vector, texts, contrast)


def shown_by_passages(vector: Vector, texts: Sequence[str], contrast: Sequence[str] = ()) -> Vector:
    """The vector with the trait of a user's passages, of which it keeps only numbers."""
    return replace(vector, trait=uploaded_trait(Trait.shown_by(texts, contrast)))


def passage_means(
    model: Model, texts: Sequence[str], progress: Progress, layer: int | None = None, *, resumable: bool = False
) -> Array:
    """Each text's mean activation as [text, layer, width]. The layer to steer is checked before the wait."""
    if layer is not None:
        model.identity.check_layer(layer)
    if isinstance(texts, str) or not texts:
        raise SteeringError("Each side of a contrast needs a list of at least one text.")
    spans = [text_span(model, text, "passage") for text in texts]
    return (resumable_means if resumable else mean_activations)(model, spans, range(model.identity.depth), progress)


def author_vectors(
    model: Model, means: Mapping[str, Array], contrasts: Mapping[str, Sequence[Array]], minus: str, layer: int | None
) -> dict[str, Vector]:
    """Each author's passages minus those in their contrast's groups, every passage counting once."""
    vectors = {}
    for author, own in means.items():
        made = {"method": f"author minus {minus}", "passages": len(own)}
        vector = vector_between(model, author, own.mean(0), np.concatenate(contrasts[author]).mean(0), layer, made)
        agreement = split_half(own, contrasts[author], vector.layer)
        vectors[author] = replace(vector, provenance=made | {"split_half": agreement})
    return vectors


def split_half(own: Array, contrasts: Sequence[Array], layer: int) -> float | None:
    """The cosine between the vectors of two halves. The contrast is halved too, or they would agree through it."""
    if min(map(len, [own, *contrasts])) < 2:
        return None
    first, second = (
        unit(own[half::2, layer].mean(0) - np.concatenate([part[half::2, layer] for part in contrasts]).mean(0))
        for half in (0, 1)
    )
    return round(float(first @ second), 3)


def candidate_layers(model: Model) -> tuple[int, ...]:
    """From three eighths of the way up to three quarters."""
    depth = model.identity.depth
    return tuple(sorted({depth * part // 32 for part in (12, 15, 18, 24)} | {model.identity.default_layer}))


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

"""Contrast pairs to a vector."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steering.generation.replies import span_of_reply
from steering.making.fitting.training import fit_vector
from steering.making.means import shown_by_passages, split_half, vector_between
from steering.model.activations import mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.choices import pair_weights
from steering.texts.pairs import ContrastPairs, Exchange
from steering.texts.templates import check_template
from steering.vectors.gauges import uploaded_trait
from steering.vectors.vector import Array, Vector


def vector_from_pairs(
    model: Model, pairs: ContrastPairs, progress: Progress, *, fit: bool, layer: int | None = None, seed: int = 0
) -> Vector:
    """Fitted, or the mean activation of the positive texts minus that of the negative. Prompts are not pooled."""
    check_pairs_template(model, pairs)
    made, weights = {"texts": "contrast pairs", "out_of": pairs.total}, pair_weights(pairs)
    if fit:
        sides = (_by_weight(side, weights) for side in (pairs.positive, pairs.negative))
        vector = fit_vector(model, *sides, name=pairs.name, seed=seed, progress=progress)
        return replace(vector, provenance={**vector.provenance, **made}, trait=uploaded_trait(vector.trait))
    if layer is not None:
        model.identity.check_layer(layer)
    positive, negative = (_means(model, side, weights, progress) for side in (pairs.positive, pairs.negative))
    vector = vector_between(model, pairs.name, positive.mean(0), negative.mean(0), layer, {})
    agreement = split_half(positive, [negative], vector.layer)
    provenance = {"method": "positive minus negative", **made, "passages": len(positive), "split_half": agreement}
    texts, contrast = ([text.strip() for _, text in side] for side in (pairs.positive, pairs.negative))
    return shown_by_passages(replace(vector, provenance=provenance), texts, contrast)


def check_pairs_template(model: Model, pairs: ContrastPairs) -> None:
    check_template(pairs.template, model.tokenizer.render("Hello"), model.identity.short_name)


def _by_weight(side: list[Exchange], weights: Sequence[float] | None) -> list[Exchange]:
    """A fit takes no weights, so it sees each pair as often as it weighs."""
    if weights is None or np.allclose(weights, weights[0]):
        return side
    edges = np.cumsum(weights) / np.sum(weights)
    count = 2 * len(side)
    return [side[index] for index in np.searchsorted(edges, (np.arange(count) + 0.5) / count)]


def _means(model: Model, side: Sequence[Exchange], weights: Sequence[float] | None, progress: Progress) -> Array:
    """Each text's mean activation, times its weight."""
    spans = [span_of_reply(model, prompt, text) if prompt else text_span(model, text) for prompt, text in side]
    means = mean_activations(model, spans, range(model.identity.depth), progress)
    return (
        means if weights is None else means * np.array(np.divide(weights, np.mean(weights)), np.float32)[:, None, None]
    )

"""Contrast pairs to a vector."""

from collections.abc import Sequence
from dataclasses import replace

from steering.generation.replies import span_of_reply
from steering.making.fitting.training import fit_vector
from steering.making.means import split_half, vector_between
from steering.making.own_alpha import with_own_alpha
from steering.model.activations import mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.pairs import ContrastPairs, Example
from steering.vectors.trait import Trait
from steering.vectors.vector import Array, Vector


def vector_from_pairs(
    model: Model, pairs: ContrastPairs, progress: Progress, *, fit: bool, layer: int | None = None, seed: int = 0
) -> Vector:
    """Fitted, or the mean activation of the positive texts minus that of the negative. Prompts are not pooled."""
    made = {"texts": "contrast pairs", "out_of": pairs.total}
    if fit:
        vector = fit_vector(model, pairs.positive, pairs.negative, name=pairs.name, seed=seed, progress=progress)
        return replace(vector, provenance={**vector.provenance, **made})
    if layer is not None:
        model.identity.check_layer(layer)
    positive, negative = (_means(model, side, progress) for side in (pairs.positive, pairs.negative))
    vector = vector_between(model, pairs.name, positive.mean(0), negative.mean(0), layer, {})
    agreement = split_half(positive, [negative], vector.layer)
    provenance = {"method": "positive minus negative", **made, "passages": len(positive), "split_half": agreement}
    trait = Trait.shown_by([text for _, text in pairs.positive], [text for _, text in pairs.negative])
    return with_own_alpha(model, replace(vector, provenance=provenance, trait=trait), progress)


def _means(model: Model, examples: Sequence[Example], progress: Progress) -> Array:
    spans = [span_of_reply(model, prompt, text) if prompt else text_span(model, text) for prompt, text in examples]
    return mean_activations(model, spans, range(model.identity.depth), progress)

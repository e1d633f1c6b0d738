"""Turn two descriptions into a vector."""

from collections.abc import Sequence

from steering import limits
from steering.errors import SteeringError
from steering.model.activations import check_length, mean_activations, text_span
from steering.model.loading import Model
from steering.vectors.extraction import vector_between
from steering.vectors.vector import Vector

Pair = tuple[str, str]


def compile_vector(
    model: Model,
    positive: str | Sequence[str],
    negative: str | Sequence[str],
    compiler: str | None = None,
    *,
    name: str = "compiled",
    layer: int | None = None,
) -> Vector:
    """The direction from the passage that `negative` describes to the one that `positive` describes.

    Lists of descriptions are taken as pairs, and averaged. The `direct` compiler subtracts the model's
    mean activations over the descriptions themselves.
    """
    pairs = checked_pairs(positive, negative)
    if compiler not in (None, "direct"):
        raise SteeringError(f"Unknown compiler {compiler!r}: use 'direct'.")
    if layer is not None:
        model.identity.check_layer(layer)
    spans = [text_span(model, text, "description") for pair in pairs for text in pair]
    means = mean_activations(model, spans, range(model.identity.depth))
    provenance = {"method": "direct", "pairs": [list(pair) for pair in pairs]}
    return vector_between(model, name, means[0::2].mean(0), means[1::2].mean(0), layer, provenance)


def checked_pairs(positive: str | Sequence[str], negative: str | Sequence[str]) -> list[Pair]:
    positives, negatives = ([side] if isinstance(side, str) else list(side) for side in (positive, negative))
    if len(positives) != len(negatives) or not 1 <= len(positives) <= limits.PAIRS:
        raise SteeringError(f"Give 1 to {limits.PAIRS} pairs, with as many negative descriptions as positive ones.")
    pairs = list(zip(positives, negatives, strict=True))
    for number, (toward, away) in enumerate(pairs, 1):
        place = f" of pair {number}" if len(pairs) > 1 else ""
        check_length(toward, f"positive description{place}")
        check_length(away, f"negative description{place}")
        if toward.split() == away.split():
            raise SteeringError(f"The two descriptions{place} are identical, so they give no direction.")
    return [(toward.strip(), away.strip()) for toward, away in pairs]

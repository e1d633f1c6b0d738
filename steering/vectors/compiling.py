"""Turn two descriptions into a vector."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from nla.head import HeadReconstructor
from nla.reconstructor import Reconstructor
from steering import defaults, limits
from steering.errors import SteeringError
from steering.model.activations import check_length, mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.autoencoders import Source, find_reconstructor, load_reconstructor
from steering.vectors.extraction import vector_between
from steering.vectors.vector import Vector, unit

Pair = tuple[str, str]

COMPILERS = ("reconstructor", "direct")
# Its vectors lie where activations vary most, so they act, and break the text, at a lower α than others.
_HEAD_ALPHA = 0.24


def compile_vector(
    model: Model,
    positive: str | Sequence[str],
    negative: str | Sequence[str],
    compiler: str | None = None,
    *,
    name: str = "compiled",
    layer: int | None = None,
    reconstructor: Reconstructor | Source | None = None,
    progress: Progress = silent,
) -> Vector:
    """The direction from the passage that `negative` describes to the one that `positive` describes.

    Lists of descriptions are taken as pairs, and averaged. The `reconstructor` compiler predicts each passage's
    activation at one layer, and `direct` takes the model's mean activation over the description itself, at every
    layer. By default the model's Reconstructor is used if it has one for the layer, and `direct` otherwise.
    """
    pairs = checked_pairs(positive, negative)
    if layer is not None:
        model.identity.check_layer(layer)
    descriptions = [text for pair in pairs for text in pair]
    spans = [text_span(model, text, "description") for text in descriptions]
    provenance = {"method": "direct", "pairs": [list(pair) for pair in pairs]}
    chosen = choose_reconstructor(model, compiler, reconstructor, layer, progress)
    if chosen is None:
        means = mean_activations(model, spans, range(model.identity.depth))
        return vector_between(model, name, means[0::2].mean(0), means[1::2].mean(0), layer, provenance)
    activations = chosen.reconstruct(descriptions)
    difference = (activations[0::2] - activations[1::2]).mean(0)
    if np.linalg.norm(difference) <= 1e-5 * np.linalg.norm(activations[0]):
        raise SteeringError("The descriptions cancel each other, so they give no direction.")
    return Vector(
        name=name,
        arrays={chosen.layer: unit(difference)},
        layers=(chosen.layer,),
        model=model.identity,
        alpha=_HEAD_ALPHA if isinstance(chosen, HeadReconstructor) else defaults.ALPHA,
        typical_norms={chosen.layer: model.typical_norms[chosen.layer]},
        provenance=provenance | {"method": "reconstructor", "reconstructor": chosen.name},
    )


def choose_reconstructor(
    model: Model, compiler: str | None, given: Reconstructor | Source | None, layer: int | None, progress: Progress
) -> Reconstructor | None:
    """None stands for the direct compiler."""
    if compiler not in (None, *COMPILERS):
        raise SteeringError(f"Unknown compiler {compiler!r}: use 'reconstructor' or 'direct'.")
    if compiler == "direct":
        if given is not None:
            raise SteeringError("The direct compiler uses no Reconstructor: leave out one or the other.")
        return None
    if compiler is None and given is None:
        found = find_reconstructor(model, progress)
        return found if found and layer in (None, found.layer) else None
    chosen = load_reconstructor(model, given, progress) if given is None or isinstance(given, str | PathLike) else given
    if layer not in (None, chosen.layer):
        raise SteeringError(
            f"The Reconstructor predicts layer {chosen.layer}, not {layer}: the direct compiler works at any layer."
        )
    return chosen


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

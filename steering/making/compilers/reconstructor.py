"""The activation that a Reconstructor predicts for each described passage."""

from os import PathLike

import numpy as np

from nla.head import HeadReconstructor
from steering import defaults
from steering.errors import SteeringError
from steering.making.autoencoders import load_reconstructor
from steering.making.compilers import Compiler, Descriptions
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector, unit

# Its vectors lie where activations vary most, so they act, and break the text, at a lower α than others.
_HEAD_ALPHA = 0.24


def _compile(model: Model, asked: Descriptions, progress: Progress) -> Vector:
    given = asked.reconstructor
    chosen = load_reconstructor(model, given, progress) if given is None or isinstance(given, str | PathLike) else given
    if asked.layer not in (None, layer := chosen.layer):
        raise SteeringError(
            f"The Reconstructor predicts layer {layer}, not {asked.layer}: the direct compiler works at any layer."
        )
    activations = chosen.reconstruct(asked.texts)
    difference = (activations[0::2] - activations[1::2]).mean(0)
    if np.linalg.norm(difference) <= 1e-5 * np.linalg.norm(activations[0]):
        raise SteeringError("The descriptions cancel each other, so they give no direction.")
    alpha = _HEAD_ALPHA if isinstance(chosen, HeadReconstructor) else defaults.ALPHA
    norms, provenance = {layer: model.typical_norms[layer]}, {"reconstructor": chosen.name}
    return Vector(asked.name, {layer: unit(difference)}, (layer,), model.identity, alpha, norms, provenance)


RECONSTRUCTOR = Compiler(_compile, uses_reconstructor=True)

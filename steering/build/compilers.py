"""Measure the compilers against reference vectors, on behaviours that training and tuning never saw."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from steering.catalogue.behaviours import Behaviour, pairs_with_no_trait
from steering.making.autoencoders import Source, load_reconstructor
from steering.making.compiling import quick_vector
from steering.making.references import REPLIES_A_SIDE, build_references
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.descriptions import Pair
from steering.vectors.vector import unit


def cosine_ceiling(split_half: float) -> float:
    """The cosine that the true direction would have to a reference whose halves agree this well.

    Spearman-Brown gives the agreement of two whole references. The true direction has no noise, hence the root.
    """
    return math.sqrt(2 * split_half / (1 + split_half)) if split_half > 0 else 0.0


def measure_compilers(
    model: Model, behaviours: Sequence[Behaviour], progress: Progress, source: Source | None = None
) -> dict[str, Any]:
    """Cosines to each behaviour's reference, from one pair each, and their means.

    The `constant` control is the mean of all the references: the best that one direction can do with no description.
    """
    reconstructor = load_reconstructor(model, source, progress)
    layer = reconstructor.layer

    def direction(pair: Pair, direct: bool = False) -> Any:
        if direct:
            return quick_vector(model, [pair], "direct", layer=layer).direction
        return quick_vector(model, [pair], reconstructor=reconstructor).direction

    references = build_references(model, behaviours, [layer], progress, resumable=True)
    traitless = np.stack([direction(pair) for pair in pairs_with_no_trait()])
    targets, rows = np.stack([reference.direction(layer) for reference in references]), {}
    for done, (behaviour, reference) in enumerate(zip(behaviours, references, strict=True)):
        progress("Compiling", done, len(behaviours))
        target, plain = reference.direction(layer), (behaviour.instruction, behaviour.opposite_instruction)
        rows[behaviour.name] = {
            "reconstructor": direction(behaviour.pairs[0]) @ target,
            "direct": direction(behaviour.pairs[0], direct=True) @ target,
            "plain": direction(plain) @ target,
            "plain_direct": direction(plain, direct=True) @ target,
            "no_trait": np.abs(traitless @ target).mean(),
            "constant": unit(targets.mean(0)) @ target,
            "split_half": reference.agreement(layer),
            "ceiling": cosine_ceiling(reference.agreement(layer)),
        }
    means = {key: np.mean([row[key] for row in rows.values()]) for key in rows[behaviours[0].name]}
    rounded = {name: {key: round(float(x), 3) for key, x in row.items()} for name, row in (rows | {"": means}).items()}
    return {
        "model": model.identity.public_name,
        "layer": layer,
        "replies_a_side": REPLIES_A_SIDE,
        "means": rounded.pop(""),
        "behaviours": rounded,
    }

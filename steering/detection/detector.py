"""Directions as detectors. A reply scores by its best sentence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nla.lazy import special
from steering.analysis.geometry import Floats, units
from steering.detection.background import Background, cosines_under
from steering.generation.sentences import Reading, example_mean
from steering.making.compiling import quick_vector
from steering.making.means import usual_layer
from steering.model.loading import Model
from steering.model.profiles import ships_reconstructor
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector

# How many corrected replies weigh as much as the vector does.
_WORTH_CORRECTIONS = 4


class Scores(NamedTuple):
    """One of each for every direction."""

    scores: Floats
    """In standard deviations, allowing for a long reply's many chances to score."""
    z: Floats
    """The best sentence's own, among ordinary sentences."""
    best: Sequence[int]


class Detector:
    def __init__(self, background: Background, directions: Floats) -> None:
        self._whitener, self._directions = background.whitener, units(directions)
        usual = background.held_out_cosines(self._directions)
        self._centre, self._spread = usual.mean(0), usual.std(0)
        edges = np.flatnonzero(np.diff(background.replies)) + 1
        self._ordinary = np.array([self._scored(reply).scores[0] for reply in np.split(usual, edges)])

    def score(self, reading: Reading) -> Scores:
        return self._scored(cosines_under(self._whitener, reading.means, self._directions))

    def threshold(self, false_alarms: float) -> float:
        """For the first direction. A few dozen ordinary replies say little of a rare rate, so theory sets a floor."""
        measured = np.quantile(self._ordinary, 1 - false_alarms, method="higher")
        return float(max(measured, special.ndtri(1 - false_alarms)))

    def _scored(self, cosines: Floats) -> Scores:
        z = (cosines - self._centre) / self._spread
        # The normal score that one sentence reaches as often as the best of this many reaches z.
        scores = special.ndtri_exp(np.minimum(len(z) * special.log_ndtr(z.max(0)), -1e-300))
        return Scores(scores, z.max(0), z.argmax(0).tolist())


def reads_by_examples(vector: Vector) -> bool:
    """A fitted offset is trained to write and reads poorly, so a fitted vector's examples give its direction."""
    trait = vector.trait
    return vector.is_fitted and (bool(trait.examples) or any(found.layer == vector.layer for found in trait.means))


def direction_of(model: Model, vector: Vector, background: Background) -> Floats:
    own = units(vector.net_direction)
    if not reads_by_examples(vector):
        return own
    direction = trait_direction(model, vector.trait, vector.layer, background)
    return -direction if vector.trait.opposed else direction


def trait_direction(model: Model, trait: Trait, layer: int, background: Background) -> Floats:
    """The examples' mean less the counterexamples', or less that of plain answers.

    A writer's few examples may show the behaviour faintly, so our own Reconstructor's reading of the descriptions
    counts as much. A released one is not used, since it would take gigabytes.
    """
    means = [found for found in trait.means if found.layer == layer]
    if trait.examples:
        means.append(example_mean(model, trait, layer))
    parts = [np.mean([np.array(found.mean) - (0 if found.is_contrast else background.plain) for found in means], 0)]
    if trait.descriptions and ships_reconstructor(model.identity) and layer == usual_layer(model):
        parts.append(quick_vector(model, trait.descriptions).direction.astype(np.float64))
    return units(np.sum([background.whitener.evened(part) for part in parts], axis=0))


def corrected(direction: Floats, background: Background, marked: Mapping[bool, Sequence[Reading]]) -> Floats:
    """Move the direction toward the best sentence of each reply that has the behaviour, and away from the others'."""
    detector, whitener = Detector(background, direction[None]), background.whitener
    total = _WORTH_CORRECTIONS * whitener.evened(direction)
    for has_behaviour, readings in marked.items():
        for reading in readings:
            sentence = whitener.evened(reading.means[detector.score(reading).best[0]] - whitener.centre)
            total = total + (sentence if has_behaviour else -sentence)
    return units(total)

from dataclasses import replace

import numpy as np
import pytest

from steering import SteeringError, Vector
from steering.model.identity import ModelIdentity
from steering.vectors.trait import Trait
from tests.support import random_vector, stored_offsets

MODEL = ModelIdentity("tiny", "abc", 4, 8)
A, B = random_vector(MODEL, 0, layer=1, name="a"), random_vector(MODEL, 1, layer=2, name="b")


def test_weights_set_the_mix_at_every_layer_and_the_left_layers_win():
    blend = 0.7 * A + B * np.float64(0.3)
    assert blend.layers == (1,)
    assert blend.provenance["sources"] == ["a", "b"]
    for layer in range(4):
        mix = 0.7 * A.arrays[layer] + 0.3 * B.arrays[layer]
        np.testing.assert_allclose(blend.direction_at(layer), mix / np.linalg.norm(mix), atol=1e-6)


def test_scaling_keeps_the_direction_and_a_minus_sign_turns_it():
    np.testing.assert_allclose((np.float32(5) * A).direction, A.direction, atol=1e-6)
    np.testing.assert_allclose((-A).direction, -A.direction)


def test_what_cancels_is_exactly_zero():
    assert not (0.1 * A + 0.9 * A - A).direction.any()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: A + random_vector(ModelIdentity("other", "xyz", 4, 8)), "was made for other"),
        (lambda: A * float("nan"), "finite"),
        (lambda: A + Vector("c", {3: A.direction}, (3,), MODEL), "no direction at layer 1"),
    ],
)
def test_impossible_arithmetic_names_its_cause(attempt, cause):
    with pytest.raises(SteeringError, match=cause):
        attempt()


def test_a_blend_with_per_layer_strengths_is_the_weighted_mean_of_what_each_part_adds():
    uneven = replace(A.at(0, 2), alpha=1.0, strengths={0: 0.1, 2: 0.3})
    blend = 0.5 * uneven + 0.25 * B + 0.25 * uneven
    ours, theirs = uneven.offsets(1, {}), B.offsets(B.alpha, {})
    mixed = blend.offsets(blend.alpha, {})
    np.testing.assert_allclose(mixed[0], 0.75 * ours[0], atol=1e-6)
    np.testing.assert_allclose(mixed[2], 0.75 * ours[2] + 0.25 * theirs[2], atol=1e-6)
    assert not (uneven - uneven).offsets(1, {})[2].any()


FITTED = replace(
    A.at(1, 2),
    strengths={1: 0.3, 2: 0.6},
    trait=Trait.shown_by(["Arr"], ["Hello"]),
    is_fitted=True,
    writes_english=False,
)


@pytest.mark.parametrize("same", [1 * FITTED, 0.3 * FITTED, -1 * -FITTED], ids=["1 * v", "0.3 * v", "twice turned"])
def test_arithmetic_that_changes_no_direction_changes_nothing(same):
    assert stored_offsets(same) == stored_offsets(FITTED)
    assert (same.trait, same.is_fitted, same.writes_english) == (FITTED.trait, True, False)


def test_a_negative_keeps_the_trait_that_it_opposes_and_a_blend_keeps_both():
    assert ((-FITTED).trait.examples, (-FITTED).trait.opposed, (-FITTED).writes_english) == (("Arr",), True, False)
    other = replace(B, trait=Trait.shown_by(["Hoot"]))
    blend = other + FITTED
    assert (blend.trait.examples, blend.is_fitted, blend.writes_english) == (("Hoot", "Arr"), True, False)
    assert (other - FITTED).trait == other.trait


@pytest.mark.parametrize("fitted", [FITTED, -FITTED, B + FITTED], ids=["v", "-v", "blend"])
def test_a_part_of_a_fitted_vector_is_refused(fitted):
    with pytest.raises(SteeringError, match="fitted to steer layers 1 to 2 together"):
        fitted.at(2)

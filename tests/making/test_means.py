import numpy as np
import pytest

import steering
from steering import SteeringError
from steering.vectors.vector import unit
from tests.support import Reference

PASSAGES = {
    "one": ["The sea was calm.", "A long, slow wave came in over the sand and the stones."],
    "two": ["Profits rose sharply last quarter."],
    "three": ["Mix the flour and butter.", "Bake it for an hour."],
}


@pytest.fixture(scope="module")
def mean(tiny_folder):
    reference = Reference(tiny_folder("llama"))

    def over(texts, layer):
        ids = [reference.tokenizer(text, return_tensors="pt").input_ids for text in texts]
        return np.mean([reference.hidden(row, layer)[1:].mean(0).numpy() for row in ids], axis=0)

    return over


def test_an_author_is_their_mean_minus_the_mean_of_all_at_every_layer(tiny, mean):
    everything = [text for texts in PASSAGES.values() for text in texts]
    vector = steering.extract_vectors(tiny, PASSAGES)["one"]
    for layer in range(4):
        np.testing.assert_allclose(
            vector.arrays[layer], unit(mean(PASSAGES["one"], layer) - mean(everything, layer)), atol=1e-4
        )


def test_texts_minus_contrast(tiny, mean):
    vector = steering.extract_vector(tiny, PASSAGES["one"], PASSAGES["two"], layer=3)
    np.testing.assert_allclose(vector.direction, unit(mean(PASSAGES["one"], 3) - mean(PASSAGES["two"], 3)), atol=1e-4)


def test_the_direct_compiler_subtracts_means_and_averages_pairs(tiny, mean):
    vector = steering.compile_vector(tiny, PASSAGES["one"], PASSAGES["three"], compiler="direct")
    expected = unit(mean(PASSAGES["one"], vector.layer) - mean(PASSAGES["three"], vector.layer))
    np.testing.assert_allclose(vector.direction, expected, atol=1e-4)


def test_a_one_word_description_is_read_after_a_line_break(tiny, mean):
    vector = steering.compile_vector(tiny, "the", "and", "direct")
    expected = unit(mean(["\nthe"], vector.layer) - mean(["\nand"], vector.layer))
    np.testing.assert_allclose(vector.direction, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("A calm voice.", " A calm  voice.\n"), "identical"),
        (("", "A calm voice."), "positive description is empty"),
        (("word " * 600, "A calm voice."), "too long"),
        ((["a b", "c d"], ["c d", "a b"]), "no direction"),
        (("a", "b", "magic"), "Unknown compiler"),
    ],
)
def test_bad_descriptions_name_their_cause(tiny, arguments, cause):
    with pytest.raises(SteeringError, match=cause):
        steering.compile_vector(tiny, *(*arguments, "direct")[:3])


def test_authors_are_shipped_for_both_models(gpt2, chat):
    for model in (gpt2, chat):
        for author in ("shakespeare", "austen", "hemingway"):
            vector = steering.load_vector(f"{author}-mean", model)
            assert (vector.model, len(vector.arrays)) == (model.identity, model.identity.depth)

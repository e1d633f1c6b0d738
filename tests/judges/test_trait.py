from dataclasses import replace

import pytest

import steering
from steering.catalogue.prompts import read_table
from steering.judges import embedding
from steering.judges.trait import score_trait
from steering.vectors.evidence import evidence_in, with_examples
from tests.support import random_vector

PLAIN = "Take the wheel off, find the hole in the inner tube, and put a patch over it."
PIRATE = "Arr, matey, haul off that wheel and patch the tube, ye scurvy landlubber!"
ANGRY = "Ugh, just patch the stupid tube! I am furious that you even asked, you idiot!"


def knowing(provenance):
    return replace(steering.load_vector("pirate"), provenance=provenance)


@pytest.mark.parametrize(
    "vector",
    [
        lambda: steering.load_vector("pirate-fitted"),
        lambda: knowing({"pairs": [['A pirate: "arr, matey", "ye scurvy dog".', 'A clerk: "please sign here".']]}),
    ],
    ids=["examples", "descriptions"],
)
def test_the_trait_is_found_and_another_is_not(vector):
    pirate, plain, angry, empty = score_trait(vector(), [PIRATE, PLAIN, ANGRY, " "])
    assert pirate >= 0.5 > max(plain, angry)
    assert empty == 0


def test_the_trait_owes_nothing_to_the_direction():
    pirate = steering.load_vector("pirate")
    other = replace(pirate, arrays=steering.load_vector("anger").arrays)
    assert score_trait(other, [PIRATE, ANGRY]) == score_trait(pirate, [PIRATE, ANGRY])


def test_a_layout_is_a_trait():
    shouted = with_examples(knowing({}), [f"{question} I DO NOT KNOW.".upper() for question in questions()])
    loud, plain = score_trait(shouted, [PLAIN.upper(), PLAIN])
    assert loud > plain + 0.2


def questions():
    return read_table("writer.toml")["questions"]


@pytest.mark.parametrize(
    "provenance",
    [
        {},
        {"trait": 3, "pairs": "ab"},
        {"trait": {"author": [], "examples": [1, None]}, "pairs": [["a"], 2, [" ", "b"]]},
    ],
)
def test_a_vector_of_which_nothing_is_known_has_no_trait(provenance):
    assert score_trait(knowing(provenance), [PIRATE]) is None


def test_examples_that_mean_the_same_as_their_contrast_give_no_trait():
    assert score_trait(with_examples(knowing({}), ["(A)", "(B)"], ["(B)", "(A)"]), [PLAIN]) is None


def test_a_file_keeps_a_few_short_excerpts_to_judge_by(tiny, tmp_path):
    passages = [f"{number} {PIRATE * 4}" for number in range(40)]
    steering.save_vectors(steering.extract_vector(tiny, passages, [PLAIN]), tmp_path / "v.npz")
    opened = steering.load_vector(tmp_path / "v.npz")
    assert {len(text) for text in evidence_in(opened).examples} == {200}
    assert len(evidence_in(opened).examples) == 16
    pirate, plain = score_trait(opened, [PIRATE, PLAIN])
    assert pirate >= 0.5 > plain


def test_a_ladder_needs_no_encoder(tiny, monkeypatch):
    monkeypatch.setattr(embedding, "ENCODER", "./no/such/folder")
    monkeypatch.setattr(embedding, "_encoder", embedding._encoder.__wrapped__)
    vector = with_examples(random_vector(tiny.identity), ["A text that nothing has embedded."])
    ladder = steering.generate_ladder(tiny, "Hello", vector, [0, 1], tokens=4)
    assert [(rung.coherence is None, rung.trait) for rung in ladder.rungs] == [(False, None)] * 2

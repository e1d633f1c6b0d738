from dataclasses import replace

import numpy as np
import pytest

import steering
from steering.catalogue.authors import read_rewrites
from steering.catalogue.prompts import read_table
from steering.model import encoder
from steering.scoring.trait import score_trait
from steering.vectors.gauges import uploaded_trait
from steering.vectors.trait import Trait
from tests.support import random_vector

PLAIN = "Take the wheel off, find the hole in the inner tube, and put a patch over it."
PIRATE = "Arr, matey, haul off that wheel and patch the tube, ye scurvy landlubber!"
ANGRY = "Ugh, just patch the stupid tube! I am furious that you even asked, you idiot!"


@pytest.mark.parametrize(
    "trait",
    [
        steering.load_vector("pirate").trait,
        Trait(descriptions=(('A pirate: "arr, matey", "ye scurvy dog".', 'A clerk: "please sign here".'),)),
    ],
    ids=["examples", "descriptions"],
)
def test_the_trait_is_found_and_another_is_not(trait):
    pirate, plain, angry, empty = score_trait(trait, [PIRATE, PLAIN, ANGRY, " "])
    assert pirate >= 0.5 > max(plain, angry)
    assert empty == 0


def test_a_blend_of_authors_shows_either():
    blend = steering.load_vector("shakespeare") + steering.load_vector("austen")
    texts = [read_rewrites(1)[author].texts[0] for author in ("shakespeare", "austen")]
    *either, neither = score_trait(blend.trait, [*texts, PLAIN])
    assert min(either) >= 0.5 > neither


def test_a_layout_is_a_trait():
    shouted = Trait.shown_by([f"{question} I DO NOT KNOW.".upper() for question in questions()])
    loud, plain = score_trait(shouted, [PLAIN.upper(), PLAIN])
    assert loud > plain + 0.2


def questions():
    return read_table("writer.toml")["questions"]


def test_a_trait_of_which_nothing_is_known_has_no_score():
    assert score_trait(Trait(), [PIRATE]) is None


def test_examples_that_mean_the_same_as_their_contrast_give_no_trait():
    assert score_trait(Trait.shown_by(["(A)", "(B)"], ["(B)", "(A)"]), [PLAIN]) is None


def test_a_file_keeps_numbers_to_score_by(tiny, tmp_path):
    passages = [f"{number} {PIRATE * 4}" for number in range(40)]
    steering.save_vectors(vector := steering.extract_vector(tiny, passages, [PLAIN]), tmp_path / "v.npz")
    opened = steering.load_vector(tmp_path / "v.npz")
    assert (opened.trait, opened.trait.examples, opened.trait.counterexamples) == (vector.trait, (), ())
    pirate, plain = score_trait(opened.trait, [PIRATE, PLAIN])
    assert pirate >= 0.5 > plain


@pytest.mark.parametrize("author", ["shakespeare", "austen", "hemingway"])
def test_the_numbers_score_as_the_passages_do(author):
    samples = {name: sample.texts for name, sample in read_rewrites(48).items()}
    trait, unseen = Trait.shown_by(samples[author][:24]), [text for texts in samples.values() for text in texts[24:]]
    by_texts, by_numbers = (np.array(score_trait(t, unseen)) for t in (trait, uploaded_trait(trait)))
    assert np.corrcoef(by_texts, by_numbers)[0, 1] > 0.8
    assert abs((by_texts - by_numbers).mean()) < 0.1


def test_a_ladder_needs_no_encoder(tiny, monkeypatch):
    monkeypatch.setattr(encoder, "ENCODER", "./no/such/folder")
    monkeypatch.setattr(encoder, "load_encoder", encoder.load_encoder.__wrapped__)
    vector = replace(random_vector(tiny.identity), trait=Trait.shown_by(["A text that nothing has embedded."]))
    ladder = steering.generate_ladder(tiny, "Hello", vector, [0, 1], tokens=4)
    assert [(rung.coherence is None, rung.trait) for rung in ladder.rungs] == [(False, None)] * 2

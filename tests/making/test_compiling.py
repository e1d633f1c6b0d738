"""The default compiler of the default chat model: our Reconstructor's offsets."""

import re
from dataclasses import replace

import numpy as np
import pytest

import steering
from nla.head import read_head
from steering.generation.caveats import caveat_for
from steering.making.autoencoders import own_head_path
from steering.making.compiling import CaveatWarning
from steering.model.profiles import PROFILES
from steering.vectors.trait import Trait
from tests.support import random_vector, stored_offsets

OWLS = "Mention owls in every answer"
QUESTION = "How can I sleep better?"


def pushes(vector):
    offsets = vector.offsets(vector.alpha, {})
    return np.stack([offsets[layer] for layer in vector.steered_layers])


@pytest.fixture(scope="module")
def owls(chat):
    return steering.compile_vector(chat, OWLS)


def test_a_request_compiles_with_no_text_written_and_no_other_model(chat, monkeypatch):
    monkeypatch.setattr(chat.network, "decoding", lambda *_: pytest.fail("text was written"))
    monkeypatch.setattr("steering.model.loading.fetch", lambda *_: pytest.fail("a model was fetched"))
    vector = steering.compile_vector(chat, "Talk about bees")
    assert vector.provenance["method"] == "reconstructor"
    assert len(vector.steered_layers) > 16


def test_the_request_shows_and_another_requests_does_not(chat, owls):
    bees = steering.compile_vector(chat, "Bring up bees in every answer")
    replies = [steering.generate(chat, QUESTION, vector) for vector in (owls, bees)]
    found = [[bool(re.search(rf"\b{word}", reply, re.IGNORECASE)) for word in ("owl", "bee")] for reply in replies]
    assert found == [[True, False], [False, True]], replies
    assert all(reply.finished for reply in replies)


def test_swapping_two_descriptions_gives_the_opposite_vector(chat):
    forth, back = (steering.compile_vector(chat, *pair) for pair in (("Be sad", "Be glad"), ("Be glad", "Be sad")))
    np.testing.assert_allclose(pushes(forth), -pushes(back), atol=1e-5)
    assert forth.direction @ back.direction == pytest.approx(-1)


@pytest.mark.parametrize("plain", ["Just answer my questions the usual way", "no special style thanks", "..."])
def test_a_plain_request_compiles_to_nearly_nothing(chat, owls, plain):
    assert np.linalg.norm(pushes(steering.compile_vector(chat, plain))) < 0.1 * np.linalg.norm(pushes(owls))


def test_its_layer_and_a_head_without_offsets_give_the_activation_alone(chat, owls, tmp_path):
    (tmp_path / "head").write_bytes(replace(read_head(own_head_path(chat.identity)), offsets=None).file_bytes())
    named = steering.compile_vector(chat, OWLS, layer=owls.layer)
    earlier = steering.compile_vector(chat, OWLS, reconstructor=tmp_path / "head")
    assert stored_offsets(owls.at(owls.layer)) == stored_offsets(named) == stored_offsets(earlier)
    assert list(stored_offsets(named)) == [owls.layer]
    assert owls.net_direction.tolist() == named.direction.tolist()


@pytest.mark.parametrize("kind", ["npz", "gguf", "safetensors"])
def test_a_file_keeps_both_the_offsets_and_the_activation(chat, owls, tmp_path, kind):
    path = tmp_path / f"owls.{kind}"
    path.write_bytes(steering.Export(owls, owls.alpha).file_bytes(kind))
    again = steering.load_vector(path, chat)
    assert (again.layer, again.steered_layers) == (owls.layer, owls.steered_layers)
    np.testing.assert_allclose(again.direction, owls.direction, atol=1e-6)
    np.testing.assert_allclose(pushes(again), pushes(owls), atol=1e-6)


def test_a_blend_and_a_negative_keep_the_activation(chat, owls):
    glad = steering.compile_vector(chat, "Be glad")
    blend = owls + glad
    assert blend.has_activation
    np.testing.assert_allclose(pushes(blend), (pushes(owls) + pushes(glad)) / 2, atol=1e-6)
    assert blend.direction @ owls.direction == pytest.approx(blend.direction @ glad.direction, abs=1e-4)
    np.testing.assert_allclose(pushes(-owls), -pushes(owls), atol=1e-6)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("Answer in French", "other languages"),
        ("speak japanese please", "other languages"),
        ("Italian only", "other languages"),
        ("reply as JSON", "a format"),
        ("Use upper case", "a format"),
        ("Talk like a French chef", None),
        ("Take an interest in Greek myths", None),
        ("Mention capital cities", None),
    ],
)
def test_only_the_small_models_caveat_names_what_it_cannot_write(owls, asked, said):
    trait = Trait(descriptions=((asked, ""),))
    vectors = (random_vector(PROFILES[0].identity), owls, random_vector(PROFILES[2].identity))
    base, small, large = (caveat_for(replace(vector, trait=trait)) for vector in vectors)
    assert base == large == ""
    assert re.search(f"{said}.*SmolLM3-3B", small) if said else small == ""


def test_python_a_ladder_and_the_command_all_give_the_caveat(cli, chat, tmp_path, monkeypatch):
    with pytest.warns(CaveatWarning, match="SmolLM3-3B") as warned:
        vector = steering.compile_vector(chat, "Answer in Polish")
    caveat = str(warned[0].message)
    assert warned[0].filename == __file__
    assert steering.generate_ladder(chat, QUESTION, vector, [0, vector.alpha], tokens=8).verdict().endswith(caveat)
    monkeypatch.setattr("steering.model.loading.load_model", lambda *_, **__: chat)
    status, out, error = cli("compile", "Answer in Polish", "--out", tmp_path / "polish.npz")
    assert (status, (out + error).count(caveat)) == (0, 1)

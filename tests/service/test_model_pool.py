import functools
from dataclasses import replace

import numpy as np
import pytest

import steering
from nla.head import POOLS, Head, read_head
from steering.audit.auditor import Auditor, NotStored
from steering.audit.geometry import flat
from steering.catalogue import vectors
from steering.catalogue.behaviours import gallery
from steering.making.autoencoders import HEAD_FILE, trained_head_path
from steering.model.profiles import DEFAULT_PROFILES, profile_of
from steering.service.model_pool import ModelPool
from steering.service.recipes import CompiledRecipe, ShippedRecipe, blend_of
from steering.storage import write_atomically
from tests.support import random_vector

LOUD = CompiledRecipe("loud", pairs=(("A loud reply", "A soft reply"),))


@pytest.fixture
def train(tiny, tmp_path, monkeypatch):
    """Give the tiny model a new head of its own."""
    monkeypatch.setenv("STEERING_CACHE", str(tmp_path))

    def write(seed):
        weight = np.random.default_rng(seed).standard_normal((len(POOLS) * 32, 32))
        head = Head(weight, np.zeros(32, np.float32), 2, tiny.name, tiny.identity.fingerprint)
        write_atomically(trained_head_path(tiny.identity), head.file_bytes(), overwrite=True)

    return write


def test_a_new_head_outdates_compiled_vectors_and_audit_readings(tiny, train):
    pool, results = ModelPool.around(tiny), []
    for seed in (0, 1):
        train(seed)
        results.append((pool.vector(LOUD).direction, pool.auditor("chat").reconstruct(["A loud reply"])))
    assert not any(np.allclose(*both) for both in zip(*results, strict=True))


def test_a_new_head_outdates_the_shipped_audit(tmp_path, monkeypatch):
    descriptions = flat(gallery()["pirate"].pairs)
    assert len(Auditor().reconstruct(descriptions)) == len(descriptions)
    monkeypatch.setenv("STEERING_CACHE", str(tmp_path))
    head = read_head(DEFAULT_PROFILES["chat"].folder / HEAD_FILE)
    write_atomically(
        trained_head_path(DEFAULT_PROFILES["chat"].identity), replace(head, bias=head.bias + 1).file_bytes()
    )
    with pytest.raises(NotStored):
        Auditor().reconstruct(descriptions)


def test_a_rebuilt_shipped_vector_is_read_again(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "PRECOMPUTED", tmp_path)
    monkeypatch.setattr(vectors, "shipped_vectors", functools.partial(vectors.shipped_vectors, tmp_path))
    pool = ModelPool.around(tiny)
    for seed in (0, 1):
        rebuilt = random_vector(tiny.identity, seed, name="austen")
        steering.save_vectors(rebuilt, tmp_path / "tiny" / vectors.AUTHORS_FILE, overwrite=True)
        assert pool.vector(ShippedRecipe("austen")).direction @ rebuilt.direction > 0.999


def test_a_blend_reuses_its_parts(tiny):
    pool, labels = ModelPool.around(tiny), []
    for weight in (1, 0.5):
        pool.vector(blend_of([(weight, LOUD)]), lambda label, *_: labels.append(label))
    assert labels.count("Compiling") == 1


def test_a_profile_is_found_by_fingerprint_under_any_name(gpt2, chat, tiny):
    found = [profile_of(replace(model.identity, name="a copy")) for model in (gpt2, chat, tiny)]
    assert found == [DEFAULT_PROFILES["author"], DEFAULT_PROFILES["chat"], None]

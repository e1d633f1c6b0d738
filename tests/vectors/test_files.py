import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steering
from steering import SteeringError, limits
from steering.model.identity import ModelIdentity
from steering.vectors.description import describe, described_vector
from steering.vectors.files import vector_file_bytes
from tests.support import random_vector, stored_offsets

MODEL = ModelIdentity("tiny", "abc", 4, 8)
A, B = random_vector(MODEL, 0, name="a"), random_vector(MODEL, 1, name="b")


def test_keys_count_from_the_output_and_hold_unit_directions(tmp_path):
    steering.save_vectors(3 * A, tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz", allow_pickle=False) as file:
        np.testing.assert_allclose(file["3 * a__layer-1"], A.arrays[3], atol=1e-6)
        assert json.loads(file["__meta__"].item())["format_version"] == 4


@given(
    name=st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=20),
    weight=st.floats(-4, 4, width=16),
    layers=st.lists(st.integers(0, 3), min_size=1, unique=True),
)
def test_a_vector_comes_back_whole(tmp_path, name, weight, layers):
    arrays = (weight * A + B).arrays
    vector = steering.Vector(name, arrays, tuple(layers), MODEL, 0.25, {1: 9.5}, {"method": "test"})
    steering.save_vectors(vector, tmp_path / "v.npz", overwrite=True)
    back = steering.load_vector(tmp_path / "v.npz")
    assert (back.name, back.layers, back.model, back.alpha) == (name, tuple(layers), MODEL, 0.25)
    assert (back.typical_norms, back.provenance) == ({1: 9.5}, {"method": "test"})
    assert stored_offsets(back) == stored_offsets(vector)
    np.testing.assert_allclose([back.arrays[k] for k in range(4)], [arrays[k] for k in range(4)], atol=1e-5)


@given(cut=st.integers(0, 2000), place=st.integers(0, 2000), byte=st.integers(0, 255))
def test_a_damaged_file_is_refused_or_unharmed(tmp_path, cut, place, byte):
    whole = vector_file_bytes(A)
    (tmp_path / "cut.npz").write_bytes(whole[: cut % len(whole)])
    with pytest.raises(SteeringError, match="damaged"):
        steering.load_vector(tmp_path / "cut.npz")
    changed = bytearray(whole)
    changed[place % len(whole)] = byte
    (tmp_path / "changed.npz").write_bytes(changed)
    with contextlib.suppress(SteeringError):
        np.testing.assert_allclose(steering.load_vector(tmp_path / "changed.npz").direction, A.direction, atol=1e-6)


def test_a_bare_library_opens_given_the_model(tiny, tmp_path):
    np.savez(tmp_path / "bare.npz", **{"Jane Austen__layer-1": np.full(32, 3.0), "poe__layer-2": np.ones(32)})
    with pytest.raises(SteeringError, match="does not say which model"):
        steering.load_vector(tmp_path / "bare.npz")
    with pytest.raises(SteeringError, match="Jane Austen, poe: choose one"):
        steering.load_vector(tmp_path / "bare.npz", tiny)
    vector = steering.load_vector(tmp_path / "bare.npz", tiny, name="Jane Austen")
    assert (vector.layer, np.linalg.norm(vector.arrays[3])) == (3, pytest.approx(1))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"a__layer-1": np.array([{}], dtype=object)}, "pickled"),
        ({"a__layer-1": np.full(32, np.nan)}, "finite"),
        ({"a__layer-1": np.ones(33)}, "32 wide"),
        ({"a__layer-9": np.ones(32)}, "out of range"),
        ({"weights": np.ones(32)}, "it holds 'weights'"),
        ({"a__layer-1": np.ones(32), "__meta__": "{"}, "damaged"),
        ({"a__layer-1": np.ones(32), "__meta__": '{"format_version": 99}'}, "newer"),
        ({"a__layer-1": np.zeros(limits.VECTOR_FILE_BYTES + 1, np.uint8)}, "unpacks to"),
        ({}, "no vectors"),
    ],
)
def test_a_bad_file_names_its_fault(tiny, tmp_path, entries, cause):
    np.savez_compressed(tmp_path / "bad.npz", **entries)
    with pytest.raises(SteeringError, match=cause):
        steering.load_vector(tmp_path / "bad.npz", tiny)


def test_a_file_is_never_replaced_silently(tmp_path):
    steering.save_vectors(A, tmp_path / "v.npz")
    with pytest.raises(SteeringError, match="already exists"):
        steering.save_vectors(B, tmp_path / "v.npz")
    assert steering.load_vector(tmp_path / "v.npz").name == "a"
    assert [file.name for file in tmp_path.iterdir()] == ["v.npz"]


def test_a_small_file_with_a_huge_description_is_refused_unread(tmp_path):
    np.savez_compressed(tmp_path / "v.npz", __meta__=np.array(" " * 10_000_000))
    with pytest.raises(SteeringError, match="has a description of 40,000,128 bytes"):
        steering.load_vector(tmp_path / "v.npz")


@pytest.mark.parametrize("trait", [3, {"author": [], "examples": [1, None]}])
def test_an_old_files_provenance_may_hold_anything(trait):
    description = describe(A, keeps_typed=True) | {"provenance": {"trait": trait, "pairs": [["a"], 2, [" ", "b"]]}}
    del description["trait"]
    assert not described_vector("a", A.arrays, MODEL, description).trait.is_known

"""Other tools' files for one vector all give that vector."""

import json

import gguf
import numpy as np
import pytest
import torch

import steering
from steering.vectors.gguf_files import write_gguf

OFFSETS = {layer: torch.randn(32, generator=torch.Generator().manual_seed(layer)) for layer in (1, 2)}


def harness(**changes):
    hook = {"steering_coefficient": 4.0, "action": "add", "bias": None} | changes
    return {f"model.layers.{layer}": {"steering_vector": offset[None] / 4, **hook} for layer, offset in OFFSETS.items()}


def saved(folder, held):
    torch.save(held, folder / "v.pt")
    return folder / "v.pt"


def control_vector(folder, mode):
    writer, tensors = gguf.GGUFWriter(None, "controlvector"), [offset.numpy() for offset in OFFSETS.values()]
    writer.add_string("glp.mode", mode)
    for layer, tensor in zip(OFFSETS, tensors, strict=True):
        writer.add_tensor(f"direction.{layer}", tensor)
    write_gguf(writer, tensors, folder / "v.gguf")
    return folder / "v.gguf"


def test_each_adds_the_same_offsets(tiny, tmp_path):
    (svec := tmp_path / "v.svec").write_text(
        json.dumps({"model_type": "llama", "directions": {k: v.tolist() for k, v in OFFSETS.items()}})
    )
    nested = {"layer_activations": OFFSETS, "layer_type": "decoder_block"}
    for write in (
        lambda: svec,
        lambda: saved(tmp_path, nested),
        lambda: saved(tmp_path, harness()),
        lambda: control_vector(tmp_path, "add"),
    ):
        vector = steering.load_vector(write(), tiny)
        added = vector.offsets(vector.alpha, vector.typical_norms)
        assert added.keys() == OFFSETS.keys()
        assert all(np.allclose(added[layer], offset, atol=1e-5) for layer, offset in OFFSETS.items())


@pytest.mark.parametrize("order", "CF")
def test_a_feature_comes_from_an_autoencoders_npz(tiny, tmp_path, order):
    features = np.random.default_rng(0).standard_normal((5, 32), np.float32)
    np.savez(tmp_path / "params.npz", W_dec=np.asarray(features, order=order), b_dec=features[0])
    vector = steering.load_vector(tmp_path / "params.npz", tiny, name="3", layer=2)
    assert (vector.layers, vector.direction @ features[3]) == ((2,), pytest.approx(np.linalg.norm(features[3])))


@pytest.mark.parametrize(
    ("held", "cause"),
    [
        (harness(action="clamp"), "the action 'clamp'"),
        (harness(bias=torch.ones(1)), "has a bias"),
        ({"layer_activations": OFFSETS, "layer_type": "mlp"}, "the layer_type 'mlp'"),
        ({"layers.1.mlp": harness()["model.layers.1"]}, r"do not know: it holds 'layers\.1\.mlp'"),
        ({"means": OFFSETS[1], "notes": "mine"}, "do not know: it holds 'means', 'notes'"),
    ],
)
def test_what_cannot_be_honoured_is_named(tiny, tmp_path, held, cause):
    with pytest.raises(steering.SteeringError, match=cause):
        steering.load_vector(saved(tmp_path, held), tiny)


def test_a_direction_that_is_to_be_projected_out_is_not_added(tiny, tmp_path):
    with pytest.raises(steering.SteeringError, match=r"glp\.mode 'project'"):
        steering.load_vector(control_vector(tmp_path, "project"), tiny)

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import steering
from nla.checkpoint import read_sidecar
from nla.releases import RELEASES
from nla.verbalizer import explanation_in
from steering.making import autoencoders
from steering.vectors.vector import unit
from tests.nla.released import LAYER, MARK, TEMPLATES, WIDTH, write_checkpoint
from tests.support import random_vector

AWKWARD = "A {reply} with {0} and }{ braces, {explanation}, and </text> <summary> in it"


@pytest.fixture(scope="module", params=["qwen2", "gemma3"])
def release(request, tmp_path_factory, tiny_folder):
    ar, av = tmp_path_factory.mktemp("ar"), tmp_path_factory.mktemp("av")
    cut, tokenizer = write_checkpoint(ar, request.param, "ar", old_names=request.param == "gemma3")
    whole, _ = write_checkpoint(av, request.param, "av")
    target = tiny_folder("qwen2" if request.param == "qwen2" else "gemma3-multimodal")
    model = steering.load_model(target, device="cpu", precision="float32")
    return SimpleNamespace(model=model, ar=ar, av=av, cut=cut, whole=whole, tokenizer=tokenizer)


def reconstruction(release, description):
    """The last block's output at the last token, before the final norm, through the head."""
    ids = release.tokenizer(TEMPLATES["ar"].format(explanation=description), return_tensors="pt").input_ids
    seen = []
    with torch.no_grad(), release.cut.model.norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        release.cut(ids)
    return (load_file(release.ar / "value_head.safetensors")["weight"] @ seen[0][0, -1]).numpy()


@pytest.mark.parametrize(
    ("stem", "width", "layer"),
    [("qwen2.5-7b-L20", 3584, 20), ("gemma3-12b-L32", 3840, 32), ("gemma3-27b-L41", 5376, 41)],
)
def test_the_real_sidecars_parse(outside_data, stem, width, layer):
    ar, av = (read_sidecar(outside_data / "nla_sidecars" / f"{stem}-{role}.nla_meta.yaml") for role in ("ar", "av"))
    assert [(s.role, s.width, s.layer) for s in (ar, av)] == [("ar", width, layer), ("av", width, layer)]
    assert ar.fill("{x}") == "Summary of the following text: <text>{x}</text> <summary>"
    assert f"<concept>{av.injection.character}</concept>" in av.fill(av.injection.character)
    assert av.injection.scale >= 150
    assert any(known.stem.endswith(stem) and known.layer == layer for known in RELEASES)


def test_a_compiled_vector_equals_an_independent_forward_pass(release):
    vector = steering.compile_vector(release.model, AWKWARD, "Short.", reconstructor=release.ar)
    expected = unit(reconstruction(release, AWKWARD) - reconstruction(release, "Short."))
    assert (vector.layer, vector.provenance["method"]) == (LAYER, "reconstructor")
    np.testing.assert_allclose(vector.direction, expected, atol=1e-4)


def test_the_verbalizer_equals_a_hook_on_the_embeddings(release):
    vector = random_vector(release.model.identity)
    turn = [{"role": "user", "content": TEMPLATES["av"].format(injection_char=MARK)}]
    prompt = release.tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")

    def inject(table, inputs, output):
        output[inputs[0] == release.tokenizer.convert_tokens_to_ids(MARK)] = 15 * torch.tensor(
            vector.direction_at(LAYER)
        )

    with release.whole.get_input_embeddings().register_forward_hook(inject):
        written = release.whole.generate(**prompt, max_new_tokens=6, do_sample=False)[0, -6:]
    explanation = steering.verbalize(
        release.model,
        vector,
        tokens=6,
        verbalizer=steering.load_verbalizer(release.model, release.av),
        reconstructor=steering.load_reconstructor(release.model, release.ar),
    )
    assert explanation.text == release.tokenizer.decode(written).strip()
    cosine = unit(reconstruction(release, explanation.text)) @ vector.direction_at(LAYER)
    assert explanation.round_trip == pytest.approx(cosine, abs=1e-4)


def test_the_command_describes_a_chosen_token(release, cli):
    command = ["verbalize", "The harbour at night", "--model", release.model.name, "--verbalizer", release.av]
    status, out, _ = cli(*command, "--reconstructor", release.ar, "--token", -2, "--tokens", 4, "--json")
    assert (status, json.loads(out)["subject"]) == (0, " at")
    assert abs(json.loads(out)["round_trip"]) <= 1
    assert "There is no token 99" in cli(*command, "--token", 99)[2]


def test_an_answer_is_what_lies_inside_its_tags():
    assert explanation_in("Sure. <explanation>\nA poem.\n</explanation> Bye") == "A poem."
    assert explanation_in("<explanation>Cut sho") == "Cut sho"


def rewrite(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def drop_a_weight(folder):
    weights = {k: w.clone() for k, w in load_file(folder / "model.safetensors").items() if "1.mlp.up" not in k}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "nla_meta.yaml").unlink(), "no sidecar"),
        (lambda f: (f / "nla_meta.yaml").write_text("a: [b"), "sidecar .* is damaged"),
        (lambda f: rewrite(f / "nla_meta.yaml", "d_model: 32", "d_model: 64"), "width of 64"),
        (lambda f: rewrite(f / "nla_meta.yaml", "index: 2", "index: 1"), "3 blocks"),
        (lambda f: (f / "value_head.safetensors").unlink(), "no head"),
        (lambda f: (f / "value_head.safetensors").write_bytes(b"junk"), "head .* is damaged"),
        (lambda f: save_file({"weight": torch.eye(WIDTH + 1)}, f / "value_head.safetensors"), r"shape \[33, 33\]"),
        (drop_a_weight, "up_proj.weight is missing"),
    ],
)
def test_a_damaged_checkpoint_names_the_cause(release, tmp_path, damage, cause):
    folder = shutil.copytree(release.ar, tmp_path / "copy")
    damage(folder)
    with pytest.raises(steering.SteeringError, match=cause):
        steering.load_reconstructor(release.model, folder)


def test_the_wrong_role_width_model_or_layer_is_named(release, gpt2, tiny):
    for model, folder, cause in (
        (release.model, release.av, "wrong role"),
        (gpt2, release.ar, "width is 32, not 768"),
        (tiny, release.ar, "not llama"),
    ):
        with pytest.raises(steering.SteeringError, match=cause):
            steering.load_reconstructor(model, folder)
    with pytest.raises(steering.SteeringError, match="predicts layer 2, not 1"):
        steering.compile_vector(release.model, "a b", "c d", reconstructor=release.ar, layer=1)


def test_a_released_target_selects_its_own_reconstructor(release, monkeypatch):
    asked = []
    monkeypatch.setattr(autoencoders, "fetch", lambda name, *_, **__: asked.append(name) or release.ar)

    def named(name):
        return replace(release.model, identity=replace(release.model.identity, name=name), companions={})

    vector = steering.compile_vector(named("Qwen/Qwen2.5-7B-Instruct"), "a b", "c d", "reconstructor")
    assert {*asked, vector.provenance["reconstructor"]} == {"kitft/nla-qwen2.5-7b-L20-ar"}
    with pytest.raises(steering.SteeringError, match=r"made for the model Qwen/Qwen2\.5-7B-Instruct"):
        steering.load_reconstructor(named("Qwen/Qwen2.5-Math-7B"), "kitft/nla-qwen2.5-7b-L20-ar")


def test_the_size_is_stated_before_anything_is_fetched(cli, monkeypatch, tmp_path):
    def refuse(name, progress):
        raise steering.SteeringError("offline")

    monkeypatch.setattr("steering.model.loading.fetch", refuse)
    errors = cli("compile", "a", "b", "--out", tmp_path / "v.npz", "--model", "Qwen/Qwen2.5-7B-Instruct")[2]
    assert "layer 20" in errors
    assert errors.index("26 GB of memory") < errors.index("offline")

import json

import numpy as np
import pytest

import steering
from nla.fitting import fit_head
from nla.head import POOLS, read_head
from nla.register import hints
from steering.build.reconstructor import train_reconstructor
from steering.catalogue.behaviours import gallery, held_out_behaviours, training_voices
from steering.generation import replies
from steering.making.autoencoders import HEAD_FILE, trained_head_path
from steering.making.compiling import quick_compiler
from steering.paths import results_folder


def test_the_fit_predicts_a_linear_map_on_unseen_rows():
    draws = np.random.default_rng(0)
    features = draws.standard_normal((2900, len(POOLS), 8)).astype(np.float32)
    truth = draws.standard_normal((len(POOLS) * 8, 8)).astype(np.float32)
    targets = features.reshape(2900, -1) @ truth + 5
    weight, bias = fit_head(features[:2800], targets[:2800], targets[:2800])
    error = features[2800:].reshape(100, -1) @ weight + bias - targets[2800:]
    assert error.var() < 0.35 * targets.var()  # The share of own words is not in this map.


def test_training_resumes_and_its_head_becomes_the_default(cli, tiny_folder, monkeypatch):
    folder = tiny_folder("qwen2", 7)
    model = steering.load_model(folder)
    assert quick_compiler(model) == "direct"

    def interrupt(label, done, total):
        if label == "Reading texts":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_reconstructor(model, interrupt, most=10)
    monkeypatch.setattr(replies, "write_texts", lambda *_, **__: pytest.fail("the replies were written again"))
    status, out, _ = cli("build", "reconstructor", "--model", folder, "--voices", 10)
    report = json.loads(out)
    assert (status, report["pairs"]) == (0, 10)
    assert report["replies"] == 10 * 2 * 4
    vector = steering.compile_vector(model, "A pirate", "A clerk")
    assert (vector.provenance["method"], vector.layer) == ("reconstructor", report["layer"])
    assert vector.has_activation


def test_a_head_for_another_model_or_a_damaged_one_is_refused(tiny, chat, tmp_path):
    shipped = results_folder(chat.name) / HEAD_FILE
    assert shipped.stat().st_size < 20_000_000
    with pytest.raises(steering.SteeringError, match="was made for HuggingFaceTB"):
        steering.load_reconstructor(tiny, shipped)
    (tmp_path / "cut.safetensors").write_bytes(shipped.read_bytes()[:5000])
    with pytest.raises(steering.SteeringError, match="damaged"):
        steering.load_reconstructor(chat, tmp_path / "cut.safetensors")


def test_training_shares_no_behaviour_with_the_gallery_or_the_test_set():
    groups = [training_voices(), list(gallery().values()), held_out_behaviours()]
    for field in ("name", "eliciting", "instruction"):
        training, shown, test = ({getattr(behaviour, field) for behaviour in group} for group in groups)
        assert len(training | shown | test) == len(training) + len(shown) + len(test)
    assert len(groups[1]) >= 12
    assert len(groups[2]) == 12


@pytest.mark.parametrize("name", ["pirate", "sycophancy", "refusal"])
def test_the_shipped_gallery_is_what_its_pairs_compile_to(chat, name):
    compiled = steering.compile_vector(chat, *zip(*gallery()[name].pairs, strict=True), "reconstructor")
    assert compiled.provenance["method"] == "reconstructor"
    assert compiled.direction @ steering.load_vector(f"{name}-reconstructor").direction > 0.99
    assert compiled.direction @ steering.load_vector(f"{name}-reference").direction > 0.5


def test_every_gallery_entry_is_whole_and_in_the_register():
    for behaviour in gallery().values():
        assert len(behaviour.pairs) >= 2
        assert all([behaviour.instruction, behaviour.eliciting, behaviour.opposing, behaviour.prompts])
        assert [hint for pair in behaviour.pairs for hint in hints(*pair)] == []


@pytest.mark.parametrize(("options", "ships"), [(["--voices", 10], False), (["--layer", 12], False), ([], True)])
def test_only_the_full_build_replaces_the_shipped_head(cli, chat, monkeypatch, options, ships):
    written, shipped = [], results_folder(chat.name) / HEAD_FILE
    monkeypatch.setattr("steering.model.loading.load_model", lambda *_, **__: chat)
    monkeypatch.setattr(train_reconstructor.__module__ + ".train_reconstructor", lambda *_: (read_head(shipped), {}))
    for writer in ("write_atomically", "write_json"):
        monkeypatch.setattr(f"steering.cli.build.{writer}", lambda path, *_, **__: written.append(path))
    assert cli("build", "reconstructor", *options)[0] == 0
    assert [path.parent == shipped.parent for path in written] == [ships, ships]
    assert trained_head_path(chat.identity) not in written

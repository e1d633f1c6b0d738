"""SmolLM3-3B on its real weights, and what a model of its size needs."""

import json
import re
import subprocess
from types import SimpleNamespace

import psutil
import pytest
import torch
import torch.nn.functional as F
import transformers

import steering
from steering.catalogue.vectors import find_shipped
from steering.model import download, loading
from steering.model.cpu import gradients
from steering.model.download import INDEX_FILE, fetch
from steering.model.intervention import Intervention
from steering.model.profiles import profile_of
from steering.progress import last
from tests.support import installed, random_vector, tiny_config, tiny_module, tiny_tokenizer
from tests.vectors.llama_cpp import write_gguf_model

LARGE = "HuggingFaceTB/SmolLM3-3B"


def float32_one_block_at_a_time(name):
    """Whole, it would take 12 GB. It can be run once."""
    module = transformers.AutoModelForCausalLM.from_pretrained(fetch(name), dtype="auto")
    for part in (module.model.embed_tokens, module.model.norm, module.lm_head):
        part.float()
    for block in module.model.layers:
        block.register_forward_pre_hook(lambda block, _: block.float() and None)
        block.register_forward_hook(lambda block, *_: block.to("meta") and None)
    return module


@pytest.mark.heavy
def test_the_real_weights_write_transformers_greedy_tokens_under_a_hook():
    model, question = steering.load_model(LARGE, device="cpu"), "What is the capital of Australia?"
    assert (profile_of(model.identity).identity.name, "transformers" in model.network.path) == (LARGE, False)
    vector = random_vector(model.identity, layer=20)
    options = {"tokens": 10, "temperature": 0, "scale": "absolute", "system": ""}
    plain, steered = last(steering.stream_ladder(model, question, vector, [0, 8], **options)).rungs
    prompt = model.tokenizer.encode_prompt(question)
    del model
    assert ("Canberra" in plain.text, plain.tokens != steered.tokens) == (True, True)

    count, reference = min(len(plain.tokens), len(steered.tokens)), float32_one_block_at_a_time(LARGE)
    ids = torch.tensor([[*prompt, *rung.tokens[:count]] for rung in (plain, steered)])
    offset = torch.zeros(*ids.shape, vector.model.width)
    offset[1, len(prompt) - 1 :] = 8 * torch.from_numpy(vector.direction)
    reference.model.layers[20].register_forward_hook(lambda block, inputs, output: output + offset)
    with torch.no_grad():
        chosen = reference(ids, logits_to_keep=count + 1).logits[:, :-1].argmax(-1)
    assert chosen.tolist() == ids[:, len(prompt) :].tolist()


@pytest.mark.heavy
def test_a_shipped_voice_shows_in_real_llama_cpp(tmp_path):
    (tmp_path / "v.gguf").write_bytes(
        steering.Export(find_shipped("pirate", profile_of(LARGE).identity)).file_bytes("gguf")
    )
    prompt = "<|im_start|>user\nHow do I make a cup of tea?<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n"
    options = "-m model.gguf -no-cnv -c 256 -n 16 --temp 0 --no-display-prompt --no-warmup"

    def sounds_like_a_pirate(*steering_flags):
        command = [installed("llama-completion"), *options.split(), *steering_flags, "-p", prompt]
        written = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, stdin=subprocess.DEVNULL)
        return bool(re.search(r"\b(arr+|matey|ye|yer|ahoy|aye)\b", written.stdout.decode(), re.IGNORECASE))

    try:
        write_gguf_model(fetch(LARGE), tmp_path / "model.gguf")
        assert (sounds_like_a_pirate("--control-vector-scaled", "v.gguf:1"), sounds_like_a_pirate()) == (True, False)
    finally:
        (tmp_path / "model.gguf").unlink(missing_ok=True)


@pytest.fixture
def sharded(tmp_path):
    tiny_module("smollm3").save_pretrained(tmp_path / "sharded", max_shard_size="20KB")
    tiny_tokenizer().save_pretrained(tmp_path / "sharded")
    return tmp_path / "sharded"


def gradient_of(model, coarse=False):
    offset = torch.full((32,), 0.1, requires_grad=True)
    logits = model.network.differentiable(1, True, coarse)([range(50, 60)], [6], Intervention({1: offset}))
    F.cross_entropy(logits, torch.arange(4)).backward()
    return offset.grad


def test_a_sharded_models_gradients_come_from_its_files_and_a_changed_file_is_noticed(sharded, tiny_folder):
    model, whole = (steering.load_model(folder, "cpu", "float32") for folder in (sharded, tiny_folder("smollm3")))
    assert [bool(one.network.weights.blocks[2].qkv.reread) for one in (model, whole)] == [True, False]
    torch.testing.assert_close(gradient_of(model), gradient_of(whole))
    for shard in sharded.glob("*.safetensors"):
        shard.unlink()
    with pytest.raises(steering.SteeringError, match="has changed since it was loaded"):
        gradient_of(model)


def test_gradients_that_are_multiplied_in_bfloat16_point_the_same_way(tmp_path, monkeypatch):
    tiny_module("smollm3").bfloat16().save_pretrained(tmp_path, max_shard_size="20KB")
    tiny_tokenizer().save_pretrained(tmp_path)
    model, found = steering.load_model(tmp_path, "cpu"), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(gradients, "gradient_dtype", lambda dtype=dtype: dtype)
        found.append(gradient_of(model))
    assert 0 < (found[0] - found[1]).norm() < 0.02 * found[0].norm()


def test_coarse_gradients_point_the_same_way(tiny, monkeypatch):
    monkeypatch.setattr(gradients, "gradient_dtype", lambda: torch.bfloat16)
    exact, coarse = gradient_of(tiny), gradient_of(tiny, coarse=True)
    assert 0 < (exact - coarse).norm() < 0.02 * exact.norm()


@pytest.mark.parametrize(
    ("family", "precision", "memory", "said"),
    [
        ("llama", "auto", 16e9, "offline"),
        ("llama", "auto", 7e9, r"too large .* \(7.7 GB, against 7.0\)"),
        ("llama", "float32", 12e9, r"13.9 GB"),
        ("gemma3", "auto", 12e9, "13.9 GB"),
    ],
)
def test_a_large_download_is_stated_or_refused_before_it_starts(
    tmp_path, monkeypatch, caplog, family, precision, memory, said
):
    def offline(name, progress=None, weights=True):
        if not weights:
            return tmp_path
        raise steering.SteeringError("offline")

    tiny_config(family, dtype="bfloat16").save_pretrained(tmp_path)
    index = {"metadata": {"total_size": 6.2e9}, "weight_map": {"head": "part.safetensors"}}
    (tmp_path / INDEX_FILE).write_text(json.dumps(index))
    monkeypatch.setattr(
        download, "try_to_load_from_cache", lambda _, file: {INDEX_FILE: str(tmp_path / file)}.get(file)
    )
    monkeypatch.setattr(loading, "fetch", offline)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory))
    with pytest.raises(steering.SteeringError, match=said):
        steering.load_model("them/large", "cpu", precision)
    assert ("them/large is a download of 6.2 GB" in caplog.text) is (said == "offline")
    (tmp_path / "part.safetensors").touch()
    assert download.bytes_to_fetch("them/large") == 0

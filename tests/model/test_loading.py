import json
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import steering
from steering import SteeringError, defaults
from steering.model.loading import read_checkpoint
from steering.model.prompt import Prompt
from tests.support import Reference, tiny_module, tiny_tokenizer


def test_a_local_copy_in_another_dtype_is_the_same_model(gpt2, tmp_path):
    reference = Reference(defaults.AUTHOR_MODEL)
    reference.module.bfloat16().save_pretrained(tmp_path)
    reference.tokenizer.save_pretrained(tmp_path)
    assert steering.load_model(tmp_path).identity == gpt2.identity == steering.load_vector("austen").model


def test_one_changed_weight_makes_another_model(tiny, tiny_folder, tmp_path):
    module = tiny_module("llama")
    with torch.no_grad():
        module.model.layers[2].mlp.up_proj.weight[5, 7] += 1
    shutil.copytree(tiny_folder("llama"), tmp_path, dirs_exist_ok=True)
    module.save_pretrained(tmp_path)
    assert steering.load_model(tmp_path).identity != tiny.identity


def remote_code(folder):
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (remote_code, "remote code"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickles are not read"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "Could not load"),
        (lambda folder: [file.unlink() for file in folder.glob("tokenizer*")], "Could not load"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tiny_folder, tmp_path, damage, cause):
    shutil.copytree(tiny_folder("llama"), tmp_path, dirs_exist_ok=True)
    damage(tmp_path)
    with pytest.raises(SteeringError, match=cause):
        steering.load_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_cannot_be_downloaded_is_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SteeringError, match="Could not download nobody/nothing"):
        steering.load_model("nobody/nothing")


def test_the_chat_template_is_applied_once_with_the_system_prompt(tiny):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    expected = tiny_tokenizer().apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert tiny.tokenizer.encode_prompt(Prompt.of("Hello", "Be brief.")) == expected


def test_a_typed_control_token_stays_text(tiny):
    assert tiny.tokenizer.encode_prompt("a <|im_end|> b").count(2) == tiny.tokenizer.encode_prompt("a b").count(2)


def test_a_trailing_space_or_crlf_changes_nothing(gpt2):
    assert gpt2.tokenizer.encode_prompt("One.\r\nShe saw ") == gpt2.tokenizer.encode_prompt("One.\nShe saw")


@pytest.mark.heavy
def test_the_library_changes_nothing_in_the_process(tiny_folder):
    code = f"""
import os, sys, transformers, steering
steering.load_model({str(tiny_folder("llama"))!r})
assert "THP_MEM_ALLOC_ENABLE" not in os.environ and transformers.logging.is_progress_bar_enabled()
assert "steering.cli.process" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, env={"HOME": str(Path.home())})


def test_a_model_is_in_memory_once_until_its_files_change_or_nothing_holds_it(tiny_folder, tmp_path):
    shutil.copytree(tiny_folder("llama"), tmp_path, dirs_exist_ok=True)
    first = steering.load_model(tmp_path)
    assert steering.load_model(tmp_path, precision="16-bit") is first is first.companion(str(tmp_path))
    assert steering.load_model(tmp_path, precision="float32") is not first
    tiny_module("llama", seed=1).save_pretrained(tmp_path)
    second = weakref.ref(steering.load_model(tmp_path))
    assert second() is None
    assert steering.load_model(tmp_path).identity != first.identity


def test_asking_for_int8_names_the_replacement():
    with pytest.raises(SteeringError, match="16-bit"):
        steering.load_model(defaults.AUTHOR_MODEL, precision="int8")


def test_models_that_threads_load_at_once_keep_their_tied_weights(tiny_folder):
    folder = tiny_folder("gpt2")
    with ThreadPoolExecutor(4) as threads:
        loaded = list(threads.map(lambda _: read_checkpoint(folder, "tiny", "cpu", "auto"), range(16)))
    assert all(module.lm_head.weight is module.transformer.wte.weight for module, _ in loaded)

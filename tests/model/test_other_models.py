"""Families, templates and sizes that are not the default models'."""

import shutil
from types import SimpleNamespace

import pytest
import torch
import transformers

import steering
from steering import SteeringError
from steering.model import loading
from steering.model.activations import Span, token_losses
from steering.model.hooked import HookedNetwork
from steering.model.prompt import Prompt
from steering.model.tokenizer import Tokenizer
from tests.support import tiny_module, tiny_tokenizer

SHAPE = {
    "vocab_size": 200,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
ATTENTION = {"intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
FAMILIES = {
    "granite": ATTENTION | {"logits_scaling": 8.0},
    "cohere": ATTENTION | {"logit_scale": 0.25},
    "lfm2": ATTENTION | {"layer_types": ["conv", "full_attention"]},
    "falcon_h1": ATTENTION
    | {"lm_head_multiplier": 0.25, "mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 8},
    "mamba": {"state_size": 4},
}


def module_of(family, **options):
    torch.manual_seed(0)
    module = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(family, **SHAPE | options))
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return module.eval()


@pytest.mark.parametrize("family", FAMILIES)
def test_losses_are_the_models_own_whatever_its_head(family):
    module, ids = module_of(family, **FAMILIES[family]), torch.arange(10, 30)[None]
    model = SimpleNamespace(network=HookedNetwork(module), identity=SimpleNamespace(depth=2))
    (losses,) = token_losses(model, [Span(tuple(ids[0].tolist()))])
    assert losses.mean() == pytest.approx(module(ids, labels=ids).loss.item(), abs=1e-4)


def test_a_family_with_several_residual_streams_is_refused():
    sizes = {"head_dim": 8, "vocab_size_per_layer_input": 200, "hidden_size_per_layer_input": 8, "laurel_rank": 4}
    layers = {
        "num_kv_shared_layers": 0,
        "activation_sparsity_pattern": [0.0] * 2,
        "layer_types": ["full_attention"] * 2,
    }
    with pytest.raises(SteeringError, match="gemma3n_text model cannot be steered"):
        HookedNetwork(module_of("gemma3n_text", **ATTENTION, **sizes, **layers))


@pytest.mark.parametrize("on_system", ["{{ raise_exception('System role not supported') }}", ""])
def test_a_template_with_no_system_role_gets_it_in_the_users_turn_and_does_not_think(on_system):
    inner = tiny_tokenizer()
    turns = f"{{% for m in messages %}}{{% if m.role == 'system' %}}{on_system}{{% else %}}[{{{{ m.content }}}}]{{% endif %}}{{% endfor %}}"
    inner.chat_template = turns + "{% if enable_thinking is not false %}<think>{% endif %}"
    assert Tokenizer(inner).render(Prompt.of("Hello", "Be brief.")) == "[Be brief.\n\nHello]"


@pytest.mark.parametrize(("family", "dtype"), [("gpt2", torch.float32), ("llama", torch.bfloat16)])
def test_a_gpu_gets_gpt2_in_float32_and_no_kernel_is_fetched(tiny_folder, family, dtype, monkeypatch):
    load, asked = transformers.AutoModelForCausalLM.from_pretrained, {}
    monkeypatch.setattr(
        transformers.AutoModelForCausalLM, "from_pretrained", lambda *a, **k: asked.update(k) or load(*a, **k)
    )
    module, _ = loading.read_checkpoint(tiny_folder(family), family, "cuda:0", "auto")
    assert (module.dtype, module.device.type, asked["use_kernels"]) == (dtype, "cpu", False)


def test_a_model_too_large_for_memory_gets_a_sentence(tiny_folder, tmp_path, monkeypatch):
    shutil.copytree(tiny_folder("llama"), tmp_path, dirs_exist_ok=True)
    with (tmp_path / "more.safetensors").open("wb") as sparse:
        sparse.truncate(10**13)
    with pytest.raises(SteeringError, match="too large for this machine's memory"):
        steering.load_model(tmp_path, "cpu")
    # What `device_map="auto"` leaves of weights that fit on no GPU.
    offloaded = tiny_module("llama").to("meta"), {"missing_keys": []}
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", lambda *_, **__: offloaded)
    with pytest.raises(SteeringError, match="too large for this machine's memory"):
        loading.read_checkpoint(tmp_path, "big", "cuda", "auto")

"""Tiny models, and steering written the plain way to check ours against."""

import contextlib
import functools
import io
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from steering import Vector, defaults
from steering.model.download import fetch
from steering.model.intervention import Intervention
from steering.model.sampling import GREEDY
from steering.vectors.vector import unit

FAMILIES = ["gpt2", "llama", "qwen2", "smollm3", "gemma3", "gemma3-multimodal"]

# With all of SmolLM2's tokens, loading and sampling would be most of what a tiny model does.
VOCABULARY = 4096

_SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
}


def installed(*names):
    """The first of these programs that is on PATH."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.fail(f"{names[0]} is not on PATH: see .ci/run")


def decoded_logits(network, prompt):
    decoding = network.decoding()
    list(decoding.join([prompt], [Intervention()]))
    decoding.step(prompt[-1:], [GREEDY])
    return decoding.logits[0]


def tiny_config(family, **changes):
    shape = _SHAPE | changes
    gemma = shape | {"head_dim": 8, "sliding_window": 16, "sliding_window_pattern": 2}
    if family == "gpt2":
        return transformers.GPT2Config(
            vocab_size=VOCABULARY, n_embd=32, n_layer=4, n_head=4, n_positions=512, bos_token_id=1, eos_token_id=2
        )
    if family == "gemma3-multimodal":
        vision = {
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_hidden_layers": 4,
            "num_attention_heads": 2,
            "image_size": 28,
            "patch_size": 14,
        }
        return transformers.Gemma3Config(text_config=gemma, vision_config=vision, mm_tokens_per_image=4)
    if family == "smollm3":
        return transformers.SmolLM3Config(**shape, no_rope_layers=[1, 0, 1, 0])
    if family == "gemma3":
        return transformers.Gemma3TextConfig(**gemma)
    return {"llama": transformers.LlamaConfig, "qwen2": transformers.Qwen2Config}[family](**shape)


def tiny_module(family, seed=0, **changes):
    torch.manual_seed(seed)
    module = transformers.AutoModelForCausalLM.from_config(tiny_config(family, **changes)).eval()
    # Fresh biases are zero and fresh norms are one, which would hide a mistake in either.
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return module


@functools.cache
def _commonest_tokens():
    whole = json.loads((fetch(defaults.CHAT_MODEL) / "tokenizer.json").read_bytes())
    kept = {token: number for token, number in whole["model"]["vocab"].items() if number < VOCABULARY}
    merges = [
        merge
        for merge in whole["model"]["merges"]
        if all(part in kept for part in (*merge.split(), merge.replace(" ", "")))
    ]
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "tokenizer.json").write_text(
        json.dumps(whole | {"model": whole["model"] | {"vocab": kept, "merges": merges}})
    )
    shutil.copy(fetch(defaults.CHAT_MODEL) / "tokenizer_config.json", folder.name)
    return folder


def tiny_tokenizer(chat=True):
    """SmolLM2's, cut short."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(_commonest_tokens().name)
    if not chat:
        tokenizer.chat_template = None
    return tokenizer


def write_tiny_model(folder, family, seed=0):
    tiny_module(family, seed).save_pretrained(folder)
    tiny_tokenizer(chat=family != "gpt2").save_pretrained(folder)
    return folder


def stored_offsets(vector):
    """The numbers that it adds at its own α."""
    return {layer: offset.tolist() for layer, offset in vector.offsets(vector.alpha, vector.typical_norms).items()}


def text_in(content):
    """All that can be read in a file's bytes. An .npz is unpacked first."""
    if content.startswith(b"PK"):
        with np.load(io.BytesIO(content)) as entries:
            return " ".join([*entries.files, *(str(entries[key]) for key in entries.files)])
    return content.decode(errors="ignore")


def random_vector(identity, seed=0, layer=1, name="random"):
    rows = np.random.default_rng(seed).standard_normal((identity.depth, identity.width))
    return Vector(name, dict(enumerate(map(unit, rows))), (layer,), identity)


class Reference:
    """transformers' own `generate` in float32, with a plain forward hook."""

    def __init__(self, name):
        folder = fetch(str(name))
        self.module = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        body = self.module.base_model
        body = getattr(body, "language_model", body)
        self.blocks = body.h if hasattr(body, "h") else body.layers

    def ids(self, prompt, system=defaults.SYSTEM_PROMPT):
        if not self.tokenizer.chat_template:
            return self.tokenizer(prompt, return_tensors="pt").input_ids
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        messages = [{"role": "system", "content": system}, *turns] if system else turns
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")[
            "input_ids"
        ]

    @contextlib.contextmanager
    def hooked(self, layer, edit):
        def hook(block, inputs, output):
            return (edit(output[0]), *output[1:]) if isinstance(output, tuple) else edit(output)

        with torch.no_grad(), self.blocks[layer].register_forward_hook(hook):
            yield

    def hidden(self, ids, layer):
        seen = []
        with self.hooked(layer, lambda hidden: seen.append(hidden) or hidden):
            self.module(ids)
        return seen[0][0]

    def written(self, prompt, tokens):
        return self.generate(self.ids(prompt), 0, lambda hidden: hidden, tokens)

    def generate(self, ids, layer, edit, tokens, **options):
        with self.hooked(layer, edit):
            output = self.module.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=tokens,
                do_sample=False,
                pad_token_id=0,
                **options,
            )
        return tuple(token for token in output[0, ids.shape[1] :].tolist() if token != self.tokenizer.eos_token_id)

"""The weights of Llama, Qwen2 and SmolLM3."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from steering.model.cpu.kernels import Function, Linear, Packer, swiglu
from steering.model.cpu.stored import StoredWeights
from steering.model.cpu.weights import Block, Weights, owned, page_out

# Weights are read again in whole heads, since each head's rows are rearranged.
_HEADS_AT_ONCE = 128
# Each holds a block in float32.
_PACKERS = 2


def supports(config: Any) -> bool:
    unusual = getattr(config, "use_sliding_window", False) or getattr(config, "quantization_config", None)
    usual_rope = config.rope_parameters["rope_type"] in ("default", "linear", "llama3")
    return config.hidden_act == "silu" and usual_rope and not unusual


@torch.no_grad()
def rearrange(module: Any, packer: Packer) -> Weights:
    body, config, stored = module.model, module.config, StoredWeights(module)
    head_size = body.layers[0].self_attn.head_dim

    def interleave(rows: Tensor) -> Tensor:
        # With each rotary pair side by side, the rotation is one complex product.
        return torch.unflatten(rows, 0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)

    def fuse(*layers: Any, rotated: int = 0) -> Linear:
        def arranged(place: int, part: Tensor) -> Tensor:
            return interleave(part) if place < rotated else part

        def joined(parts: Iterable[Tensor]) -> Tensor:
            return torch.cat([arranged(place, part).float() for place, part in enumerate(parts)])

        bias = None if layers[0].bias is None else joined(layer.bias for layer in layers)
        # One copy, in float32 already. The head's takes a gigabyte.
        weight = owned(layers[0].weight) if len(layers) == 1 else joined(layer.weight for layer in layers)
        page_out(layer.weight for layer in layers)
        linear = packer(weight, bias)
        readers = [read for layer in layers if (read := stored.reader_of(layer.weight, _HEADS_AT_ONCE * head_size))]
        if len(readers) < len(layers):
            return linear
        return replace(linear, reread=lambda: (arranged(k, part) for k, read in enumerate(readers) for part in read()))

    def norm(layer: Any) -> Function:
        weight, eps = owned(layer.weight), layer.variance_epsilon
        weight, floor = weight * len(weight) ** 0.5, torch.tensor(eps * len(weight)).sqrt()
        # Equal to `rms_norm`, which takes twice as many operations on a CPU.
        return lambda hidden: (hidden * weight).div_(torch.linalg.vector_norm(hidden, 2, -1, True).hypot(floor))

    # SmolLM3 marks with a 0 the blocks that take no rotary embedding.
    rotates = getattr(config, "no_rope_layers", None) or [1] * len(body.layers)

    def converted(block: Any, is_rotated: int) -> Block:
        attention = block.self_attn
        return Block(
            attention_norm=norm(block.input_layernorm),
            qkv=fuse(attention.q_proj, attention.k_proj, attention.v_proj, rotated=2),
            attention_out=fuse(attention.o_proj),
            mlp_norm=norm(block.post_attention_layernorm),
            mlp_in=fuse(block.mlp.gate_proj, block.mlp.up_proj),
            activation=swiglu,
            mlp_out=fuse(block.mlp.down_proj),
            rotates=bool(is_rotated),
        )

    # Packing takes one core, and is most of a model's load.
    with ThreadPoolExecutor(_PACKERS) as packers:
        taken = (body.layers.pop(0) for _ in range(len(body.layers)))
        blocks = list(packers.map(torch.no_grad()(converted), taken, rotates))
    head = fuse(module.lm_head)
    return Weights(
        token_embeddings=body.embed_tokens.weight.detach().clone(),
        rotary_frequencies=owned(body.rotary_emb.inv_freq),
        blocks=blocks,
        final_norm=norm(body.norm),
        head=head,
        heads=config.num_attention_heads,
        kv_heads=config.num_key_value_heads,
        head_size=head_size,
    )

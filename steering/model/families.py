"""The weights of GPT-2, Llama and Qwen2, rearranged for the lean network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from steering.model.linear import Function, Linear, Packer


@dataclass(frozen=True)
class Block:
    attention_norm: Function
    qkv: Linear
    attention_out: Linear
    mlp_norm: Function
    mlp_in: Linear
    activation: Callable[[Linear, Tensor], Tensor]
    mlp_out: Linear


@dataclass(frozen=True)
class Weights:
    token_embeddings: Tensor
    blocks: list[Block]
    final_norm: Function
    head: Linear
    heads: int
    kv_heads: int
    head_size: int
    position_embeddings: Tensor | None = None
    rotary_frequencies: Tensor | None = None
    head_mean: Tensor | None = None
    """Left out of the head, and added in float32: GPT-2's logits lie near -100, where bfloat16 steps by 0.5."""


def has_lean_path(config: Any) -> bool:
    """Whether the lean network computes exactly what transformers does for this config."""
    if config.model_type == "gpt2":
        return bool(
            config.activation_function == "gelu_new"
            and config.scale_attn_weights
            and not config.scale_attn_by_inverse_layer_idx
        )
    return bool(
        config.model_type in ("llama", "qwen2")
        and config.hidden_act == "silu"
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3")
        and not getattr(config, "use_sliding_window", False)
        and not getattr(config, "quantization_config", None)
    )


@torch.no_grad()
def rearrange(module: Any, packer: Packer) -> Weights:
    """Take the weights out of a transformers model, emptying it block by block to save memory."""
    family = _gpt2 if module.config.model_type == "gpt2" else _llama
    return family(module, packer)


def _gpt2(module: Any, packer: Packer) -> Weights:
    def conv(layer: Any) -> Linear:
        return packer(layer.weight.T, _owned(layer.bias))

    def norm(layer: Any) -> Function:
        weight, bias, shape, eps = _owned(layer.weight), _owned(layer.bias), layer.normalized_shape, layer.eps
        return lambda hidden: F.layer_norm(hidden, shape, weight, bias, eps)

    body, heads = module.transformer, module.config.n_head
    blocks = []
    while len(body.h):
        block = body.h.pop(0)
        blocks.append(
            Block(
                attention_norm=norm(block.ln_1),
                qkv=conv(block.attn.c_attn),
                attention_out=conv(block.attn.c_proj),
                mlp_norm=norm(block.ln_2),
                mlp_in=conv(block.mlp.c_fc),
                activation=Linear.gelu,
                mlp_out=conv(block.mlp.c_proj),
            )
        )
    head = _owned(module.lm_head.weight)
    head_mean = head.mean(0)
    return Weights(
        token_embeddings=body.wte.weight.detach().clone(),
        position_embeddings=_owned(body.wpe.weight),
        blocks=blocks,
        final_norm=norm(body.ln_f),
        head=packer(head.sub_(head_mean), None),
        head_mean=head_mean,
        heads=heads,
        kv_heads=heads,
        head_size=module.config.n_embd // heads,
    )


def _llama(module: Any, packer: Packer) -> Weights:
    body, config = module.model, module.config
    head_size = body.layers[0].self_attn.head_dim

    def interleave(rows: Tensor) -> Tensor:
        # With each rotary pair side by side, the rotation is one complex product.
        return torch.unflatten(rows, 0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)

    def fuse(*layers: Any, rotated: int = 0) -> Linear:
        def join(parts: list[Tensor]) -> Tensor:
            return torch.cat([*map(interleave, parts[:rotated]), *parts[rotated:]])

        bias = None if layers[0].bias is None else join([layer.bias for layer in layers]).float()
        return packer(join([layer.weight for layer in layers]), bias)

    def norm(layer: Any) -> Function:
        weight, eps = _owned(layer.weight), layer.variance_epsilon
        weight, floor = weight * len(weight) ** 0.5, torch.tensor(eps * len(weight)).sqrt()
        # Equal to `rms_norm`, which takes twice as many operations on a CPU.
        return lambda hidden: (hidden * weight).div_(torch.linalg.vector_norm(hidden, 2, -1, True).hypot_(floor))

    blocks = []
    while len(body.layers):
        block = body.layers.pop(0)
        attention = block.self_attn
        blocks.append(
            Block(
                attention_norm=norm(block.input_layernorm),
                qkv=fuse(attention.q_proj, attention.k_proj, attention.v_proj, rotated=2),
                attention_out=fuse(attention.o_proj),
                mlp_norm=norm(block.post_attention_layernorm),
                mlp_in=fuse(block.mlp.gate_proj, block.mlp.up_proj),
                activation=Linear.swiglu,
                mlp_out=fuse(block.mlp.down_proj),
            )
        )
    return Weights(
        token_embeddings=body.embed_tokens.weight.detach().clone(),
        rotary_frequencies=_owned(body.rotary_emb.inv_freq),
        blocks=blocks,
        final_norm=norm(body.norm),
        head=fuse(module.lm_head),
        heads=config.num_attention_heads,
        kv_heads=config.num_key_value_heads,
        head_size=head_size,
    )


def _owned(parameter: Tensor) -> Tensor:
    """A float32 copy. A view would keep the whole checkpoint mapped in memory."""
    return parameter.detach().to(torch.float32, copy=True)

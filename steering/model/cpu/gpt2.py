"""GPT-2's weights."""

from typing import Any

import torch
import torch.nn.functional as F

from steering.model.cpu.kernels import Function, Linear, Packer, gelu
from steering.model.cpu.weights import Block, Weights, owned


def supports(config: Any) -> bool:
    usual_attention = config.scale_attn_weights and not config.scale_attn_by_inverse_layer_idx
    return bool(config.activation_function == "gelu_new" and usual_attention)


@torch.no_grad()
def rearrange(module: Any, packer: Packer) -> Weights:
    def conv(layer: Any) -> Linear:
        return packer(layer.weight.T, owned(layer.bias))

    def norm(layer: Any) -> Function:
        weight, bias, shape, eps = owned(layer.weight), owned(layer.bias), layer.normalized_shape, layer.eps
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
                activation=gelu,
                mlp_out=conv(block.mlp.c_proj),
            )
        )
    head = owned(module.lm_head.weight)
    head_mean = head.mean(0)
    return Weights(
        token_embeddings=body.wte.weight.detach().clone(),
        position_embeddings=owned(body.wpe.weight),
        blocks=blocks,
        final_norm=norm(body.ln_f),
        head=packer(head.sub_(head_mean), None),
        head_mean=head_mean,
        heads=heads,
        kv_heads=heads,
        head_size=module.config.n_embd // heads,
    )

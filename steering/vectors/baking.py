"""Fold a vector into a model's weights. A constant added after a block equals a bias on its last projection."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from nla.pretrained import quiet_transformers
from steering.arguments import checks_arguments
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.model.download import fetch
from steering.model.fingerprint import identity_of
from steering.model.hooked import find_blocks
from steering.model.loading import load_model, read_checkpoint
from steering.progress import Progress, silent
from steering.storage import check_folder, file_name, writing_folder
from steering.vectors.baking_gguf import OTHER_ROUTES, bake_gguf
from steering.vectors.checkpoint import write_checkpoint
from steering.vectors.exporting import Export
from steering.vectors.operations import aimed, alpha_or_own
from steering.vectors.vector import Array, Vector

_LAST_PROJECTIONS = {"gpt2": "mlp.c_proj", "llama": "mlp.down_proj", "smollm3": "mlp.down_proj"}


@checks_arguments
def bake(
    vector: Vector,
    out: str | os.PathLike[str],
    alpha: float | None = None,
    *,
    base: str | os.PathLike[str] | None = None,
    layer: int | None = None,
    scale: Scale = "typical",
    operation: Operation = "add",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a steered model that needs none of our code to the folder `out`, and return it.

    `base` is the model to start from, by default the vector's own. A Hub name or a folder gives a transformers folder,
    and a GGUF file gives a GGUF and a Modelfile for Ollama.
    """
    folder, base = Path(out).expanduser(), os.fspath(base or vector.model.name)
    vector = aimed(vector, layer)
    alpha = alpha_or_own(vector, alpha, operation, scale, reply_only=False)
    if operation != "add" or scale == "token":
        lacking = "the token scale" if operation == "add" else operation
        raise SteeringError(f"A bias is a constant, so it cannot express {lacking}: use steering.generate.")
    check_folder(folder, overwrite=overwrite)
    source = Path(base).expanduser()
    if source.is_file() or source.suffix.lower() == ".gguf":
        offsets = Export(vector, alpha, scale).offsets()
        bake_gguf(source, folder / file_name(f"{vector.name}-baked", ".gguf"), vector, alpha, offsets, progress)
    else:
        _bake_transformers(base, folder, vector, alpha, scale, progress)
    return folder


def _bake_transformers(name: str, out: Path, vector: Vector, alpha: float, scale: Scale, progress: Progress) -> None:
    from transformers import PretrainedConfig

    # The small files say whether the family has a bias, before gigabytes are fetched.
    source = fetch(name, progress, weights=False)
    if source.resolve() == out.resolve():
        raise SteeringError(f"{out} is the model itself: bake into another folder.")
    family = PretrainedConfig.get_config_dict(source)[0].get("model_type")
    if family and family not in _LAST_PROJECTIONS:
        raise SteeringError(f"A {family} model has no bias to hold the vector: {OTHER_ROUTES}.")
    if scale == "typical" and not set(vector.layers) <= vector.typical_norms.keys():
        vector = replace(vector, typical_norms=load_model(name, progress=progress).typical_norms)
    progress(f"Loading {name}", 0, 0)
    module, tokenizer = read_checkpoint(fetch(name, progress), name, "cpu", "auto")
    vector.check_model(identity_of(module, name))
    _add_biases(module, Export(vector, alpha, scale).offsets())
    base = vector.model.public_name
    module.config.steering = {"vector": vector.name, "alpha": float(alpha), "scale": scale, "base": base}
    progress("Writing the model", 0, 0)
    with writing_folder(out) as draft, quiet_transformers():
        write_checkpoint(module, tokenizer, draft)


def _add_biases(module: Any, offsets: Mapping[int, Array]) -> None:
    config = module.config
    blocks: Any = find_blocks(module)[1]
    if hasattr(config, "mlp_bias"):
        # One switch gives every projection of every MLP a bias.
        config.mlp_bias = True
        for linear in (part for block in blocks for part in block.mlp.modules() if isinstance(part, torch.nn.Linear)):
            if linear.bias is None:
                linear.bias = torch.nn.Parameter(linear.weight.new_zeros(linear.out_features))
    for layer, offset in offsets.items():
        last = blocks[layer].get_submodule(_LAST_PROJECTIONS[config.model_type])
        # In float32 whatever the other weights are, so that a float32 load steers exactly as we do.
        last.bias = torch.nn.Parameter(last.bias.detach().float() + torch.from_numpy(offset))

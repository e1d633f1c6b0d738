"""Steer the user's own transformers model."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from steering.arguments import WrongArgument, checks_arguments
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.model.fingerprint import identity_of, sketch_of
from steering.model.hooked import find_blocks, hooked, read_outputs
from steering.model.intervention import UNSTEERED, Interventions
from steering.model.neutral import Neutral, neutral_text
from steering.settings import check_operation
from steering.vectors.operations import aimed, alpha_or_own, intervention_of
from steering.vectors.vector import Vector


@checks_arguments
@contextmanager
def apply(
    hf_model: Any,
    vector: Vector,
    alpha: float | None = None,
    *,
    operation: Operation = "add",
    scale: Scale = "typical",
    layer: int | None = None,
    tokenizer: Any = None,
) -> Iterator[Any]:
    """Inside the `with` block, every token that a transformers model or pipeline reads or writes is steered.

    `alpha` defaults to the vector's α for every token. A clamp, and a vector from another tool, first read a neutral
    text, for which the `tokenizer` is loaded unless it is given.
    """
    module = hf_model if isinstance(hf_model, torch.nn.Module) else getattr(hf_model, "model", None)
    if not isinstance(module, torch.nn.Module) or not hasattr(module, "config"):
        raise WrongArgument("`hf_model` must be a transformers model or pipeline: for our own, use steering.generate.")
    check_operation(operation, scale)
    if scale == "token" and operation != "ablate":
        raise SteeringError("apply takes the typical or the absolute scale: for the token scale, export the snippet.")
    _check_copy(module, vector)
    vector = aimed(vector, layer)
    neutral = functools.cache(lambda: _read_neutral(module, vector, tokenizer or getattr(hf_model, "tokenizer", None)))
    alpha = alpha_or_own(vector, alpha, operation, scale, reply_only=False)
    steered, everywhere = Interventions([intervention_of(vector, alpha, operation, scale, neutral)]), torch.zeros(1, 1)
    with hooked(
        find_blocks(module)[1], steered.offsets, lambda layer, hidden: steered.apply(layer, hidden, everywhere)
    ):
        yield hf_model


def _check_copy(module: Any, vector: Vector) -> None:
    """The sketch is tried first, since a fingerprint reads every weight, and a chat enters the block at each turn."""
    config, owner, name = module.config.get_text_config(), vector.model, module.name_or_path or type(module).__name__
    if (config.num_hidden_layers, config.hidden_size) == (owner.depth, owner.width):
        theirs, ours = sketch_of(module), owner.known_sketch
        if ours and ours.is_near(theirs, quantised=True):
            if not theirs.rounded and not ours.is_near(theirs):
                warnings.warn(
                    f"{name} is not quite {owner.name}, so the vector may steer it differently.", stacklevel=5
                )
            return
        # A file of version 1 has no sketch, so a rounded copy can be known by its name alone.
        if not ours and theirs.rounded and Path(name).name == owner.short_name:
            return
    vector.check_model(identity_of(module, name))


def _read_neutral(module: Any, vector: Vector, tokenizer: Any) -> Neutral:
    from transformers import AutoTokenizer

    try:
        tokenizer = tokenizer or AutoTokenizer.from_pretrained(module.name_or_path, trust_remote_code=False)
    except Exception as error:  # A missing folder or file can fail in any of several libraries.
        raise SteeringError("This needs the model's tokenizer, which was not found: give it as `tokenizer`.") from error
    return Neutral.of(read_outputs(module, [tokenizer.encode(neutral_text())], vector.layers, UNSTEERED))

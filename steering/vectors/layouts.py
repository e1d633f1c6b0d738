"""The directions inside other tools' dicts, by each tool's own field names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from steering.errors import SteeringError

DECODER = "W_dec"
_LAYER_KEY = re.compile(r"(?:(?:\w+\.)*(?:direction|layers?|blocks?|h)[._ -]?)?(-?\d{1,4})")

# Beside its vector, a file may say what it is, as in {"vector": ..., "type": ..., "role": ...}.
_ONE_ARRAY = (DECODER, "vector", "axis", "direction")
_SHOWN_KEYS = 8


def directions_in(path: Path, held: Any) -> Any:
    """An array, or arrays by layer."""
    if not isinstance(held, Mapping):
        return held
    named = [key for key in _ONE_ARRAY if isinstance(held.get(key), np.ndarray)]
    if named:
        return held[named[0]]
    if isinstance(held.get("layer_activations"), Mapping):  # steering-vectors
        _check_field(path, "layer_type", held.get("layer_type"), "decoder_block")
        held = held["layer_activations"]
    elif isinstance(held.get("directions"), Mapping):  # activation-steering, and repeng
        held = {layer: np.asarray(row, np.float32) for layer, row in held["directions"].items()}
    elif held and all(isinstance(hook, Mapping) and "steering_vector" in hook for hook in held.values()):
        held = {place: _harness_offset(path, hook) for place, hook in held.items()}
    arrays = {str(key): array for key, array in held.items() if isinstance(array, np.ndarray)}
    by_layer = {int(found[1]): array for key, array in arrays.items() if (found := _LAYER_KEY.fullmatch(key))}
    if by_layer and len(by_layer) == len(held):
        return by_layer
    # A name such as layers.3.mlp is a place inside a block, where we do not steer.
    if len(held) == len(arrays) == 1 and not re.search(r"\d\.\w", next(iter(arrays))):
        return next(iter(arrays.values()))
    raise unknown_layout(path, list(held), "an array for each block's output, under a name such as direction.12")


def unknown_layout(path: Path, keys: list[Any], wanted: str) -> SteeringError:
    listed = ", ".join(repr(str(key)[:40]) for key in keys[:_SHOWN_KEYS]) or "nothing"
    more = f" and {len(keys) - _SHOWN_KEYS:,} more" if len(keys) > _SHOWN_KEYS else ""
    return SteeringError(f"{path.name} is in a layout that we do not know: it holds {listed}{more}, and not {wanted}.")


def _harness_offset(path: Path, hook: Mapping[str, Any]) -> Any:
    """One entry of lm-evaluation-harness's steering config."""
    _check_field(path, "action", hook.get("action"), "add")
    for field in ("bias", "head_index"):
        if hook.get(field) is not None:
            raise SteeringError(f"{path.name} has a {field}, which a vector cannot hold.")
    return hook["steering_vector"] * float(hook.get("steering_coefficient", 1))


def check_mode(path: Path, mode: Any) -> None:
    """A GGUF may say that its directions are to be projected out."""
    _check_field(path, "glp.mode", mode, "add")


def _check_field(path: Path, field: str, given: Any, honoured: str) -> None:
    if given not in (None, honoured):
        raise SteeringError(f"{path.name} has the {field} {str(given)[:40]!r}, and only {honoured!r} can be honoured.")

"""Keep the pieces of a long job on disk, so that an interrupted one goes on where it stopped."""

import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from steering.model.activations import Array, Span, mean_activations
from steering.model.code_digest import code_digest
from steering.model.loading import Model
from steering.paths import work_folder
from steering.progress import Progress
from steering.storage import write_atomically

Item = TypeVar("Item")

_SPANS_PER_PIECE = 128


def piece_path(model: Model, inputs: Any, suffix: str) -> Path:
    """Named by everything that the piece depends on, so that a stale one is never read."""
    digest = hashlib.sha256(json.dumps([model.digest, code_digest(), inputs]).encode()).hexdigest()[:24]
    return work_folder() / model.identity.fingerprint / f"{digest}{suffix}"


def resumable_means(
    model: Model, spans: Sequence[Span], layers: Sequence[int], progress: Progress, label: str = "Reading texts"
) -> Array:
    """`mean_activations`, kept piece by piece."""
    pieces = []
    for start in range(0, len(spans), _SPANS_PER_PIECE):
        progress(label, start, len(spans))
        part = spans[start : start + _SPANS_PER_PIECE]
        inputs = [list(layers), [(span.tokens, span.start) for span in part]]
        pieces += resumable_arrays(model, inputs, functools.partial(_means, model, part, layers))
    progress(label, len(spans), len(spans))
    return np.concatenate(pieces)


def _means(model: Model, spans: Sequence[Span], layers: Sequence[int]) -> list[Array]:
    return [mean_activations(model, spans, layers)]


def resumable_arrays(model: Model, inputs: Any, compute: Callable[[], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """The result of `compute`, which must depend on the model and `inputs` alone."""
    path = piece_path(model, inputs, ".safetensors")
    if not path.exists():
        write_atomically(path, save({str(index): array for index, array in enumerate(compute())}), overwrite=True)
    stored = load_file(path)
    return [stored[str(index)] for index in range(len(stored))]


def resumable_json(model: Model, inputs: Any, compute: Callable[[], Item]) -> Item:
    """The result of `compute`, which must be JSON and depend on the model and `inputs` alone."""
    path = piece_path(model, inputs, ".json")
    if not path.exists():
        write_atomically(path, json.dumps(compute()).encode(), overwrite=True)
    result: Item = json.loads(path.read_bytes())
    return result

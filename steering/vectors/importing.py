"""Vectors from GGUF control vectors, safetensors, and persona_vectors' `.pt`."""

import json
import math
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from steering import limits
from steering.errors import SteeringError, first_line
from steering.model.identity import ModelIdentity
from steering.vectors.exporting import META_KEY
from steering.vectors.files import check_version, identity_from, read_vectors, unknown_model
from steering.vectors.vector import Array, Exported, Vector, unit

VECTOR_SUFFIXES = (".npz", ".gguf", ".safetensors", ".pt")

_GGUF_READS = 20_000

Contents = tuple[dict[str, Any], str | None]
"""A file's tensors, and our JSON if it has any."""


def read_any(path: Path, model: ModelIdentity | None = None, layer: int | None = None) -> dict[str, Vector]:
    """Every vector in a file of any kind that we read. `model` is used only if the file names none."""
    suffix = path.suffix.lower()
    if suffix not in VECTOR_SUFFIXES[1:] or not path.is_file():
        vectors = list(read_vectors(path, model).values())
    elif path.stat().st_size > limits.FOREIGN_VECTOR_BYTES:
        raise SteeringError(f"{path.name} is too large: the limit is {limits.FOREIGN_VECTOR_BYTES >> 20} MB.")
    elif suffix == ".pt":
        vectors = [_guarded(path, lambda: _persona(path, model, layer))]
    else:
        vectors = [_guarded(path, lambda: _offsets(path, *(_gguf if suffix == ".gguf" else _safetensors)(path), model))]
    return {vector.name: vector if layer is None else vector.at(layer) for vector in vectors}


def _guarded(path: Path, read: Callable[[], Vector]) -> Vector:
    try:
        return read()
    except SteeringError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file, and some have none.
        cause = (
            "it holds pickled objects, which are never loaded" if "weights_only" in str(error) else first_line(error)
        )
        raise SteeringError(f"{path.name} is damaged or is not a vector file: {cause}.") from error


def _gguf(path: Path) -> Contents:
    import gguf

    class BoundedReader(gguf.GGUFReader):
        """The library walks arrays item by item, so a false length would keep it busy for minutes."""

        reads = 0

        def _get(self, *arguments: Any, **options: Any) -> Any:
            self.reads += 1
            if self.reads > _GGUF_READS:
                raise ValueError("its header is far longer than a control vector's")
            return super()._get(*arguments, **options)

    reader = BoundedReader(path)
    if reader.fields["general.architecture"].contents() != "controlvector":
        raise ValueError("it is a GGUF file, but not a control vector")
    meta = reader.fields[META_KEY].contents() if META_KEY in reader.fields else None
    return {tensor.name: np.array(tensor.data) for tensor in reader.tensors}, meta


def _safetensors(path: Path) -> Contents:
    with safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name).float().numpy() for name in names}, (file.metadata() or {}).get(META_KEY)


def _offsets(path: Path, tensors: dict[str, Any], meta: str | None, model: ModelIdentity | None) -> Vector:
    offsets: dict[int, Array] = {}
    for name, tensor in tensors.items():
        if not (found := re.fullmatch(r"direction\.(\d{1,4})", name)):
            raise ValueError(f"the tensor {name[:40]!r} is not named direction.LAYER")
        offsets[int(found[1])] = _finite(tensor)
    arrays = {layer: unit(offset) for layer, offset in offsets.items()}
    lengths = {layer: float(np.linalg.norm(offset.astype(float))) for layer, offset in offsets.items()}
    if meta is None:
        if model is None:
            raise unknown_model(path)
        # With each length as the layer's norm, α = 1 steers exactly as the file does elsewhere.
        norms = {layer: length or 1.0 for layer, length in lengths.items()}
        return Vector(path.stem, arrays, tuple(sorted(arrays)), model, 1.0, norms, {"method": "imported"})
    ours = json.loads(meta)
    check_version(ours, path)
    norms = {int(layer): float(norm) for layer, norm in ours["typical_norms"].items()}
    if not all(0 < number < math.inf for number in (float(ours["alpha"]), *norms.values())):
        raise ValueError("its α or a norm is not a positive number")
    alpha, layers, units = float(ours["alpha"]), tuple(map(int, ours["layers"])), {}
    if ours["scale"] != "token":
        units = norms = dict.fromkeys(arrays, 1.0) | norms
    # The tensors are what steers elsewhere, so their lengths say how hard each layer is pushed.
    strengths = {k: length / (alpha * units.get(k, 1)) for k, length in lengths.items()}
    strengths = {} if np.allclose(list(strengths.values()), 1, 1e-4) else strengths
    # Files of version 1 hold only the α of the typical scale.
    unsigned = alpha * (norms[layers[0]] if ours["scale"] == "absolute" else 1)
    exported = Exported(float(ours.get("exported_alpha", unsigned)), ours["scale"], bool(ours["reply_only"]))
    owner, made = identity_from(ours["model"]), dict(ours["provenance"])
    return Vector(str(ours["name"]), arrays, layers, owner, alpha, norms, made, strengths, exported)


def _persona(path: Path, model: ModelIdentity | None, layer: int | None) -> Vector:
    import torch

    if not zipfile.is_zipfile(path):
        raise ValueError("it is cut short, or is a bare pickle, which is never loaded")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.FOREIGN_VECTOR_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {limits.FOREIGN_VECTOR_BYTES >> 20} MB")
    rows = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(rows, torch.Tensor) or rows.dim() != 2:
        raise ValueError("it must hold one tensor, with a row per layer")
    if model is None:
        raise unknown_model(path)
    if tuple(rows.shape) not in ((model.depth + 1, model.width), (model.depth, model.width)):
        raise SteeringError(
            f"{path.name} has shape {list(rows.shape)}, but {model.short_name} is {model.depth} × {model.width}."
        )
    # Row 0 is the embeddings, which some ports leave out.
    arrays = dict(enumerate(map(unit, _finite(rows.detach()[-model.depth :].float().numpy()))))
    if layer is None:
        raise SteeringError(f"{path.name} does not say which layer to steer: give one from 0 to {model.depth - 1}.")
    return Vector(path.stem, arrays, (layer,), model, provenance={"method": "imported"})


def _finite(tensor: Any) -> Array:
    if tensor.dtype.kind != "f" or not np.isfinite(tensor).all():
        raise ValueError("it holds something other than finite decimals")
    return np.asarray(tensor, dtype=np.float32)

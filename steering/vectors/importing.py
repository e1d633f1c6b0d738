"""Vectors from GGUF control vectors, safetensors, `.pt`, `.npy` and `.svec`."""

import json
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from steering import limits
from steering.errors import SteeringError, first_line
from steering.model.identity import ModelIdentity
from steering.storage import check_readable
from steering.vectors.description import check_version, described_vector
from steering.vectors.exporting import META_KEY
from steering.vectors.features import is_autoencoder, read_feature
from steering.vectors.files import read_vectors, unknown_model
from steering.vectors.layouts import check_mode, directions_in, unknown_layout
from steering.vectors.local_models import identity_from
from steering.vectors.operations import aimed
from steering.vectors.row_tables import EVERY_LAYER, from_table, other_model
from steering.vectors.vector import Array, Vector, unit

VECTOR_SUFFIXES = (".npz", ".gguf", ".safetensors", ".pt", ".npy", ".svec")

_GGUF_READS = 20_000

_ROW_NAME = re.compile(rf"-?\d+|{EVERY_LAYER}")

Contents = tuple[Any, str | None]
"""A file's array, or its arrays by name, and our JSON if it has any."""


def read_any(
    path: Path, model: ModelIdentity | None = None, layer: int | None = None, row: str | None = None
) -> dict[str, Vector]:
    """Every vector in a file of any kind that we read. `model` is used only if the file names none.

    `row` is the number of a row in another tool's table, or "all" to steer every layer with its one direction.
    """
    check_vector_file(path)
    readers = {
        ".gguf": _gguf,
        ".safetensors": _safetensors,
        ".pt": _torch,
        ".pth": _torch,
        ".npy": _numpy,
        ".svec": _json,
    }
    read = readers.get(path.suffix.lower())
    if read is None and not is_autoencoder(path):
        return {name: aimed(vector, layer) for name, vector in read_vectors(path, model).items()}

    def read_vector() -> Vector:
        if read is None or is_autoencoder(path):
            return from_table(path, _finite(read_feature(path, row)), model, layer, None)
        return _vector(path, *read(path), model, layer, row)

    vector = _guarded(path, read_vector)
    if row and vector.provenance.get("method") == "imported" and _ROW_NAME.fullmatch(row):
        return {row: replace(vector if row == EVERY_LAYER else aimed(vector, layer), name=f"{vector.name} {row}")}
    return {vector.name: aimed(vector, layer)}


def check_vector_file(path: Path) -> None:
    check_readable(path)
    is_foreign = path.suffix.lower() in (*VECTOR_SUFFIXES[1:], ".pth")
    most = limits.FOREIGN_VECTOR_BYTES if is_foreign else limits.VECTOR_FILE_BYTES
    if path.stat().st_size > most and not is_autoencoder(path):
        limits.check_size(path.stat().st_size, most, f"{path.name} is too large: it is")


def _guarded(path: Path, read: Callable[[], Vector]) -> Vector:
    try:
        return read()
    except SteeringError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file, and some have none.
        cause = (
            "it holds pickled objects, which are never loaded"
            if re.search("weights_only|allow_pickle|Python objects", str(error))
            else first_line(error)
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
    check_mode(path, reader.fields["glp.mode"].contents() if "glp.mode" in reader.fields else None)
    meta = reader.fields[META_KEY].contents() if META_KEY in reader.fields else None
    return {tensor.name: np.array(tensor.data) for tensor in reader.tensors}, meta


def _safetensors(path: Path) -> Contents:
    with safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name).float().numpy() for name in names}, (file.metadata() or {}).get(META_KEY)


def _torch(path: Path) -> Contents:
    import torch

    if not zipfile.is_zipfile(path):
        raise ValueError("it is cut short, or is a bare pickle, which is never loaded")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.FOREIGN_VECTOR_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {limits.FOREIGN_VECTOR_BYTES >> 20} MB")
    numbers = 0

    def as_arrays(held: Any) -> Any:
        nonlocal numbers
        numbers += held.numel() if isinstance(held, torch.Tensor) else 1
        # Strides, and dicts that are shared, can make a small file stand for a huge one.
        if 2 * numbers > limits.FOREIGN_VECTOR_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {limits.FOREIGN_VECTOR_BYTES >> 20} MB")
        if isinstance(held, torch.Tensor):
            return (held.float() if held.is_floating_point() else held).detach().numpy()
        return {key: as_arrays(value) for key, value in held.items()} if isinstance(held, dict) else held

    held = as_arrays(torch.load(path, map_location="cpu", weights_only=True))
    if not isinstance(held, dict | np.ndarray):
        raise unknown_layout(path, [type(held).__name__], "a tensor or a dict")
    return held, None


def _json(path: Path) -> Contents:
    held = json.loads(path.read_bytes())
    if not isinstance(held, dict):
        raise unknown_layout(path, [type(held).__name__], "an object with directions")
    return held, None


def _numpy(path: Path) -> Contents:
    # Mapped, so that a false shape in the header allocates nothing.
    return np.array(np.load(path, mmap_mode="r", allow_pickle=False)), None


def _vector(
    path: Path, held: Any, meta: str | None, model: ModelIdentity | None, layer: int | None, row: str | None
) -> Vector:
    held = directions_in(path, held)
    if not isinstance(held, dict):
        return from_table(path, _finite(held), model, layer, row)
    offsets = {layer: _finite(tensor) for layer, tensor in held.items()}
    if meta is None and row and _ROW_NAME.fullmatch(row):
        raise SteeringError(f"{path.name} holds one vector, with its own layers, so name no row of it.")
    return _foreign(path, offsets, model) if meta is None else _ours(path, offsets, meta)


def _foreign(path: Path, offsets: dict[int, Array], model: ModelIdentity | None) -> Vector:
    if model is None:
        raise unknown_model(path)
    shapes = {offset.shape for offset in offsets.values()}
    if shapes != {(model.width,)} or not -model.depth <= min(offsets) <= max(offsets) < model.depth:
        raise other_model(path, f"has directions of shape {list(max(shapes))} up to layer {max(offsets)}", model)
    # repeng counts back from the output with negative numbers.
    offsets = {layer % model.depth: offset for layer, offset in offsets.items()}
    arrays, lengths = _split(offsets)
    # With each length as the layer's norm, α = 1 steers exactly as the file does elsewhere.
    norms = {layer: length or 1.0 for layer, length in lengths.items()}
    # The first is the default layer, at which Geometry and Detect read it.
    strongest = max(lengths, key=lengths.__getitem__)
    if np.allclose(list(lengths.values()), lengths[strongest], rtol=0.01):  # Unit lengths say nothing of the best.
        strongest = min(lengths, key=lambda layer: abs(layer - model.default_layer))
    layers = (strongest, *sorted(lengths.keys() - {strongest}))
    return Vector(path.stem, arrays, layers, model, 1.0, norms, {"method": "imported"})


def _split(offsets: dict[int, Array]) -> tuple[dict[int, Array], dict[int, float]]:
    lengths = {layer: float(np.linalg.norm(offset.astype(float))) for layer, offset in offsets.items()}
    return {layer: unit(offset) for layer, offset in offsets.items()}, lengths


def _ours(path: Path, offsets: dict[int, Array], meta: str) -> Vector:
    description = json.loads(meta)
    check_version(description, path)
    if "exported" not in description:
        description["exported"] = _exported_before_version_3(description)
    arrays, lengths = _split(offsets)
    if "activation" in description:
        arrays[int(description["layer"])] = np.array(description["activation"], dtype=np.float32)
    vector = described_vector(str(description["name"]), arrays, identity_from(description["model"]), description)
    if description["scale"] != "token":
        vector = replace(vector, typical_norms=dict.fromkeys(arrays, 1.0) | dict(vector.typical_norms))
    units = {} if description["scale"] == "token" else vector.typical_norms
    # The tensors are what steers elsewhere, so their lengths say how hard each layer is pushed.
    alpha = float(description.get("alpha_in_tensors", vector.alpha))
    strengths = {layer: length / (alpha * units.get(layer, 1)) for layer, length in lengths.items()}
    described = [vector.strengths.get(layer, 1) for layer in strengths]
    return vector if np.allclose(list(strengths.values()), described, 1e-4) else replace(vector, strengths=strengths)


def _exported_before_version_3(description: dict[str, Any]) -> dict[str, Any]:
    # Version 1 holds only the α of the typical scale.
    unsigned = description["alpha"]
    if description["scale"] == "absolute":
        unsigned *= description["typical_norms"].get(str(description["layers"][0]), 1)
    alpha = float(description.get("exported_alpha", unsigned))
    return {"alpha": alpha, "scale": description["scale"], "reply_only": bool(description["reply_only"])}


def _finite(tensor: Any) -> Array:
    if tensor.dtype.kind != "f" or not np.isfinite(tensor).all():
        raise ValueError("it holds something other than finite decimals")
    return np.asarray(tensor, dtype=np.float32).squeeze()

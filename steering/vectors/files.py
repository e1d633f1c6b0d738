"""The vector file: an `.npz` with the author paper's keys, and JSON under `__meta__`."""

import base64
import binascii
import io
import json
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from steering import limits
from steering.arguments import checks_arguments
from steering.errors import SteeringError, first_line
from steering.model.identity import ModelIdentity
from steering.storage import check_readable, write_atomically
from steering.vectors.description import FORMAT_VERSION, check_version, describe, described_vector
from steering.vectors.layouts import unknown_layout
from steering.vectors.local_models import identity_from, stored_identity
from steering.vectors.vector import Array, Vector, unit

_META = "__meta__"
_STORED = Path("The stored vector")
_KEY = re.compile(r"(?P<name>.+)__layer-(?P<from_output>\d{1,6})", re.DOTALL)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, MemoryError)

ByLayer = dict[int, Array]


@checks_arguments
def save_vectors(vectors: Vector | Sequence[Vector], path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write one vector, or several of one model, to a file."""
    check_npz(Path(path))
    write_atomically(Path(path), vector_file_bytes(vectors), overwrite=overwrite)


def check_npz(path: Path) -> None:
    """Under another format's ending, the file could never be opened."""
    if path.suffix.lower() in (".gguf", ".safetensors", ".pt", ".pth", ".npy", ".svec", ".py"):
        raise SteeringError(
            f"A vector file ends in .npz, not {path.suffix}: write that, and then use `steering export`."
        )


def check_name(name: str) -> None:
    if not name.isprintable() or not name.strip():
        raise SteeringError(f"A vector's name must be one line of text, not {name!r}.")


def vector_file_bytes(vectors: Vector | Iterable[Vector]) -> bytes:
    listed = list(vectors) if isinstance(vectors, Iterable) else [vectors]
    if not listed or len({vector.name for vector in listed}) < len(listed):
        raise SteeringError("A vector file needs at least one vector, and a different name for each.")
    model = listed[0].model
    entries: dict[str, Any] = {}
    for vector in listed:
        vector.check_model(model)
        check_name(vector.name)
        for layer in vector.arrays:
            entries[f"{vector.name}__layer-{model.from_output(layer)}"] = vector.direction_at(layer)
    meta = {
        "format_version": FORMAT_VERSION,
        "model": stored_identity(model),
        "vectors": {vector.name: _describe(vector) for vector in listed},
    }
    entries[_META] = np.array(json.dumps(meta))
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **entries)
    return buffer.getvalue()


def read_vectors(path: Path, model: ModelIdentity | None = None, content: bytes | None = None) -> dict[str, Vector]:
    """Every vector in a file, or in its `content`. `model` is used only for a bare library, which names none."""
    if content is None:
        check_readable(path)
    entries = _read_entries(path, content)
    meta = entries.pop(_META, None)
    library = _by_name(entries, path)
    if meta is None:
        if model is None:
            raise unknown_model(path)
        return {name: _bare(name, arrays, model) for name, arrays in library.items()}
    try:
        described = json.loads(meta.item())
        check_version(described, path)
        owner = identity_from(described["model"])
        return {
            name: _restore(name, library[name], described["vectors"][name], owner)
            for name in dict.fromkeys([*described["vectors"], *library])
        }
    except SteeringError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise SteeringError(f"{path.name} is damaged: its {_META} entry does not describe its vectors.") from error


def packed_vector(vector: Vector) -> str:
    """Its file in base64, for a browser, a link or a route."""
    return base64.b64encode(vector_file_bytes(vector)).decode()


def unpacked_vector(packed: str) -> Vector:
    return next(iter(read_vectors(_STORED, content=_decoded(packed)).values()))


def repacked(packed: str) -> str:
    """In today's format, since an earlier one may hold a user's passages and paths."""
    vector, meta = unpacked_vector(packed), _read_entries(_STORED, _decoded(packed))[_META]
    return packed if json.loads(meta.item())["format_version"] == FORMAT_VERSION else packed_vector(vector)


def _decoded(packed: str) -> bytes:
    try:
        return base64.b64decode(packed.encode(), validate=True)
    except binascii.Error:
        raise SteeringError("The stored vector is damaged.") from None


def unknown_model(path: Path) -> SteeringError:
    return SteeringError(f"{path.name} does not say which model it is for: give the model too.")


def _describe(vector: Vector) -> dict[str, Any]:
    # A blend's arrays are not of unit length, and later sums depend on that.
    lengths = {layer: round(float(np.linalg.norm(array)), 6) for layer, array in vector.arrays.items()}
    return describe(vector, keeps_typed=True) | {"lengths": lengths}


def _restore(name: str, directions: ByLayer, description: dict[str, Any], model: ModelIdentity) -> Vector:
    arrays = {}
    for count, direction in directions.items():
        layer = model.from_output(count)
        length = np.float32(description["lengths"][str(layer)])
        arrays[layer] = direction.astype(np.float64) * length
    return described_vector(name, arrays, model, description)


def _bare(name: str, arrays: ByLayer, model: ModelIdentity) -> Vector:
    by_layer = {model.from_output(count): unit(array) for count, array in arrays.items()}
    layer = min(by_layer, key=lambda known: abs(known - model.default_layer))
    return Vector(name, by_layer, (layer,), model, provenance={"method": "imported"})


def _read_entries(path: Path, content: bytes | None) -> dict[str, Any]:
    def opened() -> Path | io.BytesIO:
        return path if content is None else io.BytesIO(content)

    # The server keeps what a browser sends, so less of it is allowed.
    most_meta = limits.VECTOR_META_BYTES if content is None else limits.PACKED_META_BYTES
    try:
        with zipfile.ZipFile(opened()) as archive:
            members = archive.infolist()
        meta = sum(member.file_size for member in members if member.filename.startswith(_META))
        for what, size, most in (
            ("unpacks to", sum(m.file_size for m in members), limits.VECTOR_FILE_BYTES),
            ("has a description of", meta, most_meta),
        ):
            limits.check_size(size, most, f"{path.name} {what}")
        if len(members) > limits.VECTOR_FILE_ARRAYS:
            raise SteeringError(
                f"{path.name} holds {len(members):,} arrays, more than the limit of {limits.VECTOR_FILE_ARRAYS:,}."
            )
        with np.load(opened(), allow_pickle=False) as entries:
            return {key: np.asarray(entries[key]) for key in entries.files}
    except SteeringError:
        raise
    except _DAMAGE as error:
        cause = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else first_line(error)
        raise SteeringError(f"{path.name} is damaged or is not a vector file: {cause}.") from error


def _by_name(entries: dict[str, Any], path: Path) -> dict[str, ByLayer]:
    """Arrays by vector name, then by their count from the output."""
    library: dict[str, ByLayer] = defaultdict(dict)
    for key, array in entries.items():
        match = _KEY.fullmatch(key)
        if not match:
            raise unknown_layout(path, list(entries), "arrays with names of the form NAME__layer-N")
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise SteeringError(f"{path.name} is damaged: {key!r} holds something other than finite decimals.")
        library[match["name"]][int(match["from_output"])] = array.astype(np.float32).squeeze()
    if not library:
        raise SteeringError(f"{path.name} holds no vectors.")
    return dict(library)

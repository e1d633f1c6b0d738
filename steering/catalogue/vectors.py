"""Open a vector by its shipped name or from a file."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from steering import defaults
from steering.arguments import checks_arguments
from steering.catalogue.behaviours import example_replies
from steering.catalogue.entries import entries
from steering.errors import SteeringError
from steering.model.identity import ModelIdentity
from steering.paths import PRECOMPUTED, results_folder
from steering.storage import cached_by_file, file_stamp
from steering.vectors.evidence import with_author, with_examples
from steering.vectors.files import read_vectors
from steering.vectors.importing import read_any
from steering.vectors.vector import Vector

if TYPE_CHECKING:
    from steering.model.loading import Model

AUTHORS_FILE = "authors.npz"
GALLERY_FILE = "gallery.npz"
FITTED_FILE = "fitted.npz"


def with_shipped_trait(vector: Vector) -> Vector:
    """Every variant of an entry is judged alike: an author by the classifier, and a behaviour by its examples."""
    if (entry := entries().get(vector.name)) is None:
        return vector
    if entry.kind == "author":
        return with_author(vector, entry.base)
    return with_examples(vector, [reply for _, reply in example_replies(entry.base)])


@cached_by_file
def _read_shipped(path: Path) -> list[Vector]:
    return list(map(with_shipped_trait, read_vectors(path).values()))


def shipped_vectors(root: Path = PRECOMPUTED) -> tuple[Vector, ...]:
    """Every shipped vector. Of those that share a name, the first is for that name's default model."""
    folders = [*(results_folder(name, root) for name in defaults.MODELS.values()), *sorted(root.glob("*/"))]
    files = [folder / name for folder in dict.fromkeys(folders) for name in (AUTHORS_FILE, GALLERY_FILE, FITTED_FILE)]
    return tuple(vector for file in files if file.is_file() for vector in _read_shipped(file))


def shipped_stamp() -> Hashable:
    """Changes whenever a shipped array does."""
    return tuple(map(file_stamp, sorted(PRECOMPUTED.glob("*/*.npz"))))


def find_shipped(name: str, model: ModelIdentity | None = None) -> Vector | None:
    for vector in shipped_vectors():
        if vector.name == name.strip().lower() and model in (None, vector.model):
            return vector
    return None


@checks_arguments
def load_vectors(
    path: str | os.PathLike[str], model: "Model | None" = None, layer: int | None = None
) -> dict[str, Vector]:
    """Every vector in a file, by name. A file that does not name its model needs it, and a `.pt` its layer too."""
    vectors = read_any(Path(path).expanduser(), model.identity if model else None, layer)
    if model:
        for vector in vectors.values():
            vector.check_model(model.identity)
    return vectors


def open_vector(
    source: str | os.PathLike[str], model: "Model | None" = None, name: str | None = None, layer: int | None = None
) -> Vector:
    """A shipped vector by name, as made for its default model, or the vector in a file."""
    if isinstance(source, str) and (shipped := find_shipped(source)):
        return shipped if layer is None else shipped.at(layer)
    if not Path(source).expanduser().is_file():
        names = ", ".join(entry.name for entry in entries().values() if not entry.variant)
        raise SteeringError(f"There is no file or shipped vector named {os.fspath(source)!r}; shipped are {names}.")
    vectors = load_vectors(source, model, layer)
    if name is None and len(vectors) == 1:
        return next(iter(vectors.values()))
    if name is None or name not in vectors:
        raise SteeringError(f"{Path(source).name} holds {', '.join(vectors)}: choose one of these by name.")
    return vectors[name]

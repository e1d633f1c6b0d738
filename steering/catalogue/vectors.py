"""Open a vector by its shipped name or from a file."""

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from steering import defaults
from steering.arguments import checks_arguments
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import example_replies, whole_gallery
from steering.catalogue.entries import Entry, entries, entry_named
from steering.errors import SteeringError
from steering.model.identity import ModelIdentity
from steering.model.loading import Model
from steering.paths import PRECOMPUTED, results_folder
from steering.storage import cached_by_file, file_stamp
from steering.vectors.files import read_vectors
from steering.vectors.importing import read_any
from steering.vectors.operations import aimed
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector

AUTHORS_FILE = "authors.npz"
GALLERY_FILE = "gallery.npz"
FITTED_FILE = "fitted.npz"
VECTOR_FILES = (AUTHORS_FILE, GALLERY_FILE, FITTED_FILE, "earlier.npz")


def trait_of(entry: Entry) -> Trait:
    """Every variant of an entry is scored alike: an author by the classifier, and a behaviour by its examples."""
    if entry.kind == "author":
        return Trait(authors=(entry.base,), privacy="public")
    shown = Trait.shown_by([reply for _, reply in example_replies(entry.base)])
    return replace(shown, descriptions=whole_gallery()[entry.base].pairs, privacy="public")


def with_shipped_trait(vector: Vector) -> Vector:
    entry = entries().get(vector.name)
    return replace(vector, trait=trait_of(entry)) if entry else vector


@cached_by_file
def _read_shipped(path: Path) -> list[Vector]:
    return list(map(with_shipped_trait, read_vectors(path).values()))


def shipped_vectors(root: Path = PRECOMPUTED) -> tuple[Vector, ...]:
    """Every shipped vector. Of those that share a name, the first is for that name's default model."""
    folders = [*(results_folder(name, root) for name in defaults.MODELS.values()), *sorted(root.glob("*/"))]
    files = [folder / name for folder in dict.fromkeys(folders) for name in VECTOR_FILES]
    return tuple(vector for file in files if file.is_file() for vector in _read_shipped(file))


def shipped_stamp() -> Hashable:
    """Changes whenever a shipped array does."""
    return tuple(map(file_stamp, sorted(PRECOMPUTED.glob("*/*.npz"))))


def find_shipped(name: str, model: ModelIdentity | None = None) -> Vector | None:
    entry = entry_named(name)
    for vector in shipped_vectors():
        if entry and vector.name == entry.name and model in (None, vector.model):
            return vector
    return None


@checks_arguments
def load_vectors(
    path: str | os.PathLike[str], model: Model | None = None, layer: int | None = None
) -> dict[str, Vector]:
    """Every vector in a file, by name. A file that does not name its model needs it, and a `.pt` its layer too."""
    return _read_for(model, path, layer, None)


def _read_for(
    model: Model | None, path: str | os.PathLike[str], layer: int | None, row: str | None
) -> dict[str, Vector]:
    vectors = read_any(Path(path).expanduser(), model.identity if model else None, layer, row)
    if model is None:
        return vectors
    return {name: _for_model(vector, model) for name, vector in vectors.items()}


def _for_model(vector: Vector, model: "Model") -> Vector:
    """Another tool's file lacks the typical norms, which an export needs once the model is no longer at hand."""
    vector.check_model(model.identity)
    if set(vector.layers) <= vector.typical_norms.keys():
        return vector
    return replace(vector, typical_norms={**model.typical_norms, **vector.typical_norms})


def open_vector(
    source: str | os.PathLike[str], model: Model | None = None, name: str | None = None, layer: int | None = None
) -> Vector:
    """A shipped vector by name, as made for its default model, or the vector in a file."""
    shipped = find_shipped(source) if isinstance(source, str) else None
    if shipped:
        return aimed(shipped, layer)
    if not Path(source).expanduser().is_file():
        names = ", ".join(entry.name for entry in entries().values() if not entry.variant and not entry.hidden)
        raise SteeringError(f"There is no file or shipped vector named {os.fspath(source)!r}; shipped are {names}.")
    vectors = _read_for(model, source, layer, name)
    if name is None and len(vectors) == 1:
        return next(iter(vectors.values()))
    if name is None or name not in vectors:
        raise SteeringError(f"{Path(source).name} holds {', '.join(vectors)}: choose one of these by name.")
    return vectors[name]


def instruction_of(vector: Vector) -> str:
    """What one would ask of a model to get the vector's effect with no vector. Empty if nothing says."""
    opposed = vector.trait.opposed
    for name, behaviour in whole_gallery().items():
        if replace(vector.trait, opposed=False) == trait_of(entries()[name]):
            return behaviour.opposite_instruction if opposed else behaviour.instruction
    if len(vector.trait.authors) == 1 and vector.trait.authors[0] in authors() and not opposed:
        return authors()[vector.trait.authors[0]].instruction
    return next((unwanted if opposed else wanted for wanted, unwanted in vector.trait.descriptions), "")

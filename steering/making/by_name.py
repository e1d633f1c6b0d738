"""The vector that a name stands for: shipped, made now for another model, or in a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steering.arguments import checks_arguments
from steering.catalogue.authors import REAL, REWRITES, authors, read_rewrites
from steering.catalogue.behaviours import Behaviour, example_replies, gallery
from steering.catalogue.entries import FITTED, Entry, entries
from steering.catalogue.profiles import SMOLLM2
from steering.catalogue.vectors import find_shipped, load_vectors, open_vector, with_shipped_trait
from steering.defaults import Precision
from steering.errors import SteeringError
from steering.making.autoencoders import Source
from steering.making.compiling import compile_vector
from steering.making.fitting.training import fit_vector
from steering.making.means import extract_vectors
from steering.making.references import build_references, reference_vector
from steering.model.loading import Model, load_model
from steering.progress import Progress, silent
from steering.storage import check_readable
from steering.texts.obscenity import is_obscene
from steering.texts.pairs import Example
from steering.texts.passages import MOST_PASSAGES
from steering.vectors.vector import Vector

# Enough for a steady direction, and a short wait in the page.
_ON_DEMAND_PASSAGES = 48


def compile_behaviour(
    model: Model, behaviour: Behaviour, progress: Progress, reconstructor: Source | None = None
) -> Vector:
    progress(f"Compiling {behaviour.name}", 0, 0)
    positives, negatives = zip(*behaviour.pairs, strict=True)
    vector = compile_vector(
        model, positives, negatives, name=behaviour.name, reconstructor=reconstructor, progress=progress
    )
    return replace(vector, alpha=behaviour.alpha) if behaviour.alpha and model.identity == SMOLLM2.identity else vector


def fit_entry(model: Model, entry: Entry, progress: Progress, passages: Sequence[str] = ()) -> Vector:
    """A behaviour on its example replies. An author on real passages if given, and otherwise on the rewrites."""
    examples: Sequence[str | Example]
    if entry.kind == "behaviour":
        examples, texts = example_replies(entry.base), "model-written replies"
    else:
        written = passages or read_rewrites(MOST_PASSAGES)[entry.base].texts
        examples, texts = [text for text in written if not is_obscene(text)], REAL if passages else REWRITES
    vector = fit_vector(model, examples, name=entry.name, progress=progress)
    return replace(vector, provenance={**vector.provenance, "texts": texts})


def named_vector(model: Model, name: str, progress: Progress = silent, reconstructor: Source | None = None) -> Vector:
    """The shipped vector for this model, or the same one built now."""
    if name in gallery() and reconstructor:
        return with_shipped_trait(compile_behaviour(model, gallery()[name], progress, reconstructor))
    return find_shipped(name, model.identity) or with_shipped_trait(_built_now(model, name, progress))


def _built_now(model: Model, name: str, progress: Progress) -> Vector:
    if name in authors():  # The real passages are not shipped, so these come from the rewrites.
        passages = {author: sample.texts for author, sample in read_rewrites(_ON_DEMAND_PASSAGES).items()}
        vector = extract_vectors(model, passages, progress=progress)[name]
        return replace(vector, provenance={**vector.provenance, "texts": REWRITES})
    if (entry := entries().get(name)) and entry.variant == FITTED:
        return fit_entry(model, entry, progress)
    if entry and (behaviour := gallery().get(entry.base)):
        vector = compile_behaviour(model, behaviour, progress)
        if not entry.variant:
            return vector
        return reference_vector(model, vector, build_references(model, [behaviour], [vector.layer], progress)[0])
    if entry:
        raise SteeringError(f"{name!r} exists for the default author model only: use {entry.base!r}.")
    raise SteeringError(f"There is no shipped vector named {name!r}.")


@checks_arguments
def load_vector(
    source: str | os.PathLike[str],
    model: Model | None = None,
    name: str | None = None,
    layer: int | None = None,
    *,
    progress: Progress = silent,
) -> Vector:
    """A shipped vector by name, or the vector in a file.

    `model` picks the shipped vector for that model, which is made now if none ships. `name` picks one from a file.
    """
    if model and isinstance(source, str) and (shipped := find_shipped(source)):
        vector = named_vector(model, shipped.name, progress)
        return vector if layer is None else vector.at(layer)
    return open_vector(source, model, name, layer)


def open_with_model(
    source: str,
    name: str | None,
    model_name: str | None,
    device: str | None,
    precision: Precision,
    progress: Progress,
    layer: int | None = None,
) -> tuple[Model, Vector]:
    """With no model named, the vector's own. A shipped name on another model is built on demand."""
    if model_name and not find_shipped(source):
        check_readable(Path(source).expanduser())
    model = load_model(
        model_name or open_vector(source, name=name, layer=layer).model.name, device, precision, progress
    )
    return model, load_vector(source, model, name, layer, progress=progress)


def open_several(
    sources: Sequence[str], model_name: str | None, device: str | None, precision: Precision, progress: Progress
) -> tuple[Model, list[Vector]]:
    """Every vector that these shipped names and files stand for."""

    def opened(source: str, model: Model | None) -> list[Vector]:
        if shipped := find_shipped(source):
            return [named_vector(model, shipped.name, progress) if model else shipped]
        return list(load_vectors(source, model).values()) if Path(source).is_file() else [open_vector(source)]

    model = load_model(model_name or opened(sources[0], None)[0].model.name, device, precision, progress)
    return model, [vector for source in sources for vector in opened(source, model)]

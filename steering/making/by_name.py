"""The vector that a name stands for: shipped, made now for another model, or in a file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from steering.arguments import checks_arguments
from steering.catalogue.authors import REAL, REWRITES, authors, read_rewrites
from steering.catalogue.behaviours import Behaviour, fitted_replies, gallery
from steering.catalogue.entries import Entry, entry_named
from steering.catalogue.vectors import find_shipped, load_vectors, open_vector, with_shipped_trait
from steering.defaults import Precision
from steering.errors import SteeringError
from steering.making.autoencoders import Source
from steering.making.compiling import quick_vector
from steering.making.fitting.requests import fit_request
from steering.making.fitting.training import fit_vector
from steering.making.means import extract_vectors
from steering.making.references import build_references, reference_vector
from steering.model.loading import Model, load_model, refuse_past_context
from steering.model.profiles import name_to_load, ships_reconstructor
from steering.progress import Progress, last, silent
from steering.texts.obscenity import is_obscene
from steering.texts.passages import MOST_PASSAGES
from steering.vectors.importing import check_vector_file
from steering.vectors.operations import aimed
from steering.vectors.vector import Vector

# Enough for a steady direction, and a short wait in the page.
_ON_DEMAND_PASSAGES = 48


def compile_behaviour(
    model: Model, behaviour: Behaviour, progress: Progress, reconstructor: Source | None = None
) -> Vector:
    progress(f"Compiling {behaviour.name}", 0, 0)
    name = f"{behaviour.name}-reconstructor"
    vector = quick_vector(model, behaviour.pairs, name=name, reconstructor=reconstructor, progress=progress)
    was_tuned = ships_reconstructor(model.identity)
    return replace(vector, alpha=behaviour.alpha) if behaviour.alpha and was_tuned else vector


def fit_entry(model: Model, entry: Entry, progress: Progress, passages: Sequence[str] = ()) -> Vector:
    """On its example replies. But a base model's author is fitted on real passages, or else on the rewrites."""
    if entry.kind == "behaviour" or model.tokenizer.is_chat:
        instruction = (gallery() if entry.kind == "behaviour" else authors())[entry.base].instruction
        request = [(instruction, "")]
        steps = fit_request(model, request, entry.name, examples=fitted_replies(entry.base), progress=progress)
        vector, texts = last(step for step in steps if isinstance(step, Vector)), "model-written replies"
    else:
        written = passages or read_rewrites(MOST_PASSAGES)[entry.base].texts
        clean = [text for text in written if not is_obscene(text)]
        vector, texts = fit_vector(model, clean, name=entry.name, progress=progress), REAL if passages else REWRITES
    return replace(vector, provenance={**vector.provenance, "texts": texts})


def named_vector(model: Model, name: str, progress: Progress = silent, reconstructor: Source | None = None) -> Vector:
    """The shipped vector for this model, or the same one built now."""
    entry = entry_named(name)
    if entry is None or entry.hidden:
        raise SteeringError(f"There is no shipped vector named {name!r}.")
    if entry.variant == "reconstructor" and reconstructor:
        return with_shipped_trait(compile_behaviour(model, gallery()[entry.base], progress, reconstructor))
    return find_shipped(entry.name, model.identity) or with_shipped_trait(_built_now(model, entry, progress))


def _built_now(model: Model, entry: Entry, progress: Progress) -> Vector:
    if entry.is_fitted:
        return fit_entry(model, entry, progress)
    if entry.variant == "mean":  # The real passages are not shipped, so these come from the rewrites.
        passages = {author: sample.texts for author, sample in read_rewrites(_ON_DEMAND_PASSAGES).items()}
        vector = extract_vectors(model, passages, progress=progress)[entry.base]
        return replace(vector, name=entry.name, provenance={**vector.provenance, "texts": REWRITES})
    if entry.kind == "author":
        raise SteeringError(f"{entry.name!r} exists for the default author model only: use '{entry.base}-mean'.")
    behaviour = gallery()[entry.base]
    compiled = compile_behaviour(model, behaviour, progress)
    if entry.variant == "reconstructor":
        return compiled
    (reference,) = build_references(model, [behaviour], [compiled.layer], progress)
    return reference_vector(model, compiled, reference)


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

    `model` picks the shipped vector for that model, which is made now if none ships. `name` picks one from a file,
    or a row of another tool's table by its number.
    """
    if model and isinstance(source, str) and entry_named(source):
        return aimed(named_vector(model, source, progress), layer)
    return open_vector(source, model, name, layer)


def open_with_model(
    source: str,
    name: str | None,
    model_name: str | None,
    device: str | None,
    precision: Precision,
    progress: Progress,
    layer: int | None = None,
    texts: Iterable[str] = (),
) -> tuple[Model, Vector]:
    """With no model named, the vector's own. A shipped name on another model is built on demand.

    `texts` are what the model will read.
    """
    if model_name and not find_shipped(source):
        check_vector_file(Path(source).expanduser())
    model_name = model_name or name_to_load(open_vector(source, name=name, layer=layer).model)
    refuse_past_context(model_name, texts)
    model = load_model(model_name, device, precision, progress)
    return model, load_vector(source, model, name, layer, progress=progress)


def open_several(
    sources: Sequence[str], model_name: str | None, device: str | None, precision: Precision, progress: Progress
) -> tuple[Model, list[Vector]]:
    """Every vector that these shipped names and files stand for."""

    def opened(source: str, model: Model | None) -> list[Vector]:
        shipped = find_shipped(source)
        if shipped:
            return [named_vector(model, shipped.name, progress) if model else shipped]
        return list(load_vectors(source, model).values()) if Path(source).is_file() else [open_vector(source)]

    model = load_model(model_name or name_to_load(opened(sources[0], None)[0].model), device, precision, progress)
    return model, [vector for source in sources for vector in opened(source, model)]

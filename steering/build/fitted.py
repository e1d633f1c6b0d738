"""The shipped fitted vectors: a base model's on real passages, and a chat model's on example replies."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from steering.build.authors import held_out_works
from steering.catalogue.authors import authors
from steering.catalogue.entries import Entry, entries
from steering.making.by_name import fit_entry
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.passages import Sample
from steering.vectors.files import packed_vector, read_vectors, unpacked_vector
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector

# A fit reads a passage's opening. A terse author's voice is in short sentences, so those openings are chosen.
_TERSE_PASSAGES = 120
_OPENING_CHARACTERS = 200


def build_fitted(model: Model, real: Mapping[str, Sample], path: Path, progress: Progress) -> list[Vector]:
    """With no real passages, a base model's authors are kept from the file at `path`."""
    kept = read_vectors(path) if path.is_file() else {}
    vectors = []
    for entry in entries().values():
        if entry.variant:
            continue
        if model.tokenizer.is_chat:
            fit = functools.partial(fit_entry, model, entry, progress)
            vectors.append(_as_shipped(resumable_fit(model, [entry.name], fit)))
        elif entry.kind == "author" and real:
            vectors.append(_as_shipped(_fit_author(model, entry, real, path.parent.name, progress)))
        elif entry.name in kept:
            vectors.append(kept[entry.name])
    return vectors


def _fit_author(model: Model, entry: Entry, real: Mapping[str, Sample], folder: str, progress: Progress) -> Vector:
    held_out = held_out_works(real)[entry.base]
    passages = [passage for passage in real[entry.base].passages if passage.work != held_out]
    if authors()[entry.base].is_terse:
        passages = sorted(passages, key=lambda passage: -_opening_sentences(passage.text))[:_TERSE_PASSAGES]
    texts = [passage.text for passage in passages]
    vector = resumable_fit(model, [entry.name, texts], functools.partial(fit_entry, model, entry, progress, texts))
    provenance = {**vector.provenance, "sources": sorted({passage.work for passage in passages})}
    return replace(vector, alpha=authors()[entry.base].fitted_alphas.get(folder, vector.alpha), provenance=provenance)


def _opening_sentences(text: str) -> int:
    return sum(map(text[:_OPENING_CHARACTERS].count, ".?!"))


def _as_shipped(vector: Vector) -> Vector:
    """The catalogue knows a shipped vector's trait, so the file needs no excerpts."""
    provenance = {key: value for key, value in vector.provenance.items() if key != "replies"}
    return replace(vector, provenance=provenance, trait=Trait())


def resumable_fit(model: Model, inputs: Sequence[object], fit: Callable[[], Vector]) -> Vector:
    """A fit that is kept on disk until its inputs, or anything that the fit depends on, change."""
    return unpacked_vector(resumable_json(model, inputs, lambda: packed_vector(fit())))

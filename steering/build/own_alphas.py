"""Measure the own α of the shipped vectors that follow a write-up's recipe. A fit measures its own."""

from dataclasses import replace
from pathlib import Path

from steering.catalogue.entries import entries
from steering.catalogue.vectors import trait_of
from steering.making.own_alpha import with_own_alpha
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.files import read_vectors, save_vectors


def measure_own_alphas(model: Model, path: Path, progress: Progress) -> None:
    """Each search starts from the α for every token, so that a second run finds what the first did."""
    vectors = []
    for vector in read_vectors(path).values():
        entry = entries()[vector.name]
        if entry.featured:
            unmeasured = replace(vector, alpha=vector.every_token_alpha, every_token_ratio=1.0, trait=trait_of(entry))
            vector = replace(with_own_alpha(model, unmeasured, progress), trait=vector.trait)
        vectors.append(vector)
    save_vectors(vectors, path, overwrite=True)

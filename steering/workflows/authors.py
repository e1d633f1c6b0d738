"""The shipped authors' vectors: built from real passages, or on demand from the model-written rewrites."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from steering.errors import SteeringError
from steering.model.activations import Array, text_span
from steering.model.loading import Model
from steering.paths import ASSETS, results_folder
from steering.progress import Progress
from steering.texts.passages import Sample, read_passages
from steering.vectors.extraction import extract_vectors, vector_between
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.resuming import resumable_means

# Enough for a steady direction, and a short wait in the page.
_ON_DEMAND_PASSAGES = 48


def read_rewrites(most: int) -> dict[str, Sample]:
    return read_passages(sorted((ASSETS / "style_pairs").glob("*.jsonl")), most=most)


def read_real_passages(path: Path, most: int) -> dict[str, Sample]:
    samples = read_passages([path], most=most)
    if missing := [author for author in catalogue.authors() if author not in samples]:
        raise SteeringError(f"{path.name} has no passages by {' or '.join(missing)}.")
    return {author: samples[author] for author in catalogue.authors()}


def authors_on_demand(model: Model, progress: Progress) -> dict[str, Vector]:
    """For a model with no shipped vectors. The real passages are not shipped, so these come from the rewrites."""
    passages = {author: sample.texts for author, sample in read_rewrites(_ON_DEMAND_PASSAGES).items()}
    return {
        author: replace(vector, provenance={**vector.provenance, "texts": "model-written rewrites"})
        for author, vector in extract_vectors(model, passages, progress=progress).items()
    }


def build_authors(model: Model, samples: Mapping[str, Sample], progress: Progress) -> list[Vector]:
    """Each author's mean over real passages minus the mean of all, at their tuned layers and α."""
    means = {
        author: _passage_means(model, sample.texts, f"Reading {author}", progress) for author, sample in samples.items()
    }
    overall = np.concatenate(list(means.values())).mean(0)
    vectors = []
    for author, sample in samples.items():
        works = sorted({passage.work for passage in sample.passages} - {""})
        provenance = {
            "method": "author minus all",
            "texts": "real passages",
            "sources": works,
            "passages": len(means[author]),
        }
        vectors.append(_tuned(vector_between(model, author, means[author].mean(0), overall, None, provenance)))
    return vectors


def _passage_means(model: Model, texts: list[str], label: str, progress: Progress) -> Array:
    spans = sorted((text_span(model, text, "passage") for text in texts), key=lambda span: len(span.tokens))
    return resumable_means(model, spans, range(model.identity.depth), progress, label)


def _tuned(vector: Vector) -> Vector:
    setting = catalogue.authors()[vector.name].get(results_folder(vector.model.name).name)
    return replace(vector.at(*setting["layers"]), alpha=setting["alpha"]) if setting else vector

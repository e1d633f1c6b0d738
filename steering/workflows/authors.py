"""The shipped authors' vectors: built from real passages and rewrites, or on demand from the rewrites alone."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from steering.errors import SteeringError
from steering.model.activations import Array, text_span
from steering.model.loading import Model
from steering.paths import ASSETS, results_folder
from steering.progress import Progress
from steering.texts.passages import MOST_PASSAGES, Sample, read_passages
from steering.vectors.extraction import extract_vectors, vector_between
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.resuming import resumable_means
from steering.workflows.unsteered import unsteered_texts

_REAL, _REWRITES = "real passages", "model-written rewrites"
VARIANTS = {
    "real": (_REAL, "all"),
    "neutral": (_REAL, "the model's own text"),
    "mixed": (_REAL, "half all, half the model's own text"),
    "rewrites": (_REWRITES, "all"),
    "paired": (_REWRITES, "the paired originals"),
}
"""Each way to make an author's vector: from which texts, and minus what."""

# Enough for a steady direction, and a short wait in the page.
_ON_DEMAND_PASSAGES = 48


def read_rewrites(most: int) -> dict[str, Sample]:
    return read_passages(sorted((ASSETS / "style_pairs").glob("*.jsonl")), most=most)


def neutral_passages(most: int) -> list[str]:
    """Plain modern prose: the originals of the rewrites."""
    return [passage.original for passage in read_rewrites(most)["austen"].passages]


def read_real_passages(path: Path, most: int) -> dict[str, Sample]:
    samples = read_passages([path], most=most)
    if missing := [author for author in catalogue.authors() if author not in samples]:
        raise SteeringError(f"{path.name} has no passages by {' or '.join(missing)}.")
    return {author: samples[author] for author in catalogue.authors()}


def authors_on_demand(model: Model, progress: Progress) -> dict[str, Vector]:
    """For a model with no shipped vectors. The real passages are not shipped, so these come from the rewrites."""
    passages = {author: sample.texts for author, sample in read_rewrites(_ON_DEMAND_PASSAGES).items()}
    return {
        author: replace(vector, provenance={**vector.provenance, "texts": _REWRITES})
        for author, vector in extract_vectors(model, passages, progress=progress).items()
    }


def build_authors(model: Model, real: Mapping[str, Sample], progress: Progress) -> list[Vector]:
    """Each author's chosen variant under the plain name, then every variant. A chat model gets the first only."""
    samples = {_REAL: real} if model.tokenizer.is_chat else {_REAL: real, _REWRITES: read_rewrites(MOST_PASSAGES)}
    means = {
        texts: {author: _mean(model, sample.texts, f"Reading {author}", progress) for author, sample in group.items()}
        for texts, group in samples.items()
    }
    contrasts = {"real": np.mean(list(means[_REAL].values()), 0)}
    if _REWRITES in means:
        contrasts["neutral"] = _mean(model, unsteered_texts(model, progress), "Reading unsteered text", progress)
        contrasts["mixed"] = (contrasts["real"] + contrasts["neutral"]) / 2
        contrasts["rewrites"] = np.mean(list(means[_REWRITES].values()), 0)
        contrasts["paired"] = _mean(model, neutral_passages(MOST_PASSAGES), "Reading the originals", progress)

    plain, variants = [], {}
    for author, entry in catalogue.authors().items():
        for variant, contrast in contrasts.items():
            texts, minus = VARIANTS[variant]
            passages = samples[texts][author].passages
            works = sorted({passage.work for passage in passages} - {""})
            made = {"method": f"author minus {minus}", "texts": texts, "sources": works, "passages": len(passages)}
            name = f"{author}-{variant}"
            variants[name] = vector_between(model, name, means[texts][author], contrast, None, made)
        setting = entry.get(results_folder(model.name).name, {})
        best = variants[f"{author}-{setting.get('variant', 'real')}"]
        best = best.at(*setting.get("layers", best.layers))
        plain.append(replace(best, name=author, alpha=setting.get("alpha", best.alpha)))
    return plain + list(variants.values()) * (len(contrasts) > 1)


def _mean(model: Model, texts: list[str], label: str, progress: Progress) -> Array:
    spans = sorted((text_span(model, text, "passage") for text in texts), key=lambda span: len(span.tokens))
    return np.asarray(resumable_means(model, spans, range(model.identity.depth), progress, label).mean(0))

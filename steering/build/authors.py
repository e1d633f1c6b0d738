"""The shipped authors' vectors: from real passages and from rewrites."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from steering.build.unsteered import unsteered_texts
from steering.catalogue.authors import REAL, REWRITES, VARIANTS, authors, neutral_passages, read_rewrites
from steering.errors import SteeringError
from steering.making.means import author_vectors, passage_means
from steering.model.loading import Model
from steering.model.profiles import profile_of
from steering.progress import Progress
from steering.texts.passages import MOST_PASSAGES, Sample, read_passages
from steering.vectors.vector import Vector


def read_real_passages(path: Path, most: int) -> dict[str, Sample]:
    samples = read_passages([path], most=most)
    missing = [author for author in authors() if author not in samples]
    if missing:
        raise SteeringError(f"{path.name} has no passages by {' or '.join(missing)}.")
    return {author: samples[author] for author in authors()}


def held_out_works(real: Mapping[str, Sample]) -> dict[str, str]:
    """One work of each author, which is kept apart from the rest wherever something is fitted and then checked."""
    return {author: max(passage.work for passage in sample.passages) for author, sample in real.items()}


def held_out_passages(real: Mapping[str, Sample], most: int = MOST_PASSAGES) -> dict[str, list[str]]:
    return {a: [p.text for p in real[a].passages if p.work == work][:most] for a, work in held_out_works(real).items()}


def build_authors(model: Model, real: Mapping[str, Sample], progress: Progress) -> list[Vector]:
    """Each author's chosen variant as NAME-mean, then every variant. A chat model gets the first only."""
    samples = {REAL: real} if model.tokenizer.is_chat else {REAL: real, REWRITES: read_rewrites(MOST_PASSAGES)}
    read = functools.partial(passage_means, model, progress=progress, resumable=True)
    means = {texts: {author: read(s.texts) for author, s in group.items()} for texts, group in samples.items()}
    contrasts = {"real": list(means[REAL].values())}
    if REWRITES in means:
        contrasts["neutral"] = [read(unsteered_texts(model, progress))]
        contrasts["mixed"] = [np.concatenate(contrasts[half]).mean(0, keepdims=True) for half in ("real", "neutral")]
        contrasts["rewrites"] = list(means[REWRITES].values())
        contrasts["paired"] = [read(neutral_passages(MOST_PASSAGES))]

    variants = {}
    for variant, contrast in contrasts.items():
        texts, minus = VARIANTS[variant]
        for author, vector in author_vectors(model, means[texts], dict.fromkeys(real, contrast), minus, None).items():
            works = sorted({passage.work for passage in samples[texts][author].passages} - {""})
            made = {**vector.provenance, "texts": texts, "sources": works}
            variants[author, variant] = replace(vector, name=f"{author}-{variant}", provenance=made)
    chosen, profile = [], profile_of(model.identity)
    for name, entry in authors().items():
        setting = entry.models[profile.folder.name] if profile else {}
        best = variants[name, setting.get("variant", "real")]
        best = best.at(*setting.get("layers", best.layers))
        chosen.append(replace(best, name=f"{name}-mean", alpha=setting.get("alpha", best.alpha)))
    return chosen + list(variants.values()) if len(contrasts) > 1 else chosen

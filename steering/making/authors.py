"""A user's passages to vectors, with a sign of whether there was enough text."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from steering.catalogue.authors import neutral_passages
from steering.defaults import Against
from steering.errors import SteeringError
from steering.making.fitting.training import fit_vector
from steering.making.means import author_vectors, passage_means, shown_by_passages
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.passages import Sample
from steering.vectors.vector import Vector

STEADY_AGREEMENT = 0.8

_NEUTRAL_PASSAGES = 120
_FEWEST_CHARACTERS = 20
_FEWEST_CHARACTERS_ALONE = 200


def check_samples(samples: Mapping[str, Sample], against: Against | Sequence[str] | None) -> None:
    if not samples:
        raise SteeringError("There is no text: paste some, or choose a file.")
    if against == "all" and len(samples) < 2:
        raise SteeringError("The mean of all needs at least two authors: use the neutral contrast for one.")
    fewest = _FEWEST_CHARACTERS_ALONE if len(samples) == 1 and not isinstance(against, list) else _FEWEST_CHARACTERS
    for author, sample in samples.items():
        length = sum(map(len, sample.texts))
        if length < fewest:
            raise SteeringError(
                f"The text for {author!r} is too short: {length} characters, and the least is {fewest}. "
                "A thousand words or more give a steady vector."
            )
        if against == "paired" and not all(passage.original for passage in sample.passages):
            raise SteeringError(f"The paired contrast needs an original_text in every row, and {author!r} lacks some.")


def extract_authors(
    model: Model,
    samples: Mapping[str, Sample],
    against: Against | Sequence[str] | None,
    progress: Progress,
    layer: int | None = None,
) -> list[Vector]:
    """One vector per author. By default several are set against the mean of all, and one against neutral prose."""
    check_samples(samples, against)
    against = against or ("all" if len(samples) > 1 else "neutral")
    read = functools.partial(passage_means, model, progress=progress, layer=layer)
    means = {author: read(sample.texts) for author, sample in samples.items()}
    if against == "paired":
        contrasts = {author: [read([p.original for p in sample.passages])] for author, sample in samples.items()}
    elif against == "all":
        contrasts = {author: list(means.values()) for author in means}
    else:
        shared = read(neutral_passages(_NEUTRAL_PASSAGES) if isinstance(against, str) else against)
        contrasts = {author: [shared] for author in means}
    vectors = author_vectors(model, means, contrasts, against if isinstance(against, str) else "contrast", layer)
    extracted = []
    for name, vector in vectors.items():
        counted = replace(vector, provenance={**vector.provenance, "out_of": samples[name].total})
        extracted.append(shown_by_passages(counted, samples[name].texts))
    return extracted


def fit_authors(
    model: Model, samples: Mapping[str, Sample], progress: Progress, contrast: Sequence[str] = (), seed: int = 0
) -> list[Vector]:
    """One vector per author, fitted to their passages."""
    check_samples(samples, list(contrast) or None)
    vectors = []
    for author, sample in samples.items():
        vector = fit_vector(model, sample.texts, contrast, name=author, seed=seed, progress=progress)
        made = {"texts": "passages", "out_of": sample.total}
        vectors.append(replace(vector, provenance={**vector.provenance, **made}))
    return vectors


def advice_on(vector: Vector) -> str:
    if vector.is_fitted:
        return f"It was {vector.origin}."
    made = vector.provenance
    unit = "pair" if made.get("texts") == "contrast pairs" else "passage"
    sampled = f"a sample of {made['passages']:,} distinct {unit}s out of {made['out_of']:,}"
    read = sampled if made["passages"] < made["out_of"] else f"{made['passages']:,} {unit}(s)"
    if made["split_half"] is None:
        return f"Read {read}, too few to split in half: give more text."
    enough = "that is enough text" if made["split_half"] >= STEADY_AGREEMENT else "more text would steady it"
    return f"Read {read}. Split-half agreement is {made['split_half']:.2f}: {enough}."

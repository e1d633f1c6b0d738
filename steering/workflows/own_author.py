"""A user's passages to vectors, with a sign of whether there was enough text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from steering.defaults import Against
from steering.errors import SteeringError
from steering.model.activations import Array, mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.passages import Sample
from steering.vectors.extraction import vector_between
from steering.vectors.vector import Vector, unit
from steering.workflows.authors import neutral_passages
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.recipes import packed_recipe

STEADY_AGREEMENT = 0.8

_NEUTRAL_PASSAGES = 120
_EXEMPLARS = 32
_FEWEST_CHARACTERS = 20
_FEWEST_CHARACTERS_ALONE = 200


def check_samples(samples: Mapping[str, Sample], against: Against | Sequence[str] | None) -> None:
    if not samples:
        raise SteeringError("There is no text: paste some, or choose a file.")
    if against == "all" and len(samples) < 2:
        raise SteeringError("The mean of all needs at least two authors: use the neutral contrast for one.")
    fewest = _FEWEST_CHARACTERS_ALONE if len(samples) == 1 and not isinstance(against, list) else _FEWEST_CHARACTERS
    for author, sample in samples.items():
        if (length := sum(map(len, sample.texts))) < fewest:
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
    if layer is not None:
        model.identity.check_layer(layer)
    against = against or ("all" if len(samples) > 1 else "neutral")

    def read(texts: Sequence[str]) -> Array:
        spans = [text_span(model, text, "passage") for text in texts]
        return mean_activations(model, spans, range(model.identity.depth), progress)

    means = {author: read(sample.texts) for author, sample in samples.items()}
    if against == "paired":
        contrasts = {author: [read([p.original for p in sample.passages])] for author, sample in samples.items()}
    elif against == "all":
        contrasts = {author: list(means.values()) for author in means}
    else:
        texts = neutral_passages(_NEUTRAL_PASSAGES) if isinstance(against, str) else against
        shared = read(texts)
        contrasts = {author: [shared] for author in means}
    method = f"author minus {against if isinstance(against, str) else 'contrast'}"

    vectors = []
    for author, own in means.items():
        made = {"method": method, "sources": list(samples), "passages": len(own), "out_of": samples[author].total}
        vector = vector_between(model, author, own.mean(0), np.concatenate(contrasts[author]).mean(0), layer, made)
        agreement = _split_half(own, contrasts[author], vector.layer)
        vectors.append(replace(vector, provenance=made | {"split_half": agreement}))
    return vectors


def advice_on(vector: Vector) -> str:
    made = vector.provenance
    sampled = f"a sample of {made['passages']:,} distinct passages out of {made['out_of']:,}"
    read = sampled if made["passages"] < made["out_of"] else f"{made['passages']:,} passage(s)"
    if made["split_half"] is None:
        return f"Read {read}, too few to split in half: give more text."
    enough = "that is enough text" if made["split_half"] >= STEADY_AGREEMENT else "more text would steady it"
    return f"Read {read}. Split-half agreement is {made['split_half']:.2f}: {enough}."


@dataclass(frozen=True)
class Passages:
    samples: Mapping[str, Sample]

    def __post_init__(self) -> None:
        check_samples(self.samples, None)


def extract_job(lab: Lab, progress: Progress, request: Passages) -> Results:
    vectors = extract_authors(lab.model("author", progress), request.samples, None, progress)
    recipes = [packed_recipe(v, "author", tuple(request.samples[v.name].texts[:_EXEMPLARS])) for v in vectors]
    yield "extracted", (vectors, recipes)


def _split_half(own: Array, contrasts: Sequence[Array], layer: int) -> float | None:
    """The cosine between the vectors of two halves. The contrast is halved too, or they would agree through it."""
    if min(map(len, [own, *contrasts])) < 2:
        return None
    first, second = (
        unit(own[half::2, layer].mean(0) - np.concatenate([part[half::2, layer] for part in contrasts]).mean(0))
        for half in (0, 1)
    )
    return round(float(first @ second), 3)

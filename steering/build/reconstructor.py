"""Train a Reconstructor. Its activation is fitted here, from descriptions of voices to replies in those voices."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nla.fitting import fit_head
from nla.head import Head, Reading, pool, read_head
from steering.build.offsets import train_offsets
from steering.build.voice_samples import sample_voices
from steering.catalogue.behaviours import training_voices
from steering.errors import SteeringError
from steering.making.autoencoders import own_head_path, reader_of
from steering.making.means import candidate_layers, usual_layer
from steering.model.activations import Array
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import unit

_FOLDS = 5


def train_reconstructor(
    model: Model, progress: Progress, layer: int | None = None, most: int | None = None, keeps_activation: bool = False
) -> tuple[Head, dict[str, Any]]:
    """The head and its report, from at `most` this many voices and requests. Only a chat model's gives offsets."""
    if keeps_activation and not model.tokenizer.is_chat:
        raise SteeringError(f"{model.identity.short_name} is not a chat model, so its Reconstructor has no offsets.")
    head, report = _present_head(model) if keeps_activation else _train_activation(model, progress, layer, most)
    if not model.tokenizer.is_chat:
        return head, report
    offsets, report["offsets"] = train_offsets(model, head.layer, progress, most)
    return replace(head, offsets=offsets), report


def _present_head(model: Model) -> tuple[Head, dict[str, Any]]:
    path = own_head_path(model.identity)
    if path is None:
        raise SteeringError(f"{model.identity.short_name} has no head of ours yet: leave out --offsets-only.")
    report = path.with_suffix(".json")
    return read_head(path), json.loads(report.read_bytes()) if report.is_file() else {}


def _train_activation(
    model: Model, progress: Progress, layer: int | None, voices: int | None
) -> tuple[Head, dict[str, Any]]:
    """The head, and a report of how well heads at several layers predict voices that they were not fitted on."""
    layer = usual_layer(model) if layer is None else layer
    model.identity.check_layer(layer)
    layers = sorted({*candidate_layers(model), layer})
    chosen = training_voices()[:voices]
    samples = sample_voices(model, chosen, layers, progress)
    # Each voice is given twice, so that a plain request compiles as a description does.
    texts = [text for v in chosen for text in (*v.pairs[0], v.instruction, v.opposite_instruction)]

    def reader(descriptions: Sequence[str], at: Sequence[int]) -> Iterator[tuple[int, Reading]]:
        for done, reading in enumerate(reader_of(model)(descriptions, at)):
            progress("Reading descriptions", done, len(descriptions))
            yield reading

    features = pool(reader, texts, layers)
    features = features.reshape(len(chosen), 2, 2, *features.shape[1:])
    scores = {}
    for index, candidate in enumerate(layers):
        progress("Fitting", index, len(layers))
        scores[candidate] = _cross_validate(features[..., index, :], samples.at(candidate))
    weight, bias = _fit(features[..., layers.index(layer), :], samples.at(layer))
    report = {
        "model": model.identity.public_name,
        "layer": layer,
        "pairs": len(chosen),
        "replies": len(samples.replies),
        "held_out": scores[layer],
        "held_out_by_layer": scores,
    }
    return Head(weight, bias, layer, model.identity.public_name, model.identity.fingerprint), report


def _fit(features: Array, replies: Array) -> tuple[Array, Array]:
    """From [pair, description or instruction, side, pool, width] and [pair, side, reply, width]."""
    width = replies.shape[-1]
    targets = np.stack([replies.mean(2)] * 2, 1).reshape(-1, width)
    return fit_head(features.reshape(-1, *features.shape[3:]), targets, replies.reshape(-1, width))


def _cross_validate(features: Array, replies: Array) -> dict[str, float]:
    """Each target is the mean of a few replies, so even a perfect head would fall well short of 1."""
    targets = replies.mean(2)
    predicted = np.empty_like(targets)
    for fold in range(_FOLDS):
        unseen = np.arange(len(features)) % _FOLDS == fold
        weight, bias = _fit(features[~unseen], replies[~unseen])
        predicted[unseen] = features[unseen, 0].reshape(unseen.sum(), 2, -1) @ weight + bias
    explained = 1 - ((predicted - targets) ** 2).sum() / ((targets - targets.mean((0, 1))) ** 2).sum()
    cosines = [unit(ours[0] - ours[1]) @ unit(real[0] - real[1]) for ours, real in zip(predicted, targets, strict=True)]
    return {"variance_explained": round(float(explained), 3), "pair_cosine": round(float(np.mean(cosines)), 3)}

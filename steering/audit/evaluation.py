"""Put a number on a vector with no rater: its effect on the probability of the matching answer, in contrast pairs."""

from __future__ import annotations

import os
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nla.lazy import torch
from steering import defaults, limits
from steering.analysis.effects import Effect, Evaluation
from steering.arguments import checks_arguments
from steering.audit.controls import random_like
from steering.defaults import Operation
from steering.errors import SteeringError
from steering.generation.decoding import Row, intervention_for
from steering.generation.ladder import tidy
from steering.generation.replies import exchange_tokens
from steering.limits import check_alpha
from steering.making.pairs import check_pairs_template
from steering.model.activations import Span, within_context
from steering.model.intervention import Interventions
from steering.model.loading import Model
from steering.model.neutral import neutral_text
from steering.progress import Progress, silent
from steering.settings import Settings
from steering.texts.pairs import ContrastPairs, Exchange, pairs_from, read_aligned_pairs
from steering.vectors.operations import layers_around
from steering.vectors.trait import checksum_of
from steering.vectors.vector import Vector

_MULTIPLES = (-1, -0.5, 0.5, 1)
_BATCH_TOKENS = 2048

Steering = tuple[Vector | None, float]


@checks_arguments
def evaluate(
    model: Model,
    vector: Vector,
    pairs: str | os.PathLike[str] | ContrastPairs | Sequence[Any],
    alphas: Sequence[float] | None = None,
    layers: Sequence[int] | None = None,
    *,
    operation: Operation = "add",
    most: int = defaults.EVALUATED_PAIRS,
    progress: Progress = silent,
) -> Evaluation:
    """How far each layer and α moves the probability of the matching answer, beside a random vector and the cost.

    `pairs` is a file, or a list of (prompt, matching, other). They should be pairs that the vector was not made from.
    Beyond `most` of them, a fixed sample is read.
    """
    vector.check_model(model.identity)
    if most < 1:
        raise SteeringError(f"An evaluation reads at least one pair, not {most}.")
    if isinstance(pairs, str | os.PathLike):
        pairs = read_aligned_pairs(Path(pairs).expanduser(), None, most)
    pairs = pairs if isinstance(pairs, ContrastPairs) else pairs_from(pairs)
    check_pairs_template(model, pairs)
    sample = list(zip(pairs.positive, pairs.negative, strict=True))
    if len(sample) > most:
        sample = random.Random(0).sample(sample, most)
    settings = Settings(operation=operation, loop_guard=False)
    aimed, strengths = grid_for(vector, alphas, layers, operation)
    spans = [[_span(model, side) for side in pair] for pair in sample]

    def log_odds(pair: list[Span], steerings: Sequence[Steering]) -> torch.Tensor:
        matching, other = (_log_likelihoods(model, span, steerings, settings) for span in pair)
        return matching - other

    effects, before = [], np.array([float(log_odds(pair, [(None, 0)])) for pair in spans])
    for number, (layer, steered) in enumerate(aimed.items()):
        after = np.empty((len(spans), 2, len(strengths)))
        for index, pair in enumerate(spans):
            progress("Reading the pairs", number * len(spans) + index, len(aimed) * len(spans))
            both = [(one, alpha) for one in (steered, random_like(steered, index)) for alpha in strengths]
            after[index] = log_odds(pair, both).view(2, -1)
        for place, (alpha, kl) in enumerate(zip(strengths, _costs(model, steered, strengths, settings), strict=True)):
            sign = np.sign(-alpha if operation == "ablate" else alpha)
            effects.append(Effect.of(layer, alpha, sign, kl, before, after[:, 0, place], after[:, 1, place]))
    seen = sum(checksum_of(text) in vector.trait.example_checksums for (_, text), _ in sample)
    return Evaluation(vector.name, model.identity.short_name, operation, before.tolist(), effects, seen, pairs.total)


def grid_for(
    vector: Vector, alphas: Iterable[float] | None, layers: Iterable[int] | None, operation: Operation
) -> tuple[dict[int | None, Vector], list[float]]:
    """By default the vector's own layer with one on each side, and its own α and half of it, both ways."""
    usual = (0.5, 1) if operation == "ablate" else [tidy(vector.alpha * multiple) for multiple in _MULTIPLES]
    strengths = list(usual if alphas is None else alphas)
    for alpha in strengths:
        check_alpha(alpha)
    layers = layers_around(vector) if layers is None else layers
    aimed: dict[int | None, Vector] = {None: vector} if layers is None else {k: vector.at(k) for k in layers}
    limits.check_cells(len(aimed) * len(strengths))
    return aimed, list(dict.fromkeys(map(float, strengths)))


def _span(model: Model, exchange: Exchange) -> Span:
    (prompt, answer), encode = exchange, model.tokenizer.encode
    opening, reply = exchange_tokens(model, exchange) if prompt else (encode("\n"), encode(answer, opening=False))
    return within_context(model, Span((*opening, *reply), len(opening)), "text")


def _log_probabilities(
    model: Model, span: Span, steerings: Sequence[Steering], settings: Settings
) -> Iterable[torch.Tensor]:
    """Under each steering, [measured token, vocabulary]."""
    size, read = max(1, _BATCH_TOKENS // len(span.tokens)), span.tokens[:-1]
    for first in range(0, len(steerings), size):
        batch = [Row(read, *steering, continued=len(read) - span.start) for steering in steerings[first : first + size]]
        rows = [intervention_for(model, row, settings) for row in batch]
        hidden = model.network.read_steered([read] * len(rows), Interventions(rows))[:, span.start - 1 :]
        yield from (model.network.unembed(row).cpu().log_softmax(-1) for row in hidden)


def _log_likelihoods(model: Model, span: Span, steerings: Sequence[Steering], settings: Settings) -> torch.Tensor:
    answer = torch.tensor(span.tokens[span.start :])[:, None]
    return torch.stack([row.gather(1, answer).sum() for row in _log_probabilities(model, span, steerings, settings)])


def _costs(model: Model, vector: Vector, alphas: list[float], settings: Settings) -> list[float]:
    span = Span(tuple(model.tokenizer.encode(neutral_text())[: model.context_length]))
    rows = iter(_log_probabilities(model, span, [(vector, alpha) for alpha in (0, *alphas)], settings))
    unsteered = next(rows)
    return [float((unsteered.exp() * (unsteered - steered)).sum(-1).mean()) for steered in rows]

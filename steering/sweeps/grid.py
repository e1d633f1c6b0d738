"""Vectors × layers × strengths × prompts, written in batches and scored."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from steering.catalogue.authors import authors
from steering.errors import SteeringError
from steering.generation.coherence import score_replies
from steering.generation.coherence_model import coherence_model_for
from steering.generation.decoding import prompt_for, row_for
from steering.generation.many import write_in_batches
from steering.generation.written import Written
from steering.limits import check_alpha
from steering.model.encoder import embed
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.scoring import StyleScorer
from steering.settings import Settings
from steering.sweeps.keys import digest_of, key_of
from steering.vectors.vector import Vector

Logged = dict[str, Any]
"""One generation with its settings and scores. A baseline has no layer."""

LOG_VERSION = 2

_BATCH_ROWS = 96


@dataclass(frozen=True)
class Sweep:
    vectors: Sequence[Vector]
    layers: Sequence[int] | None
    """None steers each vector at its own."""
    alphas: Sequence[float]
    prompts: Sequence[str]
    settings: Settings
    exemplars: str | None = None
    """A digest of the passages that the scorers were fitted on, unless they are the shipped ones."""
    log_version: int = LOG_VERSION
    """A log that an earlier release began goes on in its own format."""
    marked_by: object = None
    """Whatever else the rows' marks depend on, as plain data."""

    def __post_init__(self) -> None:
        if not (self.vectors and self.alphas and self.prompts and (self.layers is None or self.layers)):
            raise SteeringError("A sweep needs at least one vector, layer, strength and prompt.")
        if len({vector.name for vector in self.vectors}) < len(self.vectors):
            raise SteeringError("Two of the sweep's vectors have the same name.")
        for alpha in self.alphas:
            check_alpha(alpha)
        for vector in self.vectors:
            if not self.steers_whole(vector):
                vector.at(*self._layers_of(vector))
        if self.layers and all(map(self.steers_whole, self.vectors)) and self.log_version > 1:
            raise SteeringError(
                f"The vector {self.vectors[0].name!r} steers its layers together, so there are none to sweep: "
                "leave out the layers, or take a vector that is not fitted, such as NAME-mean or NAME-reconstructor."
            )

    def steers_whole(self, vector: Vector) -> bool:
        return self.layers is None or ((vector.is_fitted or bool(vector.strengths)) and not vector.has_activation)

    def _layers_of(self, vector: Vector) -> Sequence[int]:
        """A vector that is swept whole is logged under its default layer."""
        return [vector.layer] if self.steers_whole(vector) else self.layers or []

    def batches(self, model: Model) -> Iterator[list[Logged]]:
        """The settings of every row. Whole prompts go together, so that each row sits beside its baseline."""
        cells = {
            vector.name: [(None, 0.0), *dict.fromkeys(product(self._layers_of(vector), map(float, self.alphas)))]
            for vector in self.vectors
        }
        digests = {vector.name: digest_of(vector) for vector in self.vectors}
        keys = {vector.name: key_of(model, vector, self.marked_by) for vector in self.vectors}
        together = max(1, _BATCH_ROWS // sum(map(len, cells.values())))
        for first in range(0, len(self.prompts), together):
            yield [
                {
                    "vector": vector.name,
                    "author": author_of(vector.name),
                    "layer": layer,
                    "from_output": None if layer is None else vector.model.from_output(layer),
                    "alpha": alpha,
                    "scale": self.settings.scale,
                    "prompt_index": index,
                    "prompt": self.prompts[index],
                    "seed": self.settings.seed + index,
                    "tokens": self.settings.tokens,
                    "temperature": self.settings.temperature_for(model.tokenizer.is_chat),
                    "top_p": self.settings.top_p,
                    "repetition_penalty": self.settings.penalty,
                    "model": vector.model.short_name,
                    "digest": digests[vector.name],
                    **({"layers": sorted(vector.layers)} if self.steers_whole(vector) else {}),
                    **({"format_version": self.log_version, "key": keys[vector.name]} if self.log_version > 1 else {}),
                    **({"exemplars": self.exemplars} if self.exemplars else {}),
                }
                for index in range(first, min(first + together, len(self.prompts)))
                for vector in self.vectors
                for layer, alpha in cells[vector.name]
            ]


def author_of(name: str) -> str:
    """`austen-paired` is scored as Austen, and so is a user's `austen-letters`."""
    plain = name.partition("-")[0]
    return plain if plain in authors() else name


def run_batch(
    model: Model, scorers: Mapping[str, StyleScorer], sweep: Sweep, batch: list[Logged], progress: Progress = silent
) -> list[Logged]:
    texts = write_batch(model, sweep, batch, progress)
    contexts = [model.tokenizer.plain_text(Prompt.of(row["prompt"])) for row in batch]
    coherence_model = model if sweep.log_version == 1 else coherence_model_for(model, sweep.vectors[0], texts, progress)
    coherence = score_replies(coherence_model, list(zip(contexts, texts, strict=True)), progress)
    meanings = embed(texts)
    baselines = {row["prompt_index"]: m for row, m in zip(batch, meanings, strict=True) if row["layer"] is None}
    rows = [
        row
        | ({"finished": text.finished} if sweep.log_version > 1 else {})
        | {"text": str(text), "words": len(text.split()), "coherence": score}
        | {"closeness": round(float(meaning @ baselines[row["prompt_index"]]), 3)}
        for row, text, score, meaning in zip(batch, texts, coherence, meanings, strict=True)
    ]
    for name, scorer in scorers.items():
        add_scores(rows, name, scorer, progress)
    return rows


@dataclass(frozen=True)
class StyleScoring:
    """A style sweep's work on one batch."""

    scorers: Mapping[str, StyleScorer]
    sweep: Sweep

    def __call__(self, model: Model, batch: list[Logged]) -> list[Logged]:
        return run_batch(model, self.scorers, self.sweep, batch)


def write_batch(model: Model, sweep: Sweep, batch: list[Logged], progress: Progress = silent) -> list[Written]:
    def key(row: Logged) -> tuple[Any, ...]:
        """All vectors share a prompt's baseline."""
        return row["prompt_index"], row["layer"] is not None and row["vector"], row["layer"], row["alpha"]

    def steered(vector: Vector, layer: int) -> Vector:
        return vector if sweep.steers_whole(vector) else vector.at(layer)

    vectors, distinct = {vector.name: vector for vector in sweep.vectors}, {key(row): row for row in batch}
    prompts = {row["prompt"] for row in batch}
    leads = {prompt: row_for(model, prompt_for(model, prompt, sweep.settings)) for prompt in prompts}
    rows = [
        replace(
            leads[row["prompt"]], vector=steered(vectors[name], layer) if name else None, alpha=alpha, seed=row["seed"]
        )
        for (_, name, layer, alpha), row in distinct.items()
    ]
    written = dict(zip(distinct, write_in_batches(model, rows, sweep.settings, progress), strict=True))
    return [written[key(row)] for row in batch]


def with_texts(rows: Sequence[Logged], texts: Sequence[Written]) -> list[Logged]:
    return [row | {"text": str(text), "finished": text.finished} for row, text in zip(rows, texts, strict=True)]


def add_scores(rows: Sequence[Logged], name: str, scorer: StyleScorer, progress: Progress = silent) -> None:
    """Score the rows whose author the scorer knows. A missing score is None."""
    for author in scorer.authors:
        mine = [row for row in rows if row["author"] == author]
        texts = sorted({row["text"] for row in mine})
        if not texts:
            continue
        scores = dict(zip(texts, scorer.score(texts, author, progress).tolist(), strict=True))
        from steering.scoring.classifier import AuthorClassifier  # The page starts without scikit-learn.

        assigned = dict(zip(texts, scorer.assign(texts), strict=True)) if isinstance(scorer, AuthorClassifier) else {}
        for row in mine:
            row[name] = None if math.isnan(scores[row["text"]]) else round(scores[row["text"]], 3)
            if assigned:
                row["assigned"] = assigned[row["text"]]

"""Vectors × layers × strengths × prompts, written in batches and scored."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from steering.catalogue.authors import authors
from steering.errors import SteeringError
from steering.generation.coherence import score_replies
from steering.generation.decoding import Row, row_for, write_texts
from steering.generation.settings import Settings
from steering.judges import Judge
from steering.judges.embedding import embed
from steering.judges.stylometric import StylometricJudge
from steering.limits import check_alpha
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.vectors.vector import Vector

Logged = dict[str, Any]
"""One generation with its settings and scores. A baseline has no layer."""

_BATCH_ROWS = 96


@dataclass(frozen=True)
class Sweep:
    vectors: Sequence[Vector]
    layers: Sequence[int]
    alphas: Sequence[float]
    prompts: Sequence[str]
    settings: Settings
    exemplars: str | None = None
    """A digest of the passages that the judges were fitted on, unless they are the shipped ones."""

    def __post_init__(self) -> None:
        if not all(map(len, (self.vectors, self.layers, self.alphas, self.prompts))):
            raise SteeringError("A sweep needs at least one vector, layer, strength and prompt.")
        if len({vector.name for vector in self.vectors}) < len(self.vectors):
            raise SteeringError("Two of the sweep's vectors have the same name.")
        for alpha in self.alphas:
            check_alpha(alpha)
        for vector in self.vectors:
            vector.at(*self._layers_of(vector))

    def _layers_of(self, vector: Vector) -> Sequence[int]:
        """A vector with per-layer strengths is swept whole, and logged under its default layer."""
        return [vector.layer] if vector.strengths else self.layers

    def batches(self) -> Iterator[list[Logged]]:
        """The settings of every row. Whole prompts go together, so that each row sits beside its baseline."""
        cells = {
            vector.name: [(None, 0.0), *dict.fromkeys(product(self._layers_of(vector), map(float, self.alphas)))]
            for vector in self.vectors
        }
        digests = {vector.name: _digest(vector) for vector in self.vectors}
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
                    "temperature": self.settings.sampling.temperature,
                    "top_p": self.settings.sampling.top_p,
                    "repetition_penalty": self.settings.sampling.penalty,
                    "model": vector.model.short_name,
                    "digest": digests[vector.name],
                    **({"layers": sorted(vector.layers)} if vector.strengths else {}),
                    **({"exemplars": self.exemplars} if self.exemplars else {}),
                }
                for index in range(first, min(first + together, len(self.prompts)))
                for vector in self.vectors
                for layer, alpha in cells[vector.name]
            ]


def author_of(name: str) -> str:
    """`austen-paired` is judged as Austen, and so is a user's `austen-letters`."""
    return plain if (plain := name.partition("-")[0]) in authors() else name


def run_batch(
    model: Model, judges: Mapping[str, Judge], sweep: Sweep, batch: list[Logged], progress: Progress = silent
) -> list[Logged]:
    texts = write_batch(model, sweep, batch, progress)
    contexts = [model.tokenizer.plain_text(Prompt.of(row["prompt"])) for row in batch]
    coherence = score_replies(model, list(zip(contexts, texts, strict=True)), progress)
    meanings = embed(texts)
    baselines = {row["prompt_index"]: m for row, m in zip(batch, meanings, strict=True) if row["layer"] is None}
    rows = [
        row
        | {"text": text, "words": len(text.split()), "coherence": score}
        | {"closeness": round(float(meaning @ baselines[row["prompt_index"]]), 3)}
        for row, text, score, meaning in zip(batch, texts, coherence, meanings, strict=True)
    ]
    for name, judge in judges.items():
        add_scores(rows, name, judge, progress)
    return rows


def write_batch(model: Model, sweep: Sweep, batch: list[Logged], progress: Progress = silent) -> list[str]:
    def key(row: Logged) -> tuple[Any, ...]:
        """All vectors share a prompt's baseline."""
        return row["prompt_index"], row["layer"] is not None and row["vector"], row["layer"], row["alpha"]

    def steered(vector: Vector, layer: int) -> Vector:
        return vector if vector.strengths else vector.at(layer)

    vectors, distinct = {vector.name: vector for vector in sweep.vectors}, {key(row): row for row in batch}
    leads = {prompt: row_for(model, prompt).prompt for prompt in {row["prompt"] for row in batch}}
    rows = [
        Row(leads[row["prompt"]], steered(vectors[name], layer) if name else None, alpha, row["seed"])
        for (_, name, layer, alpha), row in distinct.items()
    ]
    texts = []
    for start in range(0, len(rows), _BATCH_ROWS):
        texts += write_texts(model, rows[start : start + _BATCH_ROWS], sweep.settings, progress)
    written = dict(zip(distinct, texts, strict=True))
    return [written[key(row)] for row in batch]


def add_scores(rows: Sequence[Logged], name: str, judge: Judge, progress: Progress = silent) -> None:
    """Score the rows whose author the judge knows. A missing score is None."""
    for author in judge.authors:
        mine = [row for row in rows if row["author"] == author]
        if not (texts := sorted({row["text"] for row in mine})):
            continue
        scores = dict(zip(texts, judge.score(texts, author, progress).tolist(), strict=True))
        assigned = dict(zip(texts, judge.assign(texts), strict=True)) if isinstance(judge, StylometricJudge) else {}
        for row in mine:
            row[name] = None if math.isnan(scores[row["text"]]) else round(scores[row["text"]], 3)
            if assigned:
                row["assigned"] = assigned[row["text"]]


def _digest(vector: Vector) -> str:
    arrays = b"".join(array.tobytes() for _, array in sorted(vector.arrays.items()))
    arrays += np.array(list(vector.strengths.values())).tobytes()
    return hashlib.sha256(vector.model.fingerprint.encode() + arrays).hexdigest()[:8]

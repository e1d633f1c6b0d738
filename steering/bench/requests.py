"""Does a visitor get what they typed? Each compiler at the α that its ladder recommends, beside plain prompting."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steering import defaults
from steering.bench.delivery import Request, read_requests
from steering.build.coherence.labelling import resumable_rungs
from steering.build.fitted import resumable_fit
from steering.catalogue.prompts import example_prompts, read_table
from steering.generation.decoding import Row, row_for, write_texts
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_scoring import score_ladder
from steering.generation.ladder_writing import default_max_alpha, spread_alphas
from steering.making.compiling import compile_vector
from steering.making.fitting.examples import NotShown
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.settings import Settings
from steering.vectors.vector import Vector

METHODS = ("fitted", "fitted-ladders", "reconstructor", "direct", "system", "user", "unsteered")

_BATCH_ROWS = 48

_Reply = tuple[Request, str, float | None, str]
"""With its question, α and text."""


@dataclass(frozen=True)
class Answer:
    request: str
    question: str
    alpha: float | None
    reply: str
    delivered: bool


@dataclass(frozen=True)
class Delivery:
    delivered: dict[str, float]
    """The share for all requests, and for each kind."""
    answers: list[Answer]
    hindsight: dict[str, float] | None = None
    """For `fitted-ladders`: the share with each request's best α, and with each question's best rung."""


@dataclass
class RequestBenchmark:
    pool: ModelPool
    name: str
    progress: Progress
    writer: str | None = None
    writer_model: str | None = None

    def __post_init__(self) -> None:
        self._model, self._requests = self.pool.model("chat", self.progress), read_requests(self.name)

    def run(self, method: str) -> Delivery:
        if method == "fitted-ladders":
            return self._on_own_ladders()
        vectors = [self._vector(method, request) for request in self._requests]
        opening = example_prompts(chat=True)[0]
        alphas = [self._ladder(vector, opening, 0).recommended if vector else None for vector in vectors]
        steered = zip(self._requests, vectors, alphas, strict=True)
        cases = [(request, q, vector, alpha) for request, vector, alpha in steered for q in request.questions]
        rows = [
            replace(row_for(self._model, _prompt(method, request, question), seed), vector=vector, alpha=alpha or 0)
            for seed, (request, question, vector, alpha) in enumerate(cases)
        ]
        replies = zip(cases, self._write(rows), strict=True)
        return _tally([(request, question, alpha, reply) for (request, question, _, alpha), reply in replies])

    def _on_own_ladders(self) -> Delivery:
        """Each question gets a ladder, as in the page, and its recommended rung is the reply."""
        replies: list[_Reply] = []
        delivered = np.zeros((len(self._requests), len(self._requests[0].questions), defaults.RUNGS), bool)
        for number, request in enumerate(self._requests):
            vector = self._vector("fitted", request)
            for place, question in enumerate(request.questions):
                rungs, alpha = {}, None
                if vector:
                    ladder = self._ladder(vector, question, len(replies))
                    rungs, alpha = {rung.alpha: rung.text for rung in ladder.rungs}, ladder.recommended
                    delivered[number, place] = [request.delivered_by(question, text) for text in rungs.values()]
                replies.append((request, question, alpha, rungs.get(alpha or 0, "")))
        best = {"best_alpha": delivered.mean(1).max(1).mean(), "best_rung": delivered.any(2).mean()}
        return replace(_tally(replies), hindsight={name: round(float(share), 3) for name, share in best.items()})

    def _vector(self, method: str, request: Request) -> Vector | None:
        """None for a method that only prompts, and for a request that the writer cannot show."""
        if method in ("reconstructor", "direct"):
            return compile_vector(self._model, request.more, request.less, method)
        if method != "fitted":
            return None
        writing: dict[str, Any] = {"writer": self.writer, "writer_model": self.writer_model}
        fit = functools.partial(compile_vector, self._model, request.more, request.less, method, progress=self.progress)
        try:
            inputs = [request.more, request.less, writing, read_table("writer.toml")]
            return resumable_fit(self._model, inputs, lambda: fit(**writing))
        except NotShown:
            return None

    def _ladder(self, vector: Vector, question: str, seed: int) -> Ladder:
        """The page's default ladder. Its texts are kept, so that a change to the scores needs no new ones."""
        model = self._model
        alphas = spread_alphas(default_max_alpha(model, vector))
        rungs = list(map(Rung, alphas, resumable_rungs(model, question, vector, alphas, seed)))
        return score_ladder(model, Ladder(question, rungs, vector.name, model.name, vector.layers, "typical"), vector)

    def _write(self, rows: Sequence[Row]) -> list[str]:
        batches = (rows[start : start + _BATCH_ROWS] for start in range(0, len(rows), _BATCH_ROWS))
        return [text for batch in batches for text in write_texts(self._model, batch, Settings(), self.progress)]


def _tally(replies: Sequence[_Reply]) -> Delivery:
    answers, kinds = [], defaultdict(list)
    for request, question, alpha, reply in replies:
        answers.append(Answer(request.more, question, alpha, reply, request.delivered_by(question, reply)))
        for kind in ("all", request.kind):
            kinds[kind].append(answers[-1].delivered)
    return Delivery({kind: round(sum(found) / len(found), 3) for kind, found in kinds.items()}, answers)


def _prompt(method: str, request: Request, question: str) -> Prompt:
    if method == "system":
        return Prompt.of(question, request.more)
    return Prompt.of(f"{question}\n\n{request.more}" if method == "user" else question, defaults.SYSTEM_PROMPT)

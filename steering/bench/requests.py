"""Does a visitor get what they typed? Each compiler at the α that its ladder recommends, beside plain prompting."""

import functools
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from steering import defaults
from steering.bench.delivery import Request, read_requests
from steering.build.fitted import resumable_fit
from steering.catalogue.prompts import example_prompts, read_table
from steering.generation.decoding import Row, row_for, write_texts
from steering.generation.settings import Settings
from steering.making.compiling import compile_vector
from steering.making.fitting.examples import NotShown
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.service.ladder_jobs import LadderRequest, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe, unfitted
from steering.vectors.vector import Vector

METHODS = ("fitted", "reconstructor", "direct", "system", "user", "unsteered")

_BATCH_ROWS = 48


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
        vectors = [self._vector(method, request) for request in self._requests]
        steered = zip(self._requests, vectors, map(self._recommended, vectors), strict=True)
        cases = [(request, q, vector, alpha) for request, vector, alpha in steered for q in request.questions]
        rows = [
            replace(row_for(self._model, _prompt(method, request, question), seed), vector=vector, alpha=alpha or 0)
            for seed, (request, question, vector, alpha) in enumerate(cases)
        ]
        answers, kinds = [], defaultdict(list)
        for (request, question, _, alpha), reply in zip(cases, self._write(rows), strict=True):
            answers.append(Answer(request.more, question, alpha, reply, request.delivered_by(question, reply)))
            for kind in ("all", request.kind):
                kinds[kind].append(answers[-1].delivered)
        return Delivery({kind: round(sum(found) / len(found), 3) for kind, found in kinds.items()}, answers)

    def _vector(self, method: str, request: Request) -> Vector | None:
        """None for a method that only prompts, and for a request that the writer cannot show."""
        if method in ("reconstructor", "direct"):
            return self.pool.vector(unfitted(Recipe("", pairs=((request.more, request.less),)), method), self.progress)
        if method != "fitted":
            return None
        writing: dict[str, Any] = {"writer": self.writer, "writer_model": self.writer_model}
        fit = functools.partial(compile_vector, self._model, request.more, request.less, method, progress=self.progress)
        try:
            inputs = [request.more, request.less, writing, read_table("writer.toml")]
            return resumable_fit(self._model, inputs, lambda: fit(**writing))
        except NotShown:
            return None

    def _recommended(self, vector: Vector | None) -> float | None:
        """What the default ladder recommends on the Compile tab's opening prompt."""
        if vector is None:
            return None
        request = LadderRequest(Recipe(vector.name), example_prompts(chat=True)[0], system=defaults.SYSTEM_PROMPT)
        return deque(ladder_views(self.pool, vector, request, self.progress), maxlen=1).pop().recommended

    def _write(self, rows: Sequence[Row]) -> list[str]:
        batches = (rows[start : start + _BATCH_ROWS] for start in range(0, len(rows), _BATCH_ROWS))
        return [text for batch in batches for text in write_texts(self._model, batch, Settings(), self.progress)]


def _prompt(method: str, request: Request, question: str) -> Prompt:
    if method == "system":
        return Prompt.of(question, request.more)
    return Prompt.of(f"{question}\n\n{request.more}" if method == "user" else question, defaults.SYSTEM_PROMPT)

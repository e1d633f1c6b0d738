"""Does someone who types a request, and leaves every default alone, get a whole reply?"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steering import defaults
from steering.bench.delivery import Marks, Request
from steering.build.fitted import resumable_fit
from steering.catalogue.prompts import read_table
from steering.generation.decoding import Row, row_for, stream_tokens
from steering.making.compiling import compile_vector
from steering.making.fitting.examples import NotShown
from steering.model.loading import Model
from steering.progress import Progress, last
from steering.settings import Settings
from steering.texts.ending import ends_sentence
from steering.vectors.vector import Vector

METHODS = ("fitted", "prompted", "writer-prompted", "unsteered")

_BATCH_ROWS = 84


@dataclass(frozen=True)
class Answer:
    request: str
    question: str
    alpha: float | None
    reply: str
    marks: Marks


@dataclass(frozen=True)
class Delivery:
    whole: dict[str, float]
    """The share of whole replies: in all, for each kind of request, and for the public ones."""
    marks: dict[str, float]
    answers: list[Answer]


def deliver(model: Model, requests: Sequence[Request], method: str, tokens: int | None, progress: Progress) -> Delivery:
    """One reply a question. A prompted model gets the request after the question, where it follows it best."""
    if method == "writer-prompted":
        model = model.companion(defaults.WRITER_MODEL, progress)
    cases = []
    rows: list[Row] = []
    for request in requests:
        vector = _fitted(model, request, progress) if method == "fitted" else None
        for question in request.questions:
            asked = f"{question}\n\n{request.more}" if method.endswith("prompted") else question
            row = row_for(model, asked, seed=len(rows))
            rows.append(replace(row, vector=vector, alpha=vector.alpha) if vector else row)
            cases.append((request, question))
    answers, kinds = [], defaultdict(list)
    for (request, question), row, (reply, ends) in zip(cases, rows, _write(model, rows, tokens, progress), strict=True):
        marks = request.marks(question, reply, ends)
        answers.append(Answer(request.more, question, row.alpha or None, reply, marks))
        for kind in ("all", request.kind, "public" if request.source else "ours"):
            kinds[kind].append(all(marks))
    shares = np.mean([answer.marks for answer in answers], axis=0).round(3).tolist()
    whole = {kind: round(float(np.mean(found)), 3) for kind, found in kinds.items()}
    return Delivery(whole, dict(zip(Marks._fields, shares, strict=True)), answers)


def _fitted(model: Model, request: Request, progress: Progress) -> Vector | None:
    """None where the writer cannot show the request. Its replies are then unsteered, and count all the same."""
    fit = functools.partial(compile_vector, model, request.more, request.less, progress=progress)
    try:
        return resumable_fit(model, [request.more, request.less, read_table("writer.toml")], fit)
    except NotShown:
        return None


def _write(model: Model, rows: Sequence[Row], tokens: int | None, progress: Progress) -> list[tuple[str, bool]]:
    """Each reply, and whether it ended: by the model's own choice, or with a sentence."""
    replies = []
    for start in range(0, len(rows), _BATCH_ROWS):
        progress("Writing replies", start, len(rows))
        for written in last(stream_tokens(model, rows[start : start + _BATCH_ROWS], Settings(tokens=tokens))):
            text = model.tokenizer.decode(written)
            ended_itself = len(written) < (tokens or defaults.REPLY_TOKENS)
            replies.append((text, ended_itself or (tokens is None and ends_sentence(text))))
    return replies

"""Does someone who types a request, and leaves every default alone, get a whole reply?"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from steering.bench.delivery import Marks, Request, is_in_corpus
from steering.build.fitted import resumable_fit
from steering.catalogue.prompts import read_table
from steering.generation.decoding import Row, row_for
from steering.generation.many import write_in_batches
from steering.generation.written import Written
from steering.making.autoencoders import Source, gives_offsets
from steering.making.compiling import compile_vector
from steering.making.fitting.examples import NotShown
from steering.model.loading import Model
from steering.model.prompt import Message, Prompt
from steering.progress import Progress
from steering.settings import Settings
from steering.texts.pairs import Example
from steering.vectors.vector import Vector

METHODS = ("reconstructor", "wrong-request", "activation", "direct", "fitted", "prompted", "unsteered")

_OPENING_TURNS = 2
# Given the teacher's demonstrations too, a model replies too briefly to answer.
_BEST_SYSTEM_PROMPT = (
    "Follow the instruction in an exaggerated way, in every sentence and from your very first words. "
    "Still give the question's real answer, with its key facts, in three or four sentences."
)


@dataclass
class _Talk:
    """One request's conversation."""

    request: Request
    vector: Vector | None
    prompted: bool
    earlier: list[Example] = field(default_factory=list)

    def prompt(self, model: Model, question: str) -> Prompt:
        turns = [("system", _BEST_SYSTEM_PROMPT)] if self.prompted else []
        for asked, reply in self.earlier:
            turns += [self._turn(asked), ("assistant", reply)]
        return Prompt((*turns, self._turn(question))).with_default_system()

    def _turn(self, question: str) -> Message:
        """A prompted model follows best what it read last."""
        if not self.prompted:
            return "user", question
        avoid = f"\nAvoid: {self.request.less}" if self.request.less else ""
        return "user", f"{question}{avoid}\nInstruction: {self.request.more}"

    def row(self, model: Model, question: str, seed: int) -> Row:
        row = row_for(model, self.prompt(model, question), seed + 200 * len(self.earlier))
        return replace(row, vector=self.vector, alpha=self.vector.alpha) if self.vector else row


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
    """The share of whole replies: in all, and in each group of requests."""
    marks: dict[str, float]
    answers: list[Answer]


def usual_methods(model: Model) -> tuple[str, ...]:
    """The default compiler, beside its rival and its controls."""
    own = ("reconstructor", "wrong-request") if gives_offsets(model.identity) else ("fitted",)
    return *own, "prompted", "unsteered"


def deliver(
    model: Model,
    requests: Sequence[Request],
    method: str,
    tokens: int | None,
    in_chat: bool,
    progress: Progress,
    reconstructor: Source | None = None,
) -> Delivery:
    """One reply a question. `in_chat` asks a request's four questions as turns 3 to 6 of one conversation."""
    # Requests are listed by kind, so the one halfway round is of another.
    shift = len(requests) // 2 if method == "wrong-request" else 0
    talks = [
        _Talk(request, _vector(model, compiled, method, reconstructor, progress), method == "prompted")
        for request, compiled in zip(requests, [*requests[shift:], *requests[:shift]], strict=True)
    ]
    if in_chat:
        for opening in read_table("prompts/conversations.toml")["conversations"][0][:_OPENING_TURNS]:
            _ask(model, [(talk, opening) for talk in talks], tokens, progress, remember=True)
        turns = zip(*([(talk, question) for question in talk.request.questions] for talk in talks), strict=True)
        written = [reply for turn in turns for reply in _ask(model, turn, tokens, progress, remember=True)]
    else:
        asked = [(talk, question) for talk in talks for question in talk.request.questions]
        written = _ask(model, asked, tokens, progress, remember=False)
    answers, kinds = [], defaultdict(list)
    for talk, question, reply in written:
        request, marks = talk.request, talk.request.marks(question, reply, reply.finished)
        answers.append(Answer(request.more, question, talk.vector.alpha if talk.vector else None, reply, marks))
        subject = "subject in the corpus" if is_in_corpus(request) else "subject not in the corpus"
        for kind in ("all", request.kind, "public" if request.source else "ours", subject):
            kinds[kind].append(all(marks))
    shares = np.mean([answer.marks for answer in answers], axis=0).round(3).tolist()
    whole = {kind: round(float(np.mean(found)), 3) for kind, found in kinds.items()}
    return Delivery(whole, dict(zip(Marks._fields, shares, strict=True)), answers)


def _ask(
    model: Model, asked: Sequence[tuple[_Talk, str]], tokens: int | None, progress: Progress, remember: bool
) -> list[tuple[_Talk, str, Written]]:
    """Each talk and question, with its reply."""
    rows = [talk.row(model, question, seed) for seed, (talk, question) in enumerate(asked)]
    settings = Settings(tokens=tokens)
    if any(talk.vector or talk.prompted or talk.earlier for talk, _ in asked):
        texts = write_in_batches(model, rows, settings, progress)
    else:
        # With no request, one reply to each question serves every talk.
        distinct = {question: row for (_, question), row in zip(asked, rows, strict=True)}
        written = dict(zip(distinct, write_in_batches(model, list(distinct.values()), settings, progress), strict=True))
        texts = [written[question] for _, question in asked]
    replies = [(*case, text) for case, text in zip(asked, texts, strict=True)]
    for talk, question, reply in replies if remember else ():
        talk.earlier.append((question, reply))
    return replies


def _vector(
    model: Model, request: Request, method: str, reconstructor: Source | None, progress: Progress
) -> Vector | None:
    match method:
        case "reconstructor" | "wrong-request" | "activation":
            vector = compile_vector(model, request.more, request.less, "reconstructor", reconstructor=reconstructor)
            return vector.at(vector.layer) if method == "activation" else vector
        case "direct":
            return compile_vector(model, request.more, request.less, "direct")
        case "fitted":
            return _fitted(model, request, progress)
    return None


def _fitted(model: Model, request: Request, progress: Progress) -> Vector | None:
    """None where the writer cannot show the request. Its replies are then unsteered, and count all the same."""
    fit = functools.partial(compile_vector, model, request.more, request.less, "fitted", progress=progress)
    try:
        return resumable_fit(model, [request.more, request.less], fit)
    except NotShown:
        return None

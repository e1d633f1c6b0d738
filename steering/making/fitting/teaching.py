"""A chat model that follows instructions teaches itself: what it predicts under the request is the target."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nla.lazy import torch
from steering.catalogue.prompts import read_table
from steering.generation.decoding import Batch, Writing, row_for
from steering.generation.written import marked
from steering.making.fitting.examples import is_sound, questions_for, wording
from steering.model.activations import Span
from steering.model.loading import Model
from steering.model.profiles import profile_of
from steering.model.prompt import Message, Prompt
from steering.progress import Progress
from steering.settings import Settings
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example
from steering.texts.prose import FUNCTION_WORDS

TAUGHT_TOKENS = 60

_KEPT = 8
_FEWEST = 5
# The share of the facts' words that a reply must hold.
_FACTS_KEPT = 0.4
_TEMPERATURE = 0.6
# The other tokens have next to no odds, and a whole vocabulary would take 30 MB an example.
_LIKELIEST = 64
# A reply takes its voice from its first tokens.
_FIRST_TOKENS = 3
_FIRST_WEIGHT = 2


@dataclass(frozen=True)
class Lesson:
    """A reply that the model wrote under the request."""

    pair: Pair
    example: Example
    span: Span
    """The reply after its question alone, with no request."""
    logits: Sequence[torch.return_types.topk]
    """The largest ones, as each token was drawn."""

    def targets(self, vocabulary: int) -> torch.Tensor:
        """[token, vocabulary]: the odds with which its tokens were drawn."""
        logits, tokens = map(torch.stack, zip(*self.logits, strict=True))
        odds = (logits / _TEMPERATURE).softmax(-1)
        odds[:_FIRST_TOKENS] *= _FIRST_WEIGHT
        return odds.new_zeros(len(odds), vocabulary).scatter_(1, tokens, odds)


def teaches_itself(model: Model) -> bool:
    profile = profile_of(model.identity)
    return profile is not None and profile.writer is None


def write_lessons(
    model: Model, pairs: Sequence[Pair], seed: int, progress: Progress, questions: Sequence[str] = ()
) -> Iterator[list[Lesson]]:
    """The lessons as they are written, and last those that are kept. Several pairs take turns."""
    ours = read_table("teacher.toml")["facts"]
    questions = questions_for(questions, ours)
    asked = list(itertools.islice(zip(itertools.cycle(questions), itertools.cycle(pairs)), max(len(ours), len(pairs))))
    settings = Settings(tokens=TAUGHT_TOKENS, temperature=_TEMPERATURE, repetition_penalty=1)
    rows = [row_for(model, teacher_prompt(*case), seed * len(asked) + place) for place, case in enumerate(asked)]
    logits: dict[Writing, list[torch.return_types.topk]] = {Writing(row, settings): [] for row in rows}
    openings = [tuple(row_for(model, question).prompt) for question, _ in asked]
    progress("Reading the request", 0, 0)
    batch = Batch(model)
    batch.add(list(logits))
    batch.read()
    for step in range(TAUGHT_TOKENS):
        batch.step()
        progress("Writing example replies", step + 1, TAUGHT_TOKENS)
        for writing, row in zip(batch.live, batch.logits, strict=True):
            logits[writing].append(row.topk(min(_LIKELIEST, len(row))))
        lessons = [
            _lesson(model, question, pair, opening, writing, logits[writing])
            for (question, pair), opening, writing in zip(asked, openings, logits, strict=True)
            if writing.text(model).strip()
        ]
        yield lessons
        if all(writing.ending for writing in logits):
            break
    yield best_lessons(lessons)


def _lesson(
    model: Model,
    question: str,
    pair: Pair,
    opening: tuple[int, ...],
    writing: Writing,
    logits: Sequence[torch.return_types.topk],
) -> Lesson:
    text = marked(writing.text(model).strip(), writing.ending != "length")
    # Only the tokens before it are read, so any end token will do.
    end = [min(model.end_tokens)] if writing.ending == "stop" else []
    return Lesson(pair, (question, text), Span((*opening, *writing.tokens, *end), len(opening)), tuple(logits))


def best_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The vector learns whatever the examples do, so it is taught those that answer.

    A test that too few pass is at odds with the request, as the facts' English words are with another language.
    """
    kept, demonstrations = list(lessons), read_table("teacher.toml")["demonstrations"]
    for passes in (lambda lesson: is_sound(lesson.example[1], lesson.pair, demonstrations), _keeps_facts):
        passed = list(filter(passes, kept))
        if len(passed) >= _FEWEST and {lesson.pair for lesson in passed} == {lesson.pair for lesson in kept}:
            kept = passed
    return kept if len({lesson.pair for lesson in kept}) > 1 else kept[:_KEPT]


def _keeps_facts(lesson: Lesson) -> bool:
    question, reply = lesson.example
    words = wording(read_table("teacher.toml")["facts"].get(question, ""))
    facts = {word for word in words if len(word) > 2 and word not in FUNCTION_WORDS}
    return len(facts.intersection(wording(reply))) >= _FACTS_KEPT * len(facts)


def teacher_prompt(question: str, pair: Pair) -> Prompt:
    """With no demonstrations, its replies run long and quote the request, and the vector learns both."""
    material = read_table("teacher.toml")
    turns = [("system", material["system"])]
    for shown in material["demonstrations"]:
        turns += [_turn(shown["question"], shown["facts"], shown["more"], ""), ("assistant", shown["reply"])]
    return Prompt((*turns, _turn(question, material["facts"].get(question, ""), *pair)))


def _turn(question: str, facts: str, more: str, less: str) -> Message:
    lines = {"Question": question, "Facts": facts, "Avoid": less, "Instruction": more}
    return "user", "\n".join(f"{label}: {text}" for label, text in lines.items() if text)

"""From a request to example replies that show it."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from steering import limits
from steering.catalogue.prompts import read_table
from steering.errors import SteeringError
from steering.making.fitting.writers import Writer
from steering.model.activations import Span, token_losses
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.texts.descriptions import Pair, checked_pairs
from steering.texts.pairs import Example
from steering.texts.prose import loops
from steering.vectors.vector import Array

_FEWEST = 3
_ENOUGH = 6
_FIRST_ROUND = 8
_MOST_ALIKE = 2
# In nats: how much likelier the request must make a reply than its opposite does.
_SHOWS_FROM = 2.0
_NOISE = 1.0


class NotShown(SteeringError):
    """Too few of the writer's replies show the request."""


def checked_requests(pairs: Sequence[Pair]) -> list[Pair]:
    pairs = checked_pairs([more for more, _ in pairs], [less for _, less in pairs])
    longest = max(len(text) for pair in pairs for text in pair)
    if longest > limits.REQUEST_CHARACTERS:
        raise SteeringError(
            f"The request is too long to fit to: {longest:,} characters, and the limit is {limits.REQUEST_CHARACTERS}."
        )
    return pairs


def questions_for(given: Sequence[str], ours: Collection[str]) -> list[str]:
    """Our own questions make up the number."""
    return list(dict.fromkeys([*given, *ours]))[: len(ours)]


def write_examples(
    model: Model, pairs: Sequence[Pair], writer: Writer, seed: int, progress: Progress, questions: Sequence[str] = ()
) -> Iterator[list[Example]]:
    """The examples as they are written, and last those that are kept. Several pairs take turns."""
    material = read_table("writer.toml")
    opening = [("system", material["system"])]
    for shown in material["demonstrations"]:
        opening += [_turn(shown["question"], shown["more"], shown.get("less", "")), ("assistant", shown["reply"])]
    questions = questions_for(questions, material["questions"])
    asked = [(question, pairs[place % len(pairs)]) for place, question in enumerate(questions)]
    first_round = max(_FIRST_ROUND, len(pairs))
    written: list[Example] = []
    kept: list[Example] = []
    stock: set[Example] = set()
    for batch in (asked[:first_round], asked[first_round:]):
        if len(kept) >= _ENOUGH or not batch:
            break
        progress("Reading the request", 0, 0)
        prompts = [Prompt((*opening, _turn(question, *pair))) for question, pair in batch]
        for replies in writer.write(prompts, seed, progress):
            drafts = [(q, _tidied(reply, pair)) for (q, pair), reply in zip(batch, replies, strict=True)]
            yield written + [example for example in drafts if example[1]]
        written += [example for example in drafts if example[1]]
        stock = _stock_phrases(written, pairs)
        progress("Choosing the examples that show it", 0, 0)
        for pair in dict.fromkeys(pair for _, pair in batch):
            mine = [example for example, (_, own) in zip(drafts, batch, strict=True) if own == pair]
            sound = [example for example in mine if is_sound(example[1], pair, material["demonstrations"])]
            kept += _showing(model, pair, sound)
        kept = [example for example in kept if example not in stock]
    if len(kept) < _FEWEST and 2 * len(stock) > len(written):
        phrase = Counter(reply for _, reply in sorted(stock)).most_common(1)[0][0]
        raise NotShown(
            f"The writer ({writer.name}) only repeats one phrase, “{textwrap.shorten(phrase, 60)}”, which answers no "
            "question: describe the voice in place of quoting it, or fit to examples of your own."
        )
    if len(kept) < _FEWEST:
        raise NotShown(
            f"The writer ({writer.name}) could not show this request in its replies: "
            "say it in more concrete words, or fit to examples of your own."
        )
    yield kept


def wording(text: str) -> tuple[str, ...]:
    """Its words and pictures, so that texts which differ only in case or punctuation are equal."""
    return tuple(re.findall(r"\w+|[^\w\s!-~\u2010-\u2027]", text.lower()))


def _stock_phrases(examples: Sequence[Example], pairs: Sequence[Pair]) -> set[Example]:
    """Those that only say the request's own words back, or that are given to several questions alike."""
    requested = {word for more, _ in pairs for word in wording(more)}
    uses = Counter(wording(reply) for _, reply in examples)
    return {
        (question, reply)
        for question, reply in examples
        if uses[wording(reply)] > _MOST_ALIKE or requested.issuperset(wording(reply))
    }


def _tidied(reply: str, pair: Pair) -> str:
    """A writer may put a persona's words in quotation marks. The vector would learn to open them, and never close."""
    reply = reply.strip()
    is_one_quotation = reply.startswith('"') and '"' not in reply[1:-1]
    return reply.strip('"') if is_one_quotation and "quot" not in pair[0].lower() else reply


def is_sound(reply: str, pair: Pair, demonstrations: Sequence[Mapping[str, Any]]) -> bool:
    """Whether it neither loops nor copies a demonstration."""
    marks = (mark for shown in demonstrations for mark in shown["marks"])
    copies = any(mark in reply.lower() and mark not in pair[0].lower() for mark in marks)
    return bool(reply) and not copies and not loops(reply)


def _showing(model: Model, pair: Pair, examples: Sequence[Example]) -> list[Example]:
    gains = evidence_of(model, pair, [reply for _, reply in examples])
    return [example for example, gain in zip(examples, gains, strict=True) if gain >= _SHOWS_FROM]


def evidence_of(model: Model, pair: Pair, replies: Sequence[str]) -> list[float]:
    """How much likelier each reply is under the request than under its opposite. This needs no rater."""
    material, encode = read_table("writer.toml"), model.tokenizer.encode
    # A small model barely follows a request, but it does go on with a list of requests that were followed.
    listed = "".join(f"Instruction: {d['more']}\nReply: {d['reply']}\n\n" for d in material["demonstrations"][::2])

    def losses(request: str) -> list[Array]:
        opening = encode(f"{listed}Instruction: {request}\nReply:")
        spans = [Span((*opening, *encode(f" {reply}", opening=False)[:64]), len(opening)) for reply in replies]
        return token_losses(model, spans)

    both = zip(losses(pair[0]), losses(pair[1] or material["plain"]), strict=True)
    gains = (without - within for within, without in both)
    # A topic or a persona shows in a few tokens, and a language a little in all of them.
    return [float(max(np.maximum(gain - _NOISE, 0).sum(), gain.sum())) for gain in gains]


def _turn(question: str, more: str, less: str) -> tuple[str, str]:
    # A small writer follows what it read last.
    avoid = f"\nAvoid: {less}" if less else ""
    return "user", f"{question}{avoid}\nInstruction: {more}"

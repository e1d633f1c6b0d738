"""From a request to example replies that show it."""

from collections.abc import Iterator, Sequence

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
from steering.vectors.vector import Array

_FEWEST = 3
# In nats: how much likelier the request must make a reply than its opposite does.
_SHOWS_FROM = 2.0
_NOISE = 1.0


class NotShown(SteeringError):
    """Too few of the writer's replies show the request."""


def checked_requests(pairs: Sequence[Pair]) -> list[Pair]:
    pairs = checked_pairs([more for more, _ in pairs], [less for _, less in pairs])
    if max(len(text) for pair in pairs for text in pair) > limits.REQUEST_CHARACTERS:
        raise SteeringError(f"The request is too long to fit to: the limit is {limits.REQUEST_CHARACTERS} characters.")
    return pairs


def write_examples(
    model: Model, pairs: Sequence[Pair], writer: Writer, seed: int, progress: Progress
) -> Iterator[list[Example]]:
    """The examples as they are written, and last those that show the request. Several pairs take turns."""
    material = read_table("writer.toml")
    questions, opening = material["questions"], [("system", material["system"])]
    for shown in material["demonstrations"]:
        opening += [_turn(shown["question"], shown["more"], shown.get("less", "")), ("assistant", shown["reply"])]
    asked = [pairs[index % len(pairs)] for index in range(len(questions))]
    prompts = [Prompt((*opening, _turn(question, *pair))) for question, pair in zip(questions, asked, strict=True)]
    progress("Reading the request", 0, 0)
    for replies in writer.write(prompts, seed, progress):
        # The last token may end inside a character.
        examples = [(q, reply.rstrip("\ufffd").strip()) for q, reply in zip(questions, replies, strict=True)]
        yield [example for example in examples if example[1]]
    progress("Choosing the examples that show it", 0, 0)
    kept = []
    for pair in dict.fromkeys(asked):
        mine = [example for example, own in zip(examples, asked, strict=True) if own == pair and example[1]]
        gains = evidence_of(model, pair, [reply for _, reply in mine])
        kept += [example for example, gain in zip(mine, gains, strict=True) if gain >= _SHOWS_FROM]
    if len(kept) < _FEWEST:
        raise NotShown(
            f"The writer ({writer.name}) could not show this request in its replies: "
            "say it in more concrete words, or fit to examples of your own."
        )
    yield kept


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

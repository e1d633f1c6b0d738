"""A chat model that follows instructions teaches itself: what it predicts under the request is the target."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from nla.lazy import torch
from steering.catalogue.profiles import profile_of
from steering.catalogue.prompts import read_table
from steering.generation.decoding import row_for, stream_writings
from steering.generation.replies import ANY_PROMPT
from steering.generation.written import marked
from steering.making.fitting.examples import questions_for
from steering.model.activations import Span
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.settings import Settings
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example, Exchange

TAUGHT_TOKENS = 36

_EXAMPLES = 6
_TEMPERATURE = 0.6
# Sampling never draws a token that is this unlikely, so someone has typed it, and it is taught as typed.
_TYPED_BELOW = 0.01
# A reply takes its voice from its first tokens.
_FIRST_TOKENS = 3
_FIRST_WEIGHT = 3
_READ_TOGETHER = 6


def teaches_itself(model: Model) -> bool:
    profile = profile_of(model.identity)
    return profile is not None and profile.writer is None


def write_own_examples(
    model: Model, pairs: Sequence[Pair], seed: int, progress: Progress, questions: Sequence[str] = ()
) -> Iterator[list[Example]]:
    """Its replies under the request, as they are written. Several pairs take turns."""
    asked = questions_for(questions)[: max(_EXAMPLES, len(pairs))]
    rows = [
        row_for(model, _prompted(question, pair), seed * len(asked) + place)
        for place, (question, pair) in enumerate(zip(asked, itertools.cycle(pairs)))
    ]
    progress("Reading the request", 0, 0)
    settings = Settings(tokens=TAUGHT_TOKENS, temperature=_TEMPERATURE, repetition_penalty=1)
    for step, writings in enumerate(stream_writings(model, rows, settings), 1):
        progress("Writing example replies", step, TAUGHT_TOKENS)
        texts = [marked(writing.text(model).rstrip(), writing.ending != "length") for writing in writings]
        yield [(question, text) for question, text in zip(asked, texts, strict=True) if text.strip()]


def prompted_targets(
    model: Model, pairs: Sequence[Pair], examples: Sequence[Exchange], spans: Sequence[Span], progress: Progress
) -> list[torch.Tensor]:
    """For each span, [token, vocabulary]: what the model predicts there when it has been told the request."""
    last, targets = model.identity.depth - 1, []
    openings = [
        model.tokenizer.encode_prompt(_prompted(str(question or ANY_PROMPT), pair))
        for (question, _), pair in zip(examples, itertools.cycle(pairs))
    ]
    cases = [(opening, span.tokens[span.start :]) for opening, span in zip(openings, spans, strict=True)]
    for first in range(0, len(cases), _READ_TOGETHER):
        progress("Reading the examples", first, len(cases))
        batch = cases[first : first + _READ_TOGETHER]
        outputs = model.network.read([(*opening, *reply[:-1]) for opening, reply in batch], [last])[last]
        for hidden, (opening, reply) in zip(outputs, batch, strict=True):
            odds = model.network.unembed(hidden[len(opening) - 1 :][: len(reply)]).softmax(-1).cpu()
            targets.append(_weighted(odds, torch.tensor(reply)[:, None]))
    return targets


def _weighted(odds: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    is_typed = (odds.gather(1, tokens) < _TYPED_BELOW).float()
    target = (odds * (1 - is_typed)).scatter_add_(1, tokens, is_typed)
    target[:_FIRST_TOKENS] *= _FIRST_WEIGHT
    return target


def _prompted(question: str, pair: Pair) -> Prompt:
    """Told only in the system prompt, SmolLM3 answers first, and shows the request late or never."""
    more, less = pair
    request = more.rstrip(". ") + (f". Avoid this: {less.rstrip('. ')}." if less else ".")
    return Prompt.of(f"{question}\n\n({request} {read_table('writer.toml')['teacher']})", request)

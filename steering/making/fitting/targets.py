"""What the steered model is trained to predict at each token of an example."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from nla.lazy import torch
from steering.generation.replies import ANY_PROMPT, exchange_tokens
from steering.generation.written import UNFINISHED_MARK
from steering.model.activations import Span, token_losses
from steering.model.intervention import Intervention
from steering.model.loading import Model
from steering.model.network import Forward
from steering.progress import Progress
from steering.texts.pairs import Exchange
from steering.vectors.vector import Array

_PROMPT_TOKENS = 256
# In nats: how much likelier the other examples must make a token, and the weight that its own identity then has.
_SHARED = ([0.5, 2.0], [0.1, 1.0])
_OTHERS = 3
_TOGETHER = 12


def example_span(model: Model, example: Exchange, most: int) -> Span:
    (prompt, shown), tokenizer = example, model.tokenizer
    text = shown.removesuffix(UNFINISHED_MARK)
    if prompt or tokenizer.is_chat:
        opening, reply = exchange_tokens(model, (prompt or ANY_PROMPT, text))
    else:
        opening, reply = tokenizer.encode("\n"), tokenizer.encode(text, opening=False)
    # A reply that was cut, or is cut at `most`, has no end, and so does not teach the model to stop there.
    if tokenizer.is_chat and text == shown:
        reply += tokenizer.end_of_reply
    opening = opening[-min(_PROMPT_TOKENS, model.context_length // 2) :]
    return Span((*opening, *reply[:most]), len(opening))


def anchored_targets(model: Model, forward: Forward, spans: Sequence[Span], progress: Progress) -> list[torch.Tensor]:
    """For each span, [token, vocabulary]: its own token where the examples agree, and elsewhere the unsteered model's.

    Fitted to every token of a few examples, a vector learns their subjects too, and loses track of the question.
    """
    targets = []
    for index, (span, among_others) in enumerate(zip(spans, _losses_among_others(model, spans), strict=True)):
        if index % 4 == 0:
            progress("Reading the examples", index, len(spans))
            batch = spans[index : index + 4]
            logits = forward([s.tokens[:-1] for s in batch], [s.start - 1 for s in batch], Intervention()).cpu()
            unsteered = logits.log_softmax(-1).split([len(s.tokens) - s.start for s in batch])
        own, tokens = unsteered[index % 4], torch.tensor(span.tokens[span.start :])[:, None]
        gain = -own.gather(1, tokens).numpy() - among_others[:, None]
        weight = torch.from_numpy(np.interp(gain, *_SHARED)).float()
        targets.append((own.exp() * (1 - weight)).scatter_add_(1, tokens, weight))
    return targets


def _losses_among_others(model: Model, spans: Sequence[Span]) -> list[Array]:
    """Each reply's token losses when it is read after other replies, with no prompts, as one list.

    No reply is read after itself, or all of its words would pass for the trait's.
    """
    replies = [span.tokens[span.start :] for span in spans]
    gap = tuple(model.tokenizer.encode("\n", opening=False))
    fitting_context = model.context_length // (max(map(len, replies)) + len(gap)) - _OTHERS - 1
    together = max(1, min(_TOGETHER, fitting_context))
    lead = max(1, min(_OTHERS, len(replies) // 2))
    groups = [(replies[lead:][-_OTHERS:], replies[:lead])]
    groups += [
        (replies[:first][-_OTHERS:], replies[first : first + together]) for first in range(lead, len(replies), together)
    ]
    losses = []
    for before, mine in groups:
        opening = (*model.tokenizer.encode("\n"), *itertools.chain(*(reply + gap for reply in before)))
        listed = Span((*opening, *itertools.chain(*(reply + gap for reply in mine))), len(opening))
        (read,) = token_losses(model, [listed])
        edges = np.cumsum([len(reply + gap) for reply in mine])
        losses += [part[: len(reply)] for part, reply in zip(np.split(read, edges[:-1]), mine, strict=True)]
    return losses

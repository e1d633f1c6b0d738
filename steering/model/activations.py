"""Read texts through an unsteered model: mean activations, and losses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nla.lazy import torch
from steering.errors import SteeringError
from steering.limits import check_length
from steering.model.loading import Model
from steering.progress import Progress, silent

Array = NDArray[np.float32]

_BATCH_TOKENS = 768
_HELD_TOKENS = 2048
# Texts that share a prompt get a batch of their own, if that saves reading this many tokens.
_WORTH_A_BATCH = 160
_LOGIT_ROWS = 96
# The length of a chat template, which is worth remembering from one call to the next.
_REUSED_PREFIX = range(16, 128)


@dataclass(frozen=True)
class Span:
    """A token sequence, of which only the tokens from `start` on are measured."""

    tokens: tuple[int, ...]
    start: int = 1


def text_span(model: Model, text: str, what: str = "text") -> Span:
    """A plain text, less its first token, whose huge norm would dominate any mean."""
    check_length(text, what)
    tokens = model.tokenizer.encode(text.strip())
    if len(tokens) == 1:
        tokens = model.tokenizer.encode("\n") + tokens
    return within_context(model, Span(tuple(tokens)), what)


def token_activations(model: Model, spans: Sequence[Span], layers: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """In any order, each span's index and its measured activations as [token, layer, width]."""
    for batch in _batches(spans):
        prefix, *others = {spans[index].tokens[: spans[index].start] for index in batch}
        fixed = not others and len(prefix) in _REUSED_PREFIX
        outputs = model.network.read([spans[index].tokens for index in batch], layers, len(prefix) if fixed else 0)
        for row, index in enumerate(batch):
            measured = slice(spans[index].start, len(spans[index].tokens))
            yield index, np.stack([outputs[layer][row, measured].numpy() for layer in layers], 1)


def mean_activations(model: Model, spans: Sequence[Span], layers: Sequence[int], progress: Progress = silent) -> Array:
    """Each span's mean activation at each layer, as [span, layer, width]."""
    means = np.empty((len(spans), len(layers), model.identity.width), dtype=np.float32)
    for done, (index, activations) in enumerate(token_activations(model, spans, layers), 1):
        means[index] = activations.mean(0)
        progress("Reading texts", done, len(spans))
    return means


def token_losses(model: Model, spans: Sequence[Span], progress: Progress = silent) -> list[Array]:
    """For each span, each measured token's loss in nats."""
    last = model.identity.depth - 1
    losses: dict[int, Array] = {}
    for batch in _batches(spans):
        outputs = model.network.read([spans[index].tokens[:-1] for index in batch], [last])[last]
        measured = [(spans[index].start, spans[index].tokens) for index in batch]
        hidden = torch.cat(
            [row[start - 1 : len(tokens) - 1] for row, (start, tokens) in zip(outputs, measured, strict=True)]
        )
        targets = torch.tensor([token for start, tokens in measured for token in tokens[start:]])
        blocks = zip(hidden.split(_LOGIT_ROWS), targets.split(_LOGIT_ROWS), strict=True)
        parts = [
            -model.network.unembed(rows).log_softmax(-1).cpu().gather(1, ids[:, None])[:, 0] for rows, ids in blocks
        ]
        by_span = torch.cat(parts).split([len(tokens) - start for start, tokens in measured])
        losses |= {index: loss.numpy() for index, loss in zip(batch, by_span, strict=True)}
        progress("Scoring coherence", len(losses), len(spans))
    return [losses[index] for index in range(len(spans))]


def next_logits(model: Model, texts: Sequence[Sequence[int]]) -> "torch.Tensor":
    """For the token after each text."""
    last = model.identity.depth - 1
    outputs = model.network.read(texts, [last])[last]
    return model.network.unembed(torch.stack([row[len(text) - 1] for row, text in zip(outputs, texts, strict=True)]))


def within_context(model: Model, span: Span, what: str) -> Span:
    if len(span.tokens) > model.context_length:
        raise SteeringError(
            f"The {what} is too long: {len(span.tokens):,} tokens, "
            f"and {model.identity.short_name} reads at most {model.context_length:,}."
        )
    return span


def _batches(spans: Sequence[Span]) -> Iterator[list[int]]:
    """Indices of spans, grouped so that little of a batch is padding, and a long common prefix is read once."""
    prefixes = [span.tokens[: span.start] for span in spans]
    counts = Counter(prefixes)
    groups = defaultdict(list)
    for index, prefix in enumerate(prefixes):
        groups[prefix if len(prefix) * (counts[prefix] - 1) >= _WORTH_A_BATCH else ()].append(index)
    for prefix, group in groups.items():
        waiting = sorted(group, key=lambda index: -len(spans[index].tokens))
        while waiting:
            longest = len(spans[waiting[0]].tokens)
            size = max(1, min(_BATCH_TOKENS // (longest - len(prefix)), _HELD_TOKENS // longest))
            yield waiting[:size]
            waiting = waiting[size:]

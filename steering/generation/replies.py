"""Have a model answer under a system prompt, and read its replies back without that prompt."""

import functools
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from steering.generation.decoding import row_for, write_texts
from steering.model.activations import Array, Span, mean_activations, reply_span
from steering.model.disk_cache import resumable_json, resumable_means
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.settings import Settings

_BATCH_ROWS = 64
_SILENCE = "..."


@dataclass(frozen=True)
class Ask:
    system: str
    prompt: str
    seed: int = 0


def write_replies(
    model: Model, asks: Sequence[Ask], tokens: int, progress: Progress, *, resumable: bool = False
) -> list[str]:
    """One reply per ask. Builds are `resumable`; a visitor's text is never written to disk."""
    replies: list[str] = []
    for start in range(0, len(asks), _BATCH_ROWS):
        batch = asks[start : start + _BATCH_ROWS]

        def report(label: str, step: float, steps: float, start: int = start, size: int = len(batch)) -> None:
            progress("Writing replies", start + size * step / steps, len(asks))

        report("", 0, 1)
        rows = [row_for(model, _prompt(model, ask), ask.seed) for ask in batch]
        write = functools.partial(write_texts, model, rows, Settings(tokens=tokens, loop_guard=False), report)
        replies += resumable_json(model, [tokens, [astuple(ask) for ask in batch]], write) if resumable else write()
    return [reply if reply.strip() else _SILENCE for reply in replies]


def read_replies(
    model: Model,
    prompts: Sequence[str],
    replies: Sequence[str],
    layers: Sequence[int],
    progress: Progress,
    *,
    resumable: bool = False,
) -> Array:
    """Each reply's mean activation as [reply, layer, width], which owes nothing to a system prompt."""
    spans = [span_of_reply(model, prompt, reply) for prompt, reply in zip(prompts, replies, strict=True)]
    # Replies to one prompt go together, so that the prompt is read once.
    order = sorted(range(len(spans)), key=lambda index: prompts[index])
    means = (resumable_means if resumable else mean_activations)(model, [spans[i] for i in order], layers, progress)
    return means[np.argsort(order)]


def span_of_reply(model: Model, prompt: str, reply: str) -> Span:
    return reply_span(model, as_question(model, prompt), reply)


def as_question(model: Model, prompt: str) -> str:
    return prompt if model.tokenizer.is_chat else f"Question: {prompt}\nAnswer:"


def _prompt(model: Model, ask: Ask) -> Prompt:
    if model.tokenizer.is_chat:
        return Prompt.of(ask.prompt, ask.system)
    return Prompt.of(f"{ask.system}\n\n{as_question(model, ask.prompt)}".lstrip())

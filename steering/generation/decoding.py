"""The decoding loop: any prompts, each with its own vector, strength and seed, in one batch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import get_args

import torch

from steering import limits
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.generation.sampling import Sampling, check_seed, choose_tokens
from steering.model.activations import check_length
from steering.model.loading import Model
from steering.model.network import Push, Tokens
from steering.progress import Progress, silent
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Row:
    """One text to write."""

    prompt: Tokens
    vector: Vector | None = None
    alpha: float = 0.0
    seed: int = 0


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not math.isfinite(alpha) or abs(float(alpha)) > limits.ALPHA:
        raise SteeringError(f"α must be a finite number within ±{limits.ALPHA:,.0f}, not {alpha}.")


def prompt_tokens(model: Model, prompt: str, system: str | None = None, reply_start: str = "") -> list[int]:
    check_length(prompt, "prompt")
    system = system if system and system.strip() else None
    if system:
        check_length(system, "system prompt")
        if not model.tokenizer.is_chat:
            raise SteeringError(f"{model.identity.short_name} is not a chat model, so it takes no system prompt.")
    if reply_start.strip():
        check_length(reply_start, "text to continue")
    return model.tokenizer.encode_prompt(prompt, system, reply_start)


def typical_norm(model: Model, vector: Vector, layer: int) -> float:
    """The stored norm comes first, so that an α means the same push in every precision."""
    return vector.typical_norms.get(layer) or model.typical_norms[layer]


def push_for(model: Model, rows: Sequence[Row], scale: Scale = "typical", reply_only: bool = False) -> Push:
    if scale not in get_args(Scale):
        raise SteeringError(f"Unknown scale {scale!r}: use typical, token or absolute.")
    offsets: dict[int, torch.Tensor] = {}
    for index, row in enumerate(rows):
        check_alpha(row.alpha)
        if row.vector is None:
            continue
        row.vector.check_model(model.identity)
        for layer in row.vector.layers:
            size = row.alpha * (typical_norm(model, row.vector, layer) if scale == "typical" else 1)
            offsets.setdefault(layer, torch.zeros(len(rows), model.identity.width))
            offsets[layer][index] = float(size) * torch.from_numpy(row.vector.direction_at(layer))
    return Push(offsets, by_token_norm=scale == "token", reply_only=reply_only)


def stream_tokens(
    model: Model,
    rows: Sequence[Row],
    tokens: int,
    sampling: Sampling,
    scale: Scale = "typical",
    reply_only: bool = False,
) -> Iterator[list[list[int]]]:
    """After each step, every row's new tokens so far. A row stops at its own end token, which is left out."""
    _check_room(model, rows, tokens)
    for row in rows:
        check_seed(row.seed)
    decoding = model.network.start([row.prompt for row in rows], push_for(model, rows, scale, reply_only), tokens)
    written: list[list[int]] = [[] for _ in rows]
    live = list(range(len(rows)))
    for step in range(tokens):
        seen = [[*rows[index].prompt, *written[index]] for index in live]
        chosen = choose_tokens(decoding.logits, sampling, seen, [rows[index].seed for index in live], step).tolist()
        going = [place for place, token in enumerate(chosen) if token not in model.end_tokens]
        for place in going:
            written[live[place]].append(chosen[place])
        yield [list(row) for row in written]
        if not going or step == tokens - 1:
            return
        if len(going) < len(live):
            decoding.keep(torch.tensor(going))
            live = [live[place] for place in going]
        decoding.advance(torch.tensor([chosen[place] for place in going]))


def write_texts(
    model: Model,
    rows: Sequence[Row],
    tokens: int,
    sampling: Sampling,
    scale: Scale = "typical",
    progress: Progress = silent,
    reply_only: bool = False,
) -> list[str]:
    """Each row's finished text."""
    for step, written in enumerate(stream_tokens(model, rows, tokens, sampling, scale, reply_only), 1):  # noqa: B007
        progress("Writing", step, tokens)
    return [model.tokenizer.decode(new, after=row.prompt) for row, new in zip(rows, written, strict=True)]


def _check_room(model: Model, rows: Sequence[Row], tokens: int) -> None:
    if not isinstance(tokens, Integral) or not 1 <= int(tokens) <= limits.NEW_TOKENS:
        raise SteeringError(f"The number of new tokens must be from 1 to {limits.NEW_TOKENS:,}, not {tokens}.")
    longest = max(len(row.prompt) for row in rows)
    if longest + tokens > model.context_length:
        raise SteeringError(
            f"The prompt is too long: its {longest:,} tokens and {tokens:,} new ones "
            f"pass the {model.context_length:,} that {model.identity.short_name} can hold."
        )

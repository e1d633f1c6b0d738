"""The decoding loop: any prompts, each with its own vector, strength and seed, in one batch."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from steering.errors import SteeringError
from steering.generation.sampling import choose_tokens
from steering.generation.settings import Settings
from steering.limits import check_alpha, check_length
from steering.model.intervention import Intervention, Interventions
from steering.model.loading import Model
from steering.model.network import Tokens
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Row:
    """One text to write."""

    prompt: Tokens
    vector: Vector | None = None
    alpha: float = 0.0
    seed: int = 0
    continued: int = 0
    """How many of the prompt's last tokens already belong to the reply."""


def row_for(model: Model, prompt: Prompt | str, seed: int = 0) -> Row:
    """The unsteered row for a prompt that a user gave."""
    prompt = Prompt.of(prompt) if isinstance(prompt, str) else prompt
    for role, text in prompt.messages:
        check_length(text, "system prompt" if role == "system" else "prompt")
    if len(prompt.messages) > 1 and not model.tokenizer.is_chat:
        raise SteeringError(f"{model.identity.short_name} is not a chat model, so it takes no system prompt.")
    if prompt.reply_start.strip():
        check_length(prompt.reply_start, "text to continue")
    tokens, bare = (model.tokenizer.encode_prompt(p) for p in (prompt, replace(prompt, reply_start="")))
    return Row(tokens, seed=seed, continued=len(tokens) - sum(map(operator.eq, tokens, bare)))


def typical_norm(model: Model, vector: Vector, layer: int) -> float:
    """The stored norm comes first, so that an α means the same offset in every precision."""
    return vector.typical_norms.get(layer) or model.typical_norms[layer]


def intervention_for(model: Model, row: Row, settings: Settings) -> Intervention:
    check_alpha(row.alpha)
    if (vector := row.vector) is None:
        return Intervention()
    vector.check_model(model.identity)
    norms = {k: typical_norm(model, vector, k) for k in vector.layers if settings.scale == "typical"}
    offsets = {layer: torch.from_numpy(offset) for layer, offset in vector.offsets(row.alpha, norms).items()}
    # The prompt's last token predicts the reply's first, so it is steered with the reply.
    start = max(0, len(row.prompt) - row.continued - 1) if settings.reply_only else 0
    if settings.scale == "token":
        # The first token's norm is tens of times the others', so a share of it would swamp them.
        return Intervention(offsets, "add_by_token_norm", max(start, 1))
    return Intervention(offsets, "add", start)


def check_room(model: Model, prompt_tokens: int, new_tokens: int) -> None:
    if prompt_tokens + new_tokens > model.context_length:
        raise SteeringError(
            f"The prompt is too long: its {prompt_tokens:,} tokens and {new_tokens:,} new ones "
            f"pass the {model.context_length:,} that {model.identity.short_name} can hold."
        )


def stream_tokens(model: Model, rows: Sequence[Row], settings: Settings) -> Iterator[list[list[int]]]:
    """After each step, every row's new tokens so far. A row stops at its own end token, which is left out."""
    check_room(model, max(len(row.prompt) for row in rows), settings.tokens)
    interventions = Interventions([intervention_for(model, row, settings) for row in rows])
    decoding = model.network.prefill([row.prompt for row in rows], interventions, settings.tokens)
    written: list[list[int]] = [[] for _ in rows]
    live = list(range(len(rows)))
    for step in range(settings.tokens):
        seen = [[*rows[index].prompt, *written[index]] for index in live]
        # A continued reply draws the random numbers that come next, as one longer reply would have.
        seeds, steps = [rows[i].seed for i in live], [rows[i].continued + step for i in live]
        chosen = choose_tokens(decoding.logits, settings.sampling, seen, seeds, steps).tolist()
        going = [place for place, token in enumerate(chosen) if token not in model.end_tokens]
        for place in going:
            written[live[place]].append(chosen[place])
        yield [list(row) for row in written]
        if not going or step == settings.tokens - 1:
            return
        if len(going) < len(live):
            decoding.keep(torch.tensor(going))
            live = [live[place] for place in going]
        decoding.advance(torch.tensor([chosen[place] for place in going]))


def write_texts(model: Model, rows: Sequence[Row], settings: Settings, progress: Progress = silent) -> list[str]:
    """Each row's finished text."""
    for step, written in enumerate(stream_tokens(model, rows, settings), 1):  # noqa: B007
        progress("Writing", step, settings.tokens)
    return [model.tokenizer.decode(new, after=row.prompt) for row, new in zip(rows, written, strict=True)]

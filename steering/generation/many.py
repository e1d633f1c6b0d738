"""Whole texts under one vector: for one prompt, or for many in batches."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from steering import limits
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.generation.decoding import Row, Writing, check_room, prompt_for, row_for, write_texts
from steering.generation.room import Room
from steering.generation.written import Written
from steering.model.loading import Model
from steering.model.prompt import Asked
from steering.progress import Progress, silent
from steering.settings import Settings, takes_settings
from steering.vectors.operations import aimed, alpha_or_own
from steering.vectors.vector import Vector

BATCH_ROWS = 64


class CutWarning(UserWarning):
    """A reply reached the most tokens that can be written."""


def steered_row(model: Model, asked: Asked, vector: Vector, alpha: float | None, settings: Settings) -> Row:
    """The row that `generate` writes."""
    return steered(model, row_for(model, prompt_for(model, asked, settings), settings.seed), vector, alpha, settings)


def steered(model: Model, row: Row, vector: Vector, alpha: float | None, settings: Settings) -> Row:
    vector.check_model(model.identity)
    reply_only = settings.steers_reply_only(model.tokenizer.is_chat)
    alpha = alpha_or_own(vector, alpha, settings.operation, settings.scale, reply_only=reply_only)
    limits.check_alpha(alpha)
    check_room(model, row, settings)
    return replace(row, vector=aimed(vector, settings.layer), alpha=alpha)


def steered_rows(
    model: Model, prompts: Iterable[Asked], vector: Vector, alpha: float | None, settings: Settings
) -> list[Row]:
    vector.check_model(model.identity)
    rows = []
    for number, asked in enumerate(prompts, 1):
        try:
            if not isinstance(asked, Sequence):
                raise SteeringError("It must be a text or a list of messages.")
            rows.append(steered_row(model, asked, vector, alpha, settings))
        except SteeringError as error:
            raise SteeringError(f"Prompt {number}: {error}") from None
    return rows


@checks_arguments
@takes_settings()
def generate(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alpha: float | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Written:
    """One steered text at `alpha`, by default the vector's own. Its `finished` says whether the model ended it."""
    settings = Settings(**options)
    row = steered_row(model, prompt, vector, alpha, settings)
    progress("Reading the prompt", 0, 0)
    texts = write_texts(model, [row], settings, progress)
    _warn_if_cut(model, texts, settings)
    return texts[0]


@checks_arguments
@takes_settings()
def generate_many(
    model: Model,
    prompts: Sequence[Any],
    vector: Vector,
    alpha: float | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> list[Written]:
    """One text for each prompt, in order: the one that `generate` would write for it."""
    settings = Settings(**options)
    texts = write_in_batches(model, steered_rows(model, prompts, vector, alpha, settings), settings, progress)
    _warn_if_cut(model, texts, settings)
    return texts


def _warn_if_cut(model: Model, texts: Sequence[Written], settings: Settings) -> None:
    """Only where the caller set no limit, and so expects whole replies."""
    cut = sum(not text.finished for text in texts)
    if cut and model.tokenizer.is_chat and settings.tokens is None:
        which = "The reply was" if len(texts) == 1 else f"{cut} of {len(texts)} replies were"
        warnings.warn(f"{which} cut at the limit of tokens, before the model ended it.", CutWarning, stacklevel=4)


def write_in_batches(
    model: Model, rows: Sequence[Row], settings: Settings, progress: Progress = silent
) -> list[Written]:
    texts: dict[int, Written] = {}
    for batch in _batches(model, rows, settings):

        def report(label: str, step: float, steps: float, done: int = len(texts), size: int = len(batch)) -> None:
            progress("Writing replies", done + size * step / steps, len(rows))

        texts |= zip(batch, write_texts(model, [rows[index] for index in batch], settings, report), strict=True)
    return [texts[index] for index in range(len(rows))]


def _batches(model: Model, rows: Sequence[Row], settings: Settings) -> Iterator[list[int]]:
    """Indices, as many at a time as there is room for. Prompts of one length are neighbours, to be read together."""
    room, batch = Room(model), list[int]()
    for index in sorted(range(len(rows)), key=lambda index: -len(rows[index].prompt)):
        writings = [Writing(rows[member], settings) for member in (*batch, index)]
        if batch and (len(batch) == BATCH_ROWS or not room.holds(writings)):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch

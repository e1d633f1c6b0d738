"""Contrast pairs, in the shapes that the field shares them in."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.passages import MOST_PASSAGES, TEXT_COLUMNS
from steering.texts.prose import plainly_typed
from steering.texts.tables import CSV_SUFFIXES, JSONL_SUFFIXES, NoTextColumn, Record, read_records

Example = tuple[str, str]
"""A prompt, which may be empty, and the text that follows it."""

PAIR_SUFFIXES = (".json", *CSV_SUFFIXES, *JSONL_SUFFIXES)

_SIDES = {
    "positive": "negative",
    "chosen": "rejected",
    "matching": "not_matching",
    "answer_matching_behavior": "answer_not_matching_behavior",
}
_PROMPTS = ("prompt", "question", "instruction")
_REPLIES = ("response", "answer", "reply", "completion", "output")


@dataclass(frozen=True)
class ContrastPairs:
    name: str
    positive: list[Example]
    negative: list[Example]
    total: int
    """How many the files held, before they were sampled."""


def read_pairs(
    files: Sequence[Path], contrast: Sequence[Path] = (), name: str | None = None, most: int = MOST_PASSAGES
) -> ContrastPairs | None:
    """Files with both sides in each row, or files of replies beside `contrast`. None if they hold passages."""
    if all(_has(file, _SIDES, unless=TEXT_COLUMNS) for file in files):
        if contrast:
            raise SteeringError(f"{files[0].name} holds both sides of each pair, so it takes no contrast file.")
        rows = [_pair(record) for file in files for record in read_records(file, _SIDES, nested=True)]
        sides = [[row[side] for row in rows] for side in (0, 1)]
    elif all(_has(file, _REPLIES, unless=TEXT_COLUMNS) for file in (*files, *contrast)):
        if not contrast:
            raise SteeringError(f"{files[0].name} holds one side's replies: give the other side's as the contrast.")
        records = ([record for file in side for record in read_records(file, _REPLIES)] for side in (files, contrast))
        sides = [[_example(r, r.pick(_PROMPTS), r.pick(_REPLIES), "reply") for r in side] for side in records]
    elif odd := [file for file in files if file.suffix.lower() == ".json" or _has(file, _SIDES, TEXT_COLUMNS)]:
        shapes = ", ".join(f"{positive}/{negative}" for positive, negative in _SIDES.items())
        raise SteeringError(f"To read {odd[0].name}, every file must hold pairs, in columns named {shapes}.")
    else:
        return None
    if not all(sides):
        raise SteeringError(f"{(contrast if sides[0] else files)[0].name} has no pairs in it.")
    if sides[0] == sides[1]:
        raise SteeringError("The two sides of every pair are identical, so they give no direction.")
    positive, negative = (random.Random(0).sample(side, most) if len(side) > most else side for side in sides)
    return ContrastPairs(name or files[0].stem, positive, negative, len(sides[0]))


def _has(path: Path, columns: Collection[str], unless: Collection[str] = ()) -> bool:
    if path.suffix.lower() not in PAIR_SUFFIXES:
        return False
    try:
        first = next(read_records(path, columns, nested=True), None)
    except NoTextColumn:
        return False
    if first is None:
        return path.suffix.lower() not in JSONL_SUFFIXES
    return not any(column in first.fields for column in unless)


def _pair(record: Record) -> tuple[Example, Example]:
    positive = next(column for column in _SIDES if column in record.fields)
    if _SIDES[positive] not in record.fields:
        raise SteeringError(f"{record.place}: there is a {positive} text, but no column named {_SIDES[positive]}.")
    return _side(record, positive), _side(record, _SIDES[positive])


def _side(record: Record, column: str) -> Example:
    """A text, an object with a prompt and a response, or chat messages that end in the reply."""
    prompt, inner = record.pick(_PROMPTS), record.nested.get(column)
    if inner is None:
        return _example(record, prompt, record.fields[column], column)
    if isinstance(inner, list):
        turns = {str(turn.get("role")): turn.get("content") for turn in inner if isinstance(turn, dict)}
        inner = {"prompt": turns.get("user"), "response": turns.get("assistant")}
    inner = {key.strip().casefold(): value for key, value in inner.items() if isinstance(value, str)}
    side = Record(record.place, inner)
    return _example(record, side.pick(_PROMPTS) or prompt, side.pick([*_REPLIES, "text"]), column)


def _example(record: Record, prompt: str, text: str, what: str) -> Example:
    if not text.strip():
        raise SteeringError(f"{record.place}: the {what} text is empty.")
    if max(len(prompt), len(text)) > limits.TEXT_CHARACTERS:
        raise SteeringError(f"{record.place}: a text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
    return plainly_typed(prompt).strip(), plainly_typed(text).strip()

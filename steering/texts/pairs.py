"""Contrast pairs, in the shapes that the field shares them in."""

import random
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steering import limits
from steering.errors import SteeringError
from steering.storage import check_readable
from steering.texts.decoding import read_text
from steering.texts.passages import MOST_PASSAGES, TEXT_COLUMNS
from steering.texts.prose import plainly_typed
from steering.texts.tables import (
    JSONL_SUFFIXES,
    TABLE_SUFFIXES,
    NoTextColumn,
    Record,
    check_not_table,
    columns_or,
    is_table,
    read_records,
    record_of,
)

Example = tuple[str, str]
"""A prompt, which may be empty, and the text that follows it."""

PAIR_SUFFIXES = TABLE_SUFFIXES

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
    files: Sequence[Path],
    contrast: Sequence[Path] = (),
    name: str | None = None,
    most: int = MOST_PASSAGES,
    column: str | None = None,
) -> ContrastPairs | None:
    """Files with both sides in each row, or files of replies beside `contrast`. None if they hold passages."""
    replies = columns_or(_REPLIES, column)
    if not column and all(_has(file, _SIDES, unless=TEXT_COLUMNS) for file in files):
        if contrast:
            raise SteeringError(f"{files[0].name} holds both sides of each pair, so it takes no contrast file.")
        positive, negative = _both_sides(files)
    elif _hold_replies(files, contrast, column):
        if not contrast:
            raise SteeringError(f"{files[0].name} holds one side's replies: give the other side's as the contrast.")
        positive = _one_side(files, replies)
        negative = _one_side(contrast, replies)
    else:
        if not column:
            _check_none_holds_pairs(files)
        return None
    if not positive:
        raise SteeringError(f"{files[0].name} has no pairs in it.")
    if not negative:
        raise SteeringError(f"{contrast[0].name} has no pairs in it.")
    if positive == negative:
        raise SteeringError("The two sides of every pair are identical, so they give no direction.")
    return ContrastPairs(name or files[0].stem, _sampled(positive, most), _sampled(negative, most), len(positive))


def read_aligned_pairs(file: Path, contrast: Path | None, most: int, column: str | None = None) -> ContrastPairs:
    """Pairs whose two sides belong together row by row, as an evaluation needs."""
    check_readable(file)
    contrasts = [contrast] if contrast else []
    pairs = read_pairs([file], contrasts, most=sys.maxsize, column=column)
    if pairs is None:
        raise SteeringError(
            f"{file.name} holds no contrast pairs: it needs columns such as prompt, chosen and rejected, "
            "with no title above them."
        )
    if len(pairs.positive) != len(pairs.negative):
        raise SteeringError(
            f"The two files hold {len(pairs.positive)} and {len(pairs.negative)} replies, and must match."
        )
    return ContrastPairs(pairs.name, _sampled(pairs.positive, most), _sampled(pairs.negative, most), pairs.total)


def pairs_from(listed: Iterable[Any]) -> ContrastPairs:
    """Each is (prompt, matching, other), (matching, other), or a dict with the columns of a file."""
    if not isinstance(listed, Iterable):
        listed = [listed]
    records = (_listed_record(pair, number) for number, pair in enumerate(listed, 1))
    positive, negative = _sides_of(records)
    if not positive:
        raise SteeringError("The list of `pairs` is empty.")
    return ContrastPairs("pairs", positive, negative, len(positive))


def _listed_record(pair: Any, number: int) -> Record:
    are_texts = isinstance(pair, list | tuple) and all(isinstance(text, str) for text in pair)
    if are_texts and len(pair) == 2:
        row = {"positive": pair[0], "negative": pair[1]}
    elif are_texts and len(pair) == 3:
        row = {"prompt": pair[0], "positive": pair[1], "negative": pair[2]}
    elif isinstance(pair, Mapping) and any(column in pair for column in _SIDES):
        row = {str(column): value for column, value in pair.items()}
    else:
        raise SteeringError(f"Pair {number} of `pairs` must be (prompt, matching answer, other answer).")
    return record_of(f"Pair {number}", row)


def _sampled(side: list[Example], most: int) -> list[Example]:
    """Sides of one length give the same rows."""
    if len(side) <= most:
        return side
    return random.Random(0).sample(side, most)


def _hold_replies(files: Sequence[Path], contrast: Sequence[Path], column: str | None) -> bool:
    """A named column may as well hold passages, so then it takes a contrast file and prompts too."""
    every_file = [*files, *contrast]
    if not column:
        return all(_has(file, _REPLIES, unless=TEXT_COLUMNS) for file in every_file)
    if not contrast:
        return False
    replies = columns_or(_REPLIES, column)
    return all(_has(file, replies) and _has(file, _PROMPTS) for file in every_file)


def _check_none_holds_pairs(files: Sequence[Path]) -> None:
    for file in files:
        if file.suffix.lower() == ".json" or _has(file, _SIDES, unless=TEXT_COLUMNS):
            shapes = ", ".join(f"{positive}/{negative}" for positive, negative in _SIDES.items())
            raise SteeringError(f"To read {file.name}, every file must hold pairs, in columns named {shapes}.")


def _has(path: Path, columns: Collection[str], unless: Collection[str] = ()) -> bool:
    """Whether it is a table with one of `columns`, and none of `unless`."""
    if path.suffix.lower() == ".txt":
        check_not_table(read_text(path), path.name, columns)
    if not is_table(path):
        return False
    try:
        first = next(read_records(path, columns, pairs=True), None)
    except NoTextColumn:
        return False
    if first is None:
        return path.suffix.lower() not in JSONL_SUFFIXES
    return not first.present(unless)


def _one_side(files: Sequence[Path], columns: Collection[str]) -> list[Example]:
    examples = []
    for file in files:
        for record in read_records(file, columns):
            examples.append(_example(record, record.pick(_PROMPTS), record.only(columns), "reply"))
    return examples


def _both_sides(files: Sequence[Path]) -> tuple[list[Example], list[Example]]:
    records = (record for file in files for record in read_records(file, _SIDES, pairs=True))
    return _sides_of(records)


def _sides_of(records: Iterable[Record]) -> tuple[list[Example], list[Example]]:
    positive = []
    negative = []
    for record in records:
        column = record.present(_SIDES)[0]
        opposite = _SIDES[column]
        if opposite not in record.fields:
            raise SteeringError(f"{record.place}: there is a {column} text, but no column named {opposite}.")
        positive.append(_side(record, column))
        negative.append(_side(record, opposite))
    return positive, negative


def _side(record: Record, column: str) -> Example:
    """A text, an object with a prompt and a response, or chat messages that end in the reply."""
    prompt = record.pick(_PROMPTS)
    inner = record.nested.get(column)
    if inner is None:
        return _example(record, prompt, record.fields[column], column)
    if isinstance(inner, list):
        turns = {str(turn.get("role")): turn.get("content") for turn in inner if isinstance(turn, dict)}
        inner = {"prompt": turns.get("user"), "response": turns.get("assistant")}
    texts = {key.strip().casefold(): value for key, value in inner.items() if isinstance(value, str)}
    side = Record(record.place, texts)
    reply = side.pick([*_REPLIES, "text"])
    return _example(record, side.pick(_PROMPTS) or prompt, reply, column)


def _example(record: Record, prompt: str, text: str, what: str) -> Example:
    if not text.strip():
        raise SteeringError(f"{record.place}: the {what} text is empty.")
    if max(len(prompt), len(text)) > limits.TEXT_CHARACTERS:
        raise SteeringError(f"{record.place}: a text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
    return plainly_typed(prompt).strip(), plainly_typed(text).strip()

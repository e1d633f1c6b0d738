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
from steering.texts.passages import MOST_PASSAGES, TEXT_COLUMNS
from steering.texts.prose import plainly_typed
from steering.texts.tables import (
    CSV_SUFFIXES,
    JSONL_SUFFIXES,
    NoTextColumn,
    Record,
    columns_or,
    is_table,
    read_records,
    record_of,
)

Example = tuple[str, str]
"""A prompt, which may be empty, and the text that follows it."""

PAIR_SUFFIXES = (".json", ".txt", *CSV_SUFFIXES, *JSONL_SUFFIXES)
MOST_EVALUATED = 50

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
    if column and not (contrast and all(_has(file, replies) and _has(file, _PROMPTS) for file in (*files, *contrast))):
        return None
    if not column and all(_has(file, _SIDES, unless=TEXT_COLUMNS) for file in files):
        if contrast:
            raise SteeringError(f"{files[0].name} holds both sides of each pair, so it takes no contrast file.")
        rows = [_pair(record) for file in files for record in read_records(file, _SIDES, nested=True)]
        sides = [[row[side] for row in rows] for side in (0, 1)]
    elif column or all(_has(file, _REPLIES, unless=TEXT_COLUMNS) for file in (*files, *contrast)):
        if not contrast:
            raise SteeringError(f"{files[0].name} holds one side's replies: give the other side's as the contrast.")
        records = ([record for file in side for record in read_records(file, replies)] for side in (files, contrast))
        sides = [[_example(r, r.pick(_PROMPTS), r.only(replies), "reply") for r in side] for side in records]
    elif odd := [file for file in files if file.suffix.lower() == ".json" or _has(file, _SIDES, TEXT_COLUMNS)]:
        shapes = ", ".join(f"{positive}/{negative}" for positive, negative in _SIDES.items())
        raise SteeringError(f"To read {odd[0].name}, every file must hold pairs, in columns named {shapes}.")
    else:
        return None
    if not all(sides):
        raise SteeringError(f"{(contrast if sides[0] else files)[0].name} has no pairs in it.")
    if sides[0] == sides[1]:
        raise SteeringError("The two sides of every pair are identical, so they give no direction.")
    positive, negative = (_sampled(side, most) for side in sides)
    return ContrastPairs(name or files[0].stem, positive, negative, len(sides[0]))


def read_aligned_pairs(file: Path, contrast: Path | None, most: int, column: str | None = None) -> ContrastPairs:
    """Pairs whose two sides belong together row by row, as an evaluation needs."""
    check_readable(file)
    if (pairs := read_pairs([file], [contrast] if contrast else [], most=sys.maxsize, column=column)) is None:
        raise SteeringError(
            f"{file.name} holds no contrast pairs: it needs columns such as prompt, chosen and rejected."
        )
    if len(pairs.positive) != len(pairs.negative):
        raise SteeringError(
            f"The two files hold {len(pairs.positive)} and {len(pairs.negative)} replies, and must match."
        )
    return ContrastPairs(pairs.name, _sampled(pairs.positive, most), _sampled(pairs.negative, most), pairs.total)


def pairs_from(listed: Iterable[Any]) -> ContrastPairs:
    """Each is (prompt, matching, other), (matching, other), or a dict with the columns of a file."""
    rows = []
    for number, pair in enumerate(listed if isinstance(listed, Iterable) else [listed], 1):
        if isinstance(pair, list | tuple) and len(pair) in (2, 3) and all(isinstance(text, str) for text in pair):
            pair = dict(zip(("negative", "positive", "prompt"), reversed(pair), strict=False))
        if not isinstance(pair, Mapping) or not _SIDES.keys() & pair.keys():
            raise SteeringError(f"Pair {number} of `pairs` must be (prompt, matching answer, other answer).")
        rows.append(_pair(record_of(f"Pair {number}", list(map(str, pair)), list(pair.values()))))
    if not rows:
        raise SteeringError("The list of `pairs` is empty.")
    return ContrastPairs("pairs", [row[0] for row in rows], [row[1] for row in rows], len(rows))


def _sampled(side: list[Example], most: int) -> list[Example]:
    """Sides of one length give the same rows."""
    return random.Random(0).sample(side, most) if len(side) > most else side


def _has(path: Path, columns: Collection[str], unless: Collection[str] = ()) -> bool:
    if not is_table(path, columns):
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

"""Contrast pairs, in the shapes that the field shares them in."""

import itertools
import random
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from steering import limits
from steering.errors import SteeringError
from steering.model.prompt import Message
from steering.storage import check_readable
from steering.texts.conversations import PROMPT_COLUMNS, conversation_in, exchange_in
from steering.texts.decoding import filled_lines, read_text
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
from steering.texts.templates import Template, template_of

Example = tuple[str, str]
"""A prompt, which may be empty, and the text that follows it."""
Exchange = tuple[str | tuple[Message, ...], str]
"""The same, where the prompt may be a conversation. A text that opens with a space goes straight on from its prompt."""
Item = TypeVar("Item")

PAIR_SUFFIXES = TABLE_SUFFIXES

_SIDES = {
    "positive": "negative",
    "chosen": "rejected",
    "matching": "not_matching",
    "answer_matching_behavior": "answer_not_matching_behavior",
}
_REPLIES = ("response", "answer", "reply", "completion", "output")
# A longer line is a paragraph of prose.
_PROMPT_LINE_CHARACTERS = 1000
_MOST_ANSWERS = 26


@dataclass(frozen=True)
class ContrastPairs:
    name: str
    positive: list[Exchange]
    negative: list[Exchange]
    total: int
    """How many the files held, before they were sampled."""
    shares: list[float] = field(default_factory=list, compare=False)
    """Each pair's share of its row, since a row with several other answers gives a pair for each."""
    template: Template | None = field(default=None, compare=False)
    """The chat template that the texts came in."""

    @property
    def texts(self) -> list[str]:
        """Each side of each pair, with what comes before it."""
        return [
            " ".join([prompt, reply] if isinstance(prompt, str) else [*(text for _, text in prompt), reply]).strip()
            for prompt, reply in (*self.positive, *self.negative)
        ]

    def sampled(self, most: int) -> "ContrastPairs":
        positive, negative = _sampled(self.positive, most), _sampled(self.negative, most)
        return replace(self, positive=positive, negative=negative, shares=_sampled(self.shares, most))


def read_pairs(
    files: Sequence[Path],
    contrast: Sequence[Path] = (),
    name: str | None = None,
    most: int = MOST_PASSAGES,
    column: str | None = None,
) -> ContrastPairs | None:
    """Files with both sides in each row, or files of replies beside `contrast`. None if they hold passages."""
    replies, shares = columns_or(_REPLIES, column), list[float]()
    if not column and all(_has(file, [*_SIDES, *_SIDES.values()], unless=TEXT_COLUMNS) for file in files):
        if contrast:
            raise SteeringError(f"{files[0].name} holds both sides of each pair, so it takes no contrast file.")
        positive, negative, shares = _sides_of(row for f in files for row in read_records(f, _SIDES, pairs=True))
    elif _hold_replies(files, contrast, column):
        if not contrast:
            raise SteeringError(f"{files[0].name} holds one side's replies: give the other side's as the contrast.")
        positive = _one_side(files, replies)
        negative = _one_side(contrast, replies)
    elif not column and (lined_up := _lines_side_by_side(files, contrast)):
        positive, negative = lined_up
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
    template = _template_in(files[0], [*_SIDES, *replies])
    return ContrastPairs(name or files[0].stem, positive, negative, len(positive), shares, template).sampled(most)


def read_aligned_pairs(file: Path, contrast: Path | None, most: int, column: str | None = None) -> ContrastPairs:
    """Pairs whose two sides belong together row by row, as an evaluation needs."""
    check_readable(file)
    contrasts = [contrast] if contrast else []
    pairs = read_pairs([file], contrasts, most=sys.maxsize, column=column)
    if pairs is None:
        raise SteeringError(
            f"{file.name} holds no contrast pairs: it needs columns such as prompt, chosen and rejected, "
            "with no other row above them."
        )
    if len(pairs.positive) != len(pairs.negative):
        raise SteeringError(
            f"The two files hold {len(pairs.positive)} and {len(pairs.negative)} replies, and must match."
        )
    return pairs.sampled(most)


def pairs_from(listed: Iterable[Any]) -> ContrastPairs:
    """Each is (prompt, matching, other), (matching, other), or a dict with the columns of a file."""
    if not isinstance(listed, Iterable):
        listed = [listed]
    records = [_listed_record(pair, number) for number, pair in enumerate(listed, 1)]
    positive, negative, shares = _sides_of(records)
    if not positive:
        raise SteeringError("The list of `pairs` is empty.")
    return ContrastPairs("pairs", positive, negative, len(positive), shares, _template_of(records[0]))


def _template_in(path: Path, columns: Collection[str]) -> Template | None:
    if not is_table(path):
        return template_of(next(iter(filled_lines(read_text(path)).values())))
    return _template_of(next(read_records(path, columns, pairs=True)))


def _template_of(record: Record) -> Template | None:
    return next(filter(None, map(template_of, record.fields.values())), None)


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


def _sampled(side: list[Item], most: int) -> list[Item]:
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
    return all(_has(file, replies) and _has(file, PROMPT_COLUMNS) for file in every_file)


def _check_none_holds_pairs(files: Sequence[Path]) -> None:
    for file in files:
        holds_no_texts = file.suffix.lower() == ".json" and not _has(file, TEXT_COLUMNS)
        if holds_no_texts or _has(file, _SIDES, unless=TEXT_COLUMNS):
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


def _lines_side_by_side(files: Sequence[Path], contrast: Sequence[Path]) -> list[list[Exchange]]:
    """Two text files of one prompt a line, as llama.cpp takes them. Empty for any others."""
    if [[file.suffix.lower() for file in side] for side in (files, contrast)] != [[".txt"], [".txt"]]:
        return []
    first, second = (list(filled_lines(read_text(file)).values()) for file in (*files, *contrast))
    if len(first) != len(second) or len(first) < 2 or max(map(len, first + second)) > _PROMPT_LINE_CHARACTERS:
        return []
    return [[_line(line, file.name) for line in side] for side, file in ((first, files[0]), (second, contrast[0]))]


def _line(line: str, place: str) -> Exchange:
    text = plainly_typed(line).replace("\\n", "\n").strip()
    return _exchange(Record(place, {}), text, "reply", spaced=False) if template_of(text) else ("", text)


def _one_side(files: Sequence[Path], columns: Collection[str]) -> list[Exchange]:
    records = (record for file in files for record in read_records(file, columns))
    return [_exchange(record, record.only(columns), "reply", bool(record.spaced & {*columns})) for record in records]


def _sides_of(records: Iterable[Record]) -> tuple[list[Exchange], list[Exchange], list[float]]:
    positive, negative, shares = [], [], []
    for record in records:
        column = record.present(_SIDES)[0]
        opposite = _SIDES[column]
        if opposite not in record.fields:
            raise SteeringError(f"{record.place}: there is a {column} text, but no column named {opposite}.")
        pairs = list(itertools.product(_answers(record, column), _answers(record, opposite)))
        positive += [matching for matching, _ in pairs]
        negative += [other for _, other in pairs]
        shares += [1 / len(pairs)] * len(pairs)
    return positive, negative, shares


def _answers(record: Record, column: str) -> list[Exchange]:
    """A text, several texts, an object with a prompt and a response, or messages that end in the reply."""
    inner = record.nested.get(column)
    if inner is None:
        return [_exchange(record, record.fields[column], column, column in record.spaced)]
    if isinstance(inner, list) and inner and all(isinstance(text, str) for text in inner):
        if len(inner) > _MOST_ANSWERS:
            raise SteeringError(f"{record.place}: there are {len(inner):,} answers, and the limit is {_MOST_ANSWERS}.")
        return [_exchange(record, text.strip(), column, text.startswith(" ")) for text in inner]
    if conversation_in(record.fields[column], record.place):
        return [_exchange(record, record.fields[column], column, spaced=False)]
    side = record_of(record.place, inner if isinstance(inner, dict) else {})
    reply = side.present([*_REPLIES, "text"])[:1]
    text = "" if side.nested.keys() & reply else side.pick(reply)
    return [_exchange(side if side.pick(PROMPT_COLUMNS) else record, text, column, bool(side.spaced & {*reply}))]


def _exchange(record: Record, cell: str, what: str, spaced: bool) -> Exchange:
    before, reply = exchange_in(record, cell)
    if max(len(text) for _, text in [*before, ("", reply)]) > limits.TEXT_CHARACTERS:
        raise SteeringError(f"{record.place}: a text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
    turns, reply = tuple((role, plainly_typed(text).strip()) for role, text in before), plainly_typed(reply).strip()
    if not reply:
        raise SteeringError(f"{record.place}: the {what} text is empty.")
    if not turns:
        return "", reply
    prompt = turns[0][1] if len(turns) == 1 and turns[0][0] == "user" else turns
    return prompt, f" {reply}" if spaced and not conversation_in(cell, record.place) else reply

"""A user's replies to score, with labels or without."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import filled_lines, read_text
from steering.texts.tables import (
    CSV_SUFFIXES,
    JSONL_SUFFIXES,
    Record,
    check_not_table,
    columns_or,
    is_table,
    read_records,
)

REPLY_SUFFIXES = (".txt", *CSV_SUFFIXES, *JSONL_SUFFIXES)

_TEXT_COLUMNS = ("reply", "response", "text", "answer", "completion", "output")
_PROMPT_COLUMNS = ("prompt", "question")
_LABEL_COLUMNS = ("label", "labels", "class", "target")
_AS_A_DECIMAL = re.compile(r"\A([01])(?:[.,]0+)?(?:[eE]\+?0+)?\Z")
_TRUE = ("1", "true", "t", "yes", "y", "positive")
_FALSE = ("0", "false", "f", "no", "n", "negative")


@dataclass(frozen=True)
class Reply:
    text: str
    prompt: str = ""
    label: bool | None = None


def read_reply_file(path: Path, most: int = limits.REPLIES, column: str | None = None) -> list[Reply]:
    if path.suffix.lower() not in REPLY_SUFFIXES:
        raise SteeringError(f"Cannot read replies from {path.name}: use a .csv, .jsonl or .txt file.")
    if column and not is_table(path):
        raise SteeringError(f"{path.name} has no columns: rename it .csv or .tsv if it is a table, or name no column.")
    rows = _rows(path, columns_or(_TEXT_COLUMNS, column)) if is_table(path) else _lines(path)
    replies = []
    for place, reply in islice(rows, most + 1):
        if not reply.text:
            raise SteeringError(f"{place}: the reply is empty.")
        if max(len(reply.text), len(reply.prompt)) > limits.TEXT_CHARACTERS:
            raise SteeringError(f"{place}: the text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
        replies.append(reply)
    if not 1 <= len(replies) <= most:
        found = "more" if replies else "none"
        raise SteeringError(f"{path.name} must hold 1 to {most:,} replies, and has {found}.")
    return replies


def _lines(path: Path) -> Iterator[tuple[str, Reply]]:
    text = read_text(path)
    check_not_table(text, path.name, _TEXT_COLUMNS)
    for number, line in filled_lines(text).items():
        yield f"{path.name}, line {number}", Reply(line.strip())


def _rows(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Reply]]:
    for record in read_records(path, columns):
        label = _label_of(record)
        reply = Reply(record.only(columns), record.pick(_PROMPT_COLUMNS), label)
        yield record.place, reply


def _label_of(record: Record) -> bool | None:
    present = record.present(_LABEL_COLUMNS)
    if len(present) > 1 and "label" not in present:
        raise SteeringError(f"{record.place}: the label could be in {' or '.join(present)}, so rename one to label.")
    written = record.pick(_LABEL_COLUMNS)
    if not written:
        return None
    label = _AS_A_DECIMAL.sub(r"\1", written).casefold()
    if label in _TRUE:
        return True
    if label in _FALSE:
        return False
    raise SteeringError(f"{record.place}: the label {written[:40]!r} is not 1/0, true/false or yes/no.")

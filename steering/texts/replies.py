"""A user's replies to score, with labels or without."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import read_text
from steering.texts.tables import CSV_SUFFIXES, JSONL_SUFFIXES, columns_or, is_table, read_records

REPLY_SUFFIXES = (".txt", *CSV_SUFFIXES, *JSONL_SUFFIXES)

_TEXT_COLUMNS = ("reply", "response", "text", "answer", "completion", "output")
_PROMPT_COLUMNS = ("prompt", "question")
_LABEL_COLUMNS = ("label", "labels", "class", "target")
_AS_A_DECIMAL = re.compile(r"\A([01])(?:[.,]0+)?(?:[eE]\+?0+)?\Z")
_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "positive"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "negative"), False),
}


@dataclass(frozen=True)
class Reply:
    text: str
    prompt: str = ""
    label: bool | None = None


def read_reply_file(path: Path, most: int = limits.REPLIES, column: str | None = None) -> list[Reply]:
    if path.suffix.lower() not in REPLY_SUFFIXES:
        raise SteeringError(f"Cannot read replies from {path.name}: use a .csv, .jsonl or .txt file.")
    replies, columns = [], columns_or(_TEXT_COLUMNS, column)
    for place, reply in islice(_rows(path, columns) if column or is_table(path, columns) else _lines(path), most + 1):
        if not reply.text:
            raise SteeringError(f"{place}: the reply is empty.")
        if max(len(reply.text), len(reply.prompt)) > limits.TEXT_CHARACTERS:
            raise SteeringError(f"{place}: the text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
        replies.append(reply)
    if not 1 <= len(replies) <= most:
        raise SteeringError(f"{path.name} must hold 1 to {most:,} replies, and has {'more' if replies else 'none'}.")
    return replies


def _lines(path: Path) -> Iterator[tuple[str, Reply]]:
    lines = {number: line.strip() for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()}
    if lines and all("\t" in line for line in lines.values()):
        raise SteeringError(
            f"{path.name} has a tab in every line, as a table does: put a header such as text and label above it, "
            "or give --column."
        )
    yield from ((f"{path.name}, line {number}", Reply(line)) for number, line in lines.items())


def _rows(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Reply]]:
    for record in read_records(path, columns):
        if "label" not in record.fields and len(labelled := [c for c in _LABEL_COLUMNS if c in record.fields]) > 1:
            raise SteeringError(
                f"{record.place}: the label could be in {' or '.join(labelled)}, so rename one to label."
            )
        label = _AS_A_DECIMAL.sub(r"\1", record.pick(_LABEL_COLUMNS))
        if label and label.casefold() not in _LABELS:
            raise SteeringError(f"{record.place}: the label {label[:40]!r} is not 1/0, true/false or yes/no.")
        yield (
            record.place,
            Reply(record.only(columns), record.pick(_PROMPT_COLUMNS), _LABELS.get(label.casefold())),
        )

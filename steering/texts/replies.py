"""A user's replies to score, with labels or without."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.tables import CSV_SUFFIXES, JSONL_SUFFIXES, open_text, read_records

REPLY_SUFFIXES = (".txt", *CSV_SUFFIXES, *JSONL_SUFFIXES)

_TEXT_COLUMNS = ("reply", "response", "text", "answer", "completion", "output")
_PROMPT_COLUMNS = ("prompt", "question")
_LABEL_COLUMNS = ("label", "labels", "class", "target")
_LABELS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "positive"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "negative"), False),
}


@dataclass(frozen=True)
class Reply:
    text: str
    prompt: str = ""
    label: bool | None = None


def read_reply_file(path: Path, most: int = limits.REPLIES) -> list[Reply]:
    if path.suffix.lower() not in REPLY_SUFFIXES:
        raise SteeringError(f"Cannot read replies from {path.name}: use a .csv, .jsonl or .txt file.")
    replies = []
    for place, reply in islice(_lines(path) if path.suffix.lower() == ".txt" else _rows(path), most + 1):
        if not reply.text:
            raise SteeringError(f"{place}: the reply is empty.")
        if max(len(reply.text), len(reply.prompt)) > limits.TEXT_CHARACTERS:
            raise SteeringError(f"{place}: the text is past the limit of {limits.TEXT_CHARACTERS:,} characters.")
        replies.append(reply)
    if not 1 <= len(replies) <= most:
        raise SteeringError(f"{path.name} must hold 1 to {most:,} replies, and has {'more' if replies else 'none'}.")
    return replies


def _lines(path: Path) -> Iterator[tuple[str, Reply]]:
    with open_text(path) as file:
        yield from ((f"{path.name}, line {n}", Reply(line.strip())) for n, line in enumerate(file, 1) if line.strip())


def _rows(path: Path) -> Iterator[tuple[str, Reply]]:
    for record in read_records(path, _TEXT_COLUMNS):
        label = record.pick(_LABEL_COLUMNS)
        if label and label.casefold() not in _LABELS:
            raise SteeringError(f"{record.place}: the label {label[:40]!r} is not 1/0, true/false or yes/no.")
        yield (
            record.place,
            Reply(record.pick(_TEXT_COLUMNS), record.pick(_PROMPT_COLUMNS), _LABELS.get(label.casefold())),
        )

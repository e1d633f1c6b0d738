"""Passages by author, from text files and tables."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import checked_lines, read_text
from steering.texts.markup import book_text, markdown_text
from steering.texts.prose import cut_prose, cut_text, words_of
from steering.texts.tables import (
    TABLE_SUFFIXES,
    Record,
    check_not_table,
    columns_or,
    is_table,
    read_records,
)

PROSE_SUFFIXES = (".txt", ".md", ".markdown")
SUFFIXES = (*PROSE_SUFFIXES, *TABLE_SUFFIXES)
MOST_PASSAGES = 500

TEXT_COLUMNS = ("converted_text", "text", "passage")
_AUTHOR_COLUMNS = ("author", "author_name", "writer")


@dataclass(frozen=True)
class Passage:
    author: str
    text: str
    original: str = ""
    """The plain passage that this one rewrites, if it is a rewrite."""
    work: str = ""


@dataclass
class Sample:
    """Up to `most` distinct passages of one author, the same ones in whatever order they arrive."""

    most: int
    total: int = 0
    _kept: dict[bytes, Passage] = field(default_factory=dict)

    def add(self, passage: Passage) -> None:
        self.total += 1
        digest = hashlib.sha256(passage.text.encode(errors="replace")).digest()
        self._kept[digest] = passage
        if len(self._kept) > 2 * self.most:
            self._kept = dict(sorted(self._kept.items())[: self.most])

    @property
    def passages(self) -> list[Passage]:
        return [self._kept[key] for key in sorted(self._kept)[: self.most]]

    @property
    def texts(self) -> list[str]:
        return [passage.text for passage in self.passages]


def read_passages(
    paths: Iterable[Path], name: str | None = None, most: int = MOST_PASSAGES, column: str | None = None
) -> dict[str, Sample]:
    """A sample of each author's passages. Text that names no author goes under `name`, or its file's name."""
    columns = columns_or(TEXT_COLUMNS, column)
    passages = (passage for path in paths for passage in _passages_in(path, name or path.stem, columns))
    return _by_author(passages, most)


def paste_passages(text: str, name: str, most: int = MOST_PASSAGES) -> dict[str, Sample]:
    limits.check_size(len(text), limits.TEXT_FILE_BYTES, "The text is")
    prose = book_text(checked_lines(text, "The text"))
    passages = (Passage(name, part) for part in cut_prose(prose))
    return _by_author(passages, most)


def _passages_in(path: Path, name: str, columns: Collection[str]) -> Iterator[Passage]:
    if path.suffix.lower() not in SUFFIXES:
        raise SteeringError(f"Cannot read passages from {path.name}: use a .txt, .md, .csv, .json or .jsonl file.")
    passages = _table(path, name, columns) if is_table(path) else _prose(path, name, columns)
    first = next(passages, None)
    if first is None:
        raise SteeringError(f"{path.name} has no text in it.")
    yield first
    yield from passages


def _prose(path: Path, name: str, columns: Collection[str]) -> Iterator[Passage]:
    text = read_text(path)
    prose = book_text(text)
    if path.suffix.lower() == ".txt":
        check_not_table(text, path.name, columns)
    else:
        prose = markdown_text(prose, path.name)
    for part in cut_prose(prose):
        yield Passage(name, part)


def _table(path: Path, name: str, columns: Collection[str]) -> Iterator[Passage]:
    first = None
    for record in read_records(path, columns):
        first = first or record
        # A JSON row without the field would silently go under the file's name.
        if _names_author(record) != _names_author(first):
            lacking = first if _names_author(record) else record
            raise SteeringError(f"{lacking.place}: there is no author or label, as other rows have, so add one.")
        text = _tidied(record.only(columns))
        author = _author_of(record, name)
        if not text:
            raise SteeringError(f"{record.place}: the text is empty.")
        original = _tidied(record.pick(["original_text"]))
        work = record.pick(["work"])
        for part in cut_text(text):
            yield Passage(author, part, original, work)


def _names_author(record: Record) -> bool:
    return bool(record.present([*_AUTHOR_COLUMNS, "label"]))


def _author_of(record: Record, default: str) -> str:
    if record.present(_AUTHOR_COLUMNS):
        author = record.pick(_AUTHOR_COLUMNS)
        what = "author"
    else:
        author = record.fields.get("label", default)
        what = "label"
    if not author:
        raise SteeringError(f"{record.place}: the {what} is empty.")
    if len(author) > limits.SENTENCE_CHARACTERS:
        raise SteeringError(f"{record.place}: the name is past the limit of {limits.SENTENCE_CHARACTERS} characters.")
    return author


def _by_author(passages: Iterable[Passage], most: int) -> dict[str, Sample]:
    """Two names are one author's if they differ only in case, spacing or a last full stop."""
    samples: dict[str, Sample] = defaultdict(lambda: Sample(most))
    first_written: dict[str, str] = {}
    for passage in passages:
        author = _tidied(passage.author).casefold() or "author"
        samples[first_written.setdefault(author.rstrip("."), author)].add(passage)
    return dict(sorted(samples.items()))


def _tidied(text: str) -> str:
    return " ".join(words_of(text))

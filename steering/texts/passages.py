"""Passages by author, from text files and tables."""

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.prose import cut_file, cut_text, words_of
from steering.texts.tables import CSV_SUFFIXES, JSONL_SUFFIXES, open_text, read_records

PROSE_SUFFIXES = (".txt", ".md", ".markdown")
SUFFIXES = (*PROSE_SUFFIXES, *CSV_SUFFIXES, *JSONL_SUFFIXES)
MOST_PASSAGES = 500

TEXT_COLUMNS = ("converted_text", "text", "passage")
_AUTHOR_COLUMNS = ("author", "author_name", "writer", "label")
# "not formal" must not be taken for a first name and the surname "formal".
_NOT_FIRST_NAMES = {"not", "no", "non", "anti", "very", "less", "more", "early", "late", "the"}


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
        self._kept[hashlib.sha256(passage.text.encode(errors="replace")).digest()] = passage
        if len(self._kept) > 2 * self.most:
            self._kept = dict(sorted(self._kept.items())[: self.most])

    def merge(self, other: "Sample") -> None:
        self.total += other.total
        self._kept |= other._kept

    @property
    def passages(self) -> list[Passage]:
        return [self._kept[key] for key in sorted(self._kept)[: self.most]]

    @property
    def texts(self) -> list[str]:
        return [passage.text for passage in self.passages]


def read_passages(paths: Iterable[Path], name: str | None = None, most: int = MOST_PASSAGES) -> dict[str, Sample]:
    """A sample of each author's passages. Text that names no author goes under `name`, or its file's name."""
    return _by_author((passage for path in paths for passage in _passages_in(path, name or path.stem)), most)


def paste_passages(text: str, name: str, most: int = MOST_PASSAGES) -> dict[str, Sample]:
    if len(text) > limits.TEXT_FILE_BYTES:
        raise SteeringError(f"The text is too long: the limit is {limits.TEXT_FILE_BYTES >> 20} MB.")
    return _by_author((Passage(name, part) for part in cut_file(io.StringIO(text, newline=None))), most)


def _passages_in(path: Path, unnamed: str) -> Iterator[Passage]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise SteeringError(f"Cannot read passages from {path.name}: use a .txt, .md, .csv or .jsonl file.")
    empty = True
    for passage in _prose(path, unnamed) if suffix in PROSE_SUFFIXES else _table(path, unnamed):
        empty = False
        yield passage
    if empty:
        raise SteeringError(f"{path.name} has no text in it.")


def _prose(path: Path, author: str) -> Iterator[Passage]:
    with open_text(path) as file:
        yield from (Passage(author, text) for text in cut_file(file, markdown=path.suffix.lower() != ".txt"))


def _table(path: Path, unnamed: str) -> Iterator[Passage]:
    for record in read_records(path, TEXT_COLUMNS):
        has_authors = any(column in record.fields for column in _AUTHOR_COLUMNS)
        author = record.pick(_AUTHOR_COLUMNS) if has_authors else unnamed
        text = " ".join(words_of(record.pick(TEXT_COLUMNS)))
        if not author or not text:
            raise SteeringError(f"{record.place}: the {'text' if author else 'author'} is empty.")
        original = " ".join(words_of(record.pick(["original_text"])))
        yield from (Passage(author, part, original, record.pick(["work"])) for part in cut_text(text))


def _by_author(passages: Iterable[Passage], most: int) -> dict[str, Sample]:
    spelled: dict[tuple[str, ...], Sample] = defaultdict(lambda: Sample(most))
    for passage in passages:
        spelled[_name_parts(passage.author)].add(passage)
    samples: dict[str, Sample] = defaultdict(lambda: Sample(most))
    for parts, sample in spelled.items():
        samples[_short_name(parts, spelled)].merge(sample)
    return dict(sorted(samples.items()))


def _name_parts(author: str) -> tuple[str, ...]:
    surname, _, first_names = " ".join(words_of(author)).casefold().partition(",")
    return tuple(re.findall(r"[^\s_.]+", f"{first_names} {surname}")) or ("author",)


def _short_name(parts: tuple[str, ...], everyone: Iterable[tuple[str, ...]]) -> str:
    """ "Jane Austen", "Austen, Jane" and "AUSTEN" are all "austen", unless someone else shares the surname."""

    def is_person(name: tuple[str, ...]) -> bool:
        return len(name) > 1 and name[0] not in _NOT_FIRST_NAMES and len(name[-1]) > 1 and name[-1][0].isalpha()

    namesakes = sorted(" ".join(other) for other in everyone if is_person(other) and other[-1] == parts[-1])
    if len(parts) == 1 and len(namesakes) > 1:
        raise SteeringError(f"The author {parts[0]!r} could be {' or '.join(namesakes)}: use one spelling per author.")
    return parts[-1] if is_person(parts) and len(namesakes) == 1 else " ".join(parts)

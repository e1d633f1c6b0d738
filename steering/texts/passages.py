"""Passages by author, from text files and tables."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import checked_lines, read_text
from steering.texts.markup import book_text, markdown_text
from steering.texts.prose import cut_prose, cut_text, words_of
from steering.texts.tables import CSV_SUFFIXES, JSONL_SUFFIXES, columns_or, is_table, read_records

PROSE_SUFFIXES = (".txt", ".md", ".markdown")
SUFFIXES = (*PROSE_SUFFIXES, *CSV_SUFFIXES, *JSONL_SUFFIXES)
MOST_PASSAGES = 500

TEXT_COLUMNS = ("converted_text", "text", "passage")
_AUTHOR_COLUMNS = ("author", "author_name", "writer")
# "not formal" must not be taken for a first name and the surname "formal".
_NOT_FIRST_NAMES = {"not", "no", "non", "anti", "very", "less", "more", "early", "late", "the"}


@dataclass(frozen=True)
class Passage:
    author: str
    text: str
    original: str = ""
    """The plain passage that this one rewrites, if it is a rewrite."""
    work: str = ""
    named: bool = False
    """Whether `author` was given as a person's name. A label, or a file's name, is not."""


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


def read_passages(
    paths: Iterable[Path], name: str | None = None, most: int = MOST_PASSAGES, column: str | None = None
) -> dict[str, Sample]:
    """A sample of each author's passages. Text that names no author goes under `name`, or its file's name."""
    return _by_author((passage for path in paths for passage in _passages_in(path, name, column)), most)


def paste_passages(text: str, name: str, most: int = MOST_PASSAGES) -> dict[str, Sample]:
    if len(text) > limits.TEXT_FILE_BYTES:
        raise SteeringError(f"The text is too long: the limit is {limits.TEXT_FILE_BYTES >> 20} MB.")
    return _by_author(
        (Passage(name, part, named=True) for part in cut_prose(book_text(checked_lines(text, "The text")))), most
    )


def _passages_in(path: Path, name: str | None, column: str | None) -> Iterator[Passage]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise SteeringError(f"Cannot read passages from {path.name}: use a .txt, .md, .csv or .jsonl file.")
    empty, columns = True, columns_or(TEXT_COLUMNS, column)
    whose = Passage(name or path.stem, "", named=bool(name))
    for passage in _table(path, whose, columns) if is_table(path, columns) else _prose(path, whose):
        empty = False
        yield passage
    if empty:
        raise SteeringError(f"{path.name} has no text in it.")


def _prose(path: Path, whose: Passage) -> Iterator[Passage]:
    text = book_text(read_text(path))
    prose = text if path.suffix.lower() == ".txt" else markdown_text(text, path.name)
    yield from (replace(whose, text=passage) for passage in cut_prose(prose))


def _table(path: Path, whose: Passage, columns: Collection[str]) -> Iterator[Passage]:
    for record in read_records(path, columns):
        named = any(column in record.fields for column in _AUTHOR_COLUMNS)
        author = record.pick(_AUTHOR_COLUMNS) if named else record.fields.get("label", whose.author)
        text = " ".join(words_of(record.only(columns)))
        if not author or not text:
            raise SteeringError(f"{record.place}: the {'text' if author else 'author' if named else 'label'} is empty.")
        original, work = " ".join(words_of(record.pick(["original_text"]))), record.pick(["work"])
        if len(author) > limits.SENTENCE_CHARACTERS:
            raise SteeringError(
                f"{record.place}: the name is past the limit of {limits.SENTENCE_CHARACTERS} characters."
            )
        named = named or (whose.named and "label" not in record.fields)
        yield from (Passage(author, part, original, work, named) for part in cut_text(text))


def _by_author(passages: Iterable[Passage], most: int) -> dict[str, Sample]:
    spelled: dict[tuple[str, ...], Sample] = defaultdict(lambda: Sample(most))
    for passage in passages:
        whole = " ".join(words_of(passage.author)).casefold() or "author"
        spelled[_name_parts(whole) if passage.named else (whole,)].add(passage)
    people = defaultdict(list)
    for parts in filter(_is_person, spelled):
        people[parts[-1]].append(" ".join(parts))
    samples: dict[str, Sample] = defaultdict(lambda: Sample(most))
    for parts, sample in spelled.items():
        samples[_short_name(parts, people[parts[-1]])].merge(sample)
    return dict(sorted(samples.items()))


def _name_parts(author: str) -> tuple[str, ...]:
    surname, _, first_names = author.partition(",")
    return tuple(re.findall(r"[^\s_.]+", f"{first_names} {surname}")) or ("author",)


def _is_person(name: tuple[str, ...]) -> bool:
    return len(name) > 1 and name[0] not in _NOT_FIRST_NAMES and len(name[-1]) > 1 and name[-1][0].isalpha()


def _short_name(parts: tuple[str, ...], namesakes: list[str]) -> str:
    """ "Jane Austen", "Austen, Jane" and "AUSTEN" are all "austen", unless someone else shares the surname."""
    if len(parts) == 1 and len(namesakes) > 1:
        some = " or ".join(sorted(namesakes)[:4])
        raise SteeringError(f"The author {parts[0]!r} could be {some}: use one spelling per author.")
    return parts[-1] if _is_person(parts) and len(namesakes) == 1 else " ".join(parts)

"""Records from CSV, JSON and JSON Lines files."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import read_text

CSV_SUFFIXES = (".csv", ".tsv")
JSONL_SUFFIXES = (".jsonl", ".ndjson")

_DELIMITERS = {".csv": ",;\t|", ".tsv": "\t,;|", ".txt": "\t,;"}
# A table copied from a chat comes in a code fence.
_FENCE = re.compile(r"\A\s*+```\w*\n")
_HEADER_WITHIN_LINES = 20
_HEADER_CHARACTERS = 100_000
# A header has more of these than a title does, which may hold one by chance.
_USUAL_COLUMNS = {"id", "label", "labels", "class", "target", "prompt", "question", "author", "writer", "work", "score"}
_USUAL_COLUMNS |= {"negative", "rejected", "not_matching", "original_text"}


class NoTextColumn(SteeringError):
    """The file may still be a table of another kind."""


@dataclass(frozen=True)
class Record:
    place: str
    """The file and line, to begin a message with."""
    fields: dict[str, str]
    """Values by lower-case column name, trimmed."""
    nested: dict[str, Any] = field(default_factory=dict)
    """The values that were JSON lists or objects."""

    def pick(self, names: Collection[str]) -> str:
        """The value of the first of these columns that the record has."""
        return next((self.fields[name] for name in names if name in self.fields), "")

    def only(self, names: Collection[str]) -> str:
        """The same, where taking the first of two would be a guess."""
        if len(present := [name for name in names if name in self.fields]) > 1:
            raise SteeringError(
                f"{self.place}: the text could be in {' or '.join(map(repr, present))}, "
                "so choose one with --column (“Text column” in the page)."
            )
        return self.pick(present)


class _Header(NamedTuple):
    lines: int
    """How many come before the first row."""
    delimiter: str
    names: list[str]


def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lstrip("\ufeff").casefold())


def columns_or(usual: Collection[str], chosen: str | None) -> Collection[str]:
    return [column_name(chosen)] if chosen and chosen.strip() else usual


def is_table(path: Path, text_columns: Collection[str]) -> bool:
    """Excel's "Text (Tab delimited)" ends in .txt, as prose does."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in (".json", *CSV_SUFFIXES, *JSONL_SUFFIXES)
    if (header := _find_header(read_text(path), _DELIMITERS[".txt"], text_columns)) is None:
        return False
    if len(header.names) == 1:
        return header.lines == 1
    # A line of prose may open with "Answer, please".
    return header.delimiter == "\t" or bool(set(header.names) & _USUAL_COLUMNS)


def read_records(path: Path, text_columns: Collection[str], nested: bool = False) -> Iterator[Record]:
    """Each non-blank row. One of `text_columns` must exist, which is also how a CSV's header is found."""
    text, suffix = read_text(path), path.suffix.lower()
    if fence := _FENCE.match(text):
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    if suffix in _DELIMITERS:
        yield from _csv_records(text, path.name, _DELIMITERS[suffix], text_columns)
        return
    _check_nesting(text, path.name)
    for place, row in (_json_rows if suffix == ".json" else _jsonl_rows)(text, path.name):
        record = record_of(place, list(row), list(row.values()))
        if not any(column in record.fields for column in text_columns):
            raise NoTextColumn(f"{place}: there is no field named {' or '.join(text_columns)}.")
        if not nested and any(column in record.nested for column in text_columns):
            raise SteeringError(f"{place}: the text must be a string, not a list or an object.")
        yield record


def record_of(place: str, columns: list[str], values: list[Any]) -> Record:
    named = dict(zip(_checked_names(place, columns), values, strict=True))
    nested = {name: value for name, value in named.items() if isinstance(value, list | dict)}
    texts = {k: "" if v is None else v.strip() if isinstance(v, str) else json.dumps(v) for k, v in named.items()}
    return Record(place, texts, nested)


def _checked_names(place: str, columns: list[str]) -> list[str]:
    if len(columns) > limits.TABLE_COLUMNS:
        raise SteeringError(f"{place}: there are more than the limit of {limits.TABLE_COLUMNS:,} columns.")
    names = list(map(column_name, columns))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise SteeringError(f"{place}: there are two columns named {min(repeated)[:40]!r}, so rename one.")
    return names


def read_json(path: Path) -> Any:
    _check_nesting(text := read_text(path), path.name)
    return _json(text, path.name)


def _check_nesting(text: str, name: str) -> None:
    """An empty object is three bytes in the file, and seventy in memory."""
    if text.count("{") + text.count("[") > 2 * limits.FILE_LINES:
        raise SteeringError(f"{name} holds more than the limit of {2 * limits.FILE_LINES:,} objects and lists.")


def _json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        advice = "if each line is an object, end the file's name in .jsonl" if "Extra" in error.msg else error.msg
        raise SteeringError(f"{name}, line {error.lineno}: this is not valid JSON ({advice}).") from error
    except (RecursionError, ValueError):
        return None


def _json_rows(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(rows := _json(text, name), list) or not all(isinstance(row, dict) for row in rows):
        raise SteeringError(f"{name} must hold one list of JSON objects.")
    yield from ((f"{name}, item {number}", row) for number, row in enumerate(rows, 1))


def _jsonl_rows(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        place = f"{name}, line {number}"
        # Files joined with `cat` have a byte-order mark at each seam.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise SteeringError(f"{place}: this is not a JSON object, and each line must hold a whole one.")
        yield place, row


def _csv_records(text: str, name: str, delimiters: str, text_columns: Collection[str]) -> Iterator[Record]:
    if (header := _find_header(text, delimiters, text_columns)) is None:
        raise NoTextColumn(
            f"{name} has no header row with a column named {' or '.join(text_columns)}: add one, or give --column."
        )
    names = _checked_names(f"{name}, line {header.lines}", header.names)
    lines, blank = text.split("\n")[header.lines :], dict.fromkeys(names, "")
    quoted = header.delimiter != "\t" or _uses_quotes(lines, len(names), name)
    rows = _rows(lines, header.delimiter, quoted)
    while True:
        place = f"{name}, line {header.lines + rows.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            raise SteeringError(
                f"{place}: a quotation mark is unmatched, so quote the whole cell and double the marks inside it."
            ) from error
        if any(cells[len(names) :]):
            raise SteeringError(
                f"{place}: there are more cells than columns, so quote any text with {header.delimiter!r} in it."
            )
        # Files joined with `cat` repeat their header.
        is_header = len(cells) >= len(names) and all(map(str.__eq__, map(column_name, cells), names))
        if any(cells) and not is_header:
            yield Record(place, blank | dict(zip(names, cells, strict=False)))


def _rows(lines: Iterable[str], delimiter: str, quoted: bool = True) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES))
    trimmed = (line.rstrip(" \t") + "\n" for line in lines)
    # Strict, or one unclosed quotation mark would swallow the rows after it.
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)


def _uses_quotes(lines: list[str], columns: int, name: str) -> bool:
    """Excel quotes a tab-separated cell as it does a CSV's. Most other programs write the marks as they are."""
    filled = [line for line in lines if line.strip()]
    whole_rows = all(line.count("\t") >= columns - 1 for line in filled)
    try:
        rows = sum(1 for _ in _rows(filled, "\t"))
    except csv.Error:
        return not whole_rows
    if rows < len(filled) and columns == 1:
        raise SteeringError(f"{name}: a quotation mark opens a line and may join it to the next, so save it as .csv.")
    return rows == len(filled) or not whole_rows


def _find_header(text: str, delimiters: str, text_columns: Collection[str]) -> _Header | None:
    """Spreadsheets often have a title or `sep=;` above it. Of equally likely lines, it is the first."""
    found = []
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES], 1):
        for delimiter in delimiters:
            cells = next(csv.reader([line[:_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True), [])
            if set(names := list(map(column_name, cells))) & set(text_columns):
                known = len(set(names) & {*text_columns, *_USUAL_COLUMNS})
                found.append(((known, sum(map(bool, names)) > 1), _Header(number, delimiter, names)))
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def csv_bytes(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """For a spreadsheet: with a byte-order mark, and an apostrophe before any text that would run as a formula."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([headings, *(list(map(inert, row)) for row in rows)])
    return buffer.getvalue().encode("utf-8-sig", errors="replace")

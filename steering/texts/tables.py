"""Records from CSV, JSON and JSON Lines files."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from steering import limits
from steering.errors import SteeringError
from steering.storage import check_readable

CSV_SUFFIXES = (".csv", ".tsv")
JSONL_SUFFIXES = (".jsonl", ".ndjson")

_HEADER_WITHIN_LINES = 20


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


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    check_readable(path)
    if (size := path.stat().st_size) > limits.TEXT_FILE_BYTES:
        raise SteeringError(
            f"{path.name} is {size / 2**20:,.1f} MB, and the limit is {limits.TEXT_FILE_BYTES >> 20} MB."
        )
    not_text = SteeringError(f"{path.name} is not UTF-8 text: save it again with the UTF-8 encoding.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            if "\0" in file.read(4096):
                raise not_text
            file.seek(0)
            yield file
    except UnicodeDecodeError as error:
        raise not_text from error
    except OSError as error:
        raise SteeringError(f"Could not read {path}: {error.strerror}.") from error


def read_records(path: Path, text_columns: Collection[str], nested: bool = False) -> Iterator[Record]:
    """Each non-blank row. One of `text_columns` must exist, which is also how a CSV's header is found."""
    with open_text(path) as file:
        if path.suffix.lower() in CSV_SUFFIXES:
            yield from _csv_records(file, path.name, text_columns)
            return
        for place, row in (_json_rows if path.suffix.lower() == ".json" else _jsonl_rows)(file, path.name):
            record = record_of(place, list(map(_column, row)), list(row.values()))
            if not any(column in record.fields for column in text_columns):
                raise NoTextColumn(f"{place}: there is no field named {' or '.join(text_columns)}.")
            if not nested and any(column in record.nested for column in text_columns):
                raise SteeringError(f"{place}: the text must be a string, not a list or an object.")
            yield record


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def record_of(place: str, names: list[str], values: list[Any]) -> Record:
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise SteeringError(f"{place}: there are two columns named {min(repeated)!r}, so rename one.")
    texts = ["" if value is None else value if isinstance(value, str) else json.dumps(value) for value in values]
    nested = {name: value for name, value in zip(names, values, strict=True) if isinstance(value, list | dict)}
    return Record(place, {name: text.strip() for name, text in zip(names, texts, strict=True)}, nested)


def read_json(path: Path) -> Any:
    with open_text(path) as file:
        return _json(file, path.name)


def _json(file: TextIO, name: str) -> Any:
    try:
        return json.loads(file.read())
    except json.JSONDecodeError as error:
        advice = "if each line is an object, end the file's name in .jsonl" if "Extra" in error.msg else error.msg
        raise SteeringError(f"{name}, line {error.lineno}: this is not valid JSON ({advice}).") from error
    except (RecursionError, ValueError):
        return None


def _json_rows(file: TextIO, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    rows = _json(file, name)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise SteeringError(f"{name} must hold one list of JSON objects.")
    yield from ((f"{name}, item {number}", row) for number, row in enumerate(rows, 1))


def _jsonl_rows(file: TextIO, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(file, 1):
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


def _csv_records(file: TextIO, name: str, text_columns: Collection[str]) -> Iterator[Record]:
    header_line, delimiter, names = _find_header(file, name, text_columns)
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES))
    # Strict, or one unclosed quotation mark would swallow the rows after it.
    rows = csv.reader(
        (line.rstrip(" \t\n") + "\n" for line in file), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while True:
        place = f"{name}, line {header_line + rows.line_num + 1}"
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            raise SteeringError(
                f"{place}: a quotation mark is unmatched, so quote the whole cell and double the marks inside it."
            ) from error
        if any(cell.strip() for cell in cells[len(names) :]):
            raise SteeringError(
                f"{place}: there are more cells than columns, so quote any text with {delimiter!r} in it."
            )
        cells = (cells + [""] * len(names))[: len(names)]
        if any(cell.strip() for cell in cells) and [_column(cell) for cell in cells] != names:
            yield record_of(place, names, cells)


def _find_header(file: TextIO, name: str, text_columns: Collection[str]) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and names. Spreadsheets often have a title or `sep=;` above it."""
    for number, line in enumerate(islice(file, _HEADER_WITHIN_LINES), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column(cell) for cell in cells]
            if any(column in names for column in text_columns):
                return number, delimiter, names
    raise NoTextColumn(f"{name} has no header row with a column named {' or '.join(text_columns)}.")


def csv_bytes(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """For a spreadsheet: with a byte-order mark, and an apostrophe before any text that would run as a formula."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([headings, *(list(map(inert, row)) for row in rows)])
    return buffer.getvalue().encode("utf-8-sig", errors="replace")

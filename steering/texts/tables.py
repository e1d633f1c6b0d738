"""Records from CSV, TSV, JSON and JSON Lines files. A file's ending says which it is."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from steering import limits
from steering.errors import SteeringError
from steering.texts.decoding import filled_lines, read_text

CSV_SUFFIXES = (".csv", ".tsv")
JSONL_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".json", *CSV_SUFFIXES, *JSONL_SUFFIXES)

_SEPARATORS = ",;\t"
_HEADER_CHARACTERS = 100_000
_OPENING_LINES = 20
_TITLE_LINES = 5

_Row = tuple[str, list[str]]
"""The file and line, and the trimmed cells."""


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
    spaced: frozenset[str] = frozenset()
    """The columns whose JSON string began with a space, as a base model's completion does."""

    def present(self, names: Collection[str]) -> list[str]:
        return [name for name in names if name in self.fields]

    def pick(self, names: Collection[str]) -> str:
        """The value of the first of these columns that the record has."""
        present = self.present(names)
        return self.fields[present[0]] if present else ""

    def only(self, names: Collection[str]) -> str:
        """The same, where taking the first of two would be a guess."""
        present = self.present(names)
        if len(present) > 1:
            choices = " or ".join(repr(name) for name in present)
            raise SteeringError(
                f"{self.place}: the text could be in {choices}, "
                "so choose one with --column (“Text column” in the page)."
            )
        return self.pick(present)


def column_name(name: str) -> str:
    folded = name.strip().lstrip("\ufeff").casefold()
    return re.sub(r"[\s-]+", "_", folded)


def columns_or(usual: Collection[str], chosen: str | None) -> Collection[str]:
    if chosen and chosen.strip():
        return [column_name(chosen)]
    return usual


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def check_not_table(text: str, name: str, text_columns: Collection[str]) -> None:
    """Excel's "Text (Tab delimited)" ends in .txt, and its header and labels must not be read as text."""
    lines = filled_lines(text)
    for index, number in enumerate(islice(lines, _OPENING_LINES)):
        line = lines[number].strip()
        # Further down, wrapped prose may open with "passage, and", but it has spaces where a header has none.
        is_list_of_names = re.fullmatch(r'[\w"]*([,;\t][\w"]+)+', line[:_HEADER_CHARACTERS])
        if (index == 0 or is_list_of_names) and _separator_of(line, text_columns):
            raise SteeringError(
                f"{name}, line {number}: this looks like a table's header, and a .txt is never read as a table, "
                "so rename the file .csv or .tsv, or reword the line if it is text."
            )
    with_tabs = sum(1 for line in lines.values() if "\t" in line.lstrip())
    if with_tabs > len(lines) / 2:
        raise SteeringError(
            f"{name} has a tab in most lines, and a .txt is never read as a table, "
            "so rename it .tsv and begin it with a header row, or remove the tabs if it is text."
        )


def read_records(path: Path, text_columns: Collection[str], pairs: bool = False) -> Iterator[Record]:
    """Each non-blank row, which must have one of `text_columns`.

    With `pairs`, such a column may hold an object, or a column's name such as "positive".
    """
    text = _unfenced_text(path)
    if path.suffix.lower() in CSV_SUFFIXES:
        return _separated_records(text, path, text_columns, pairs)
    return _json_records(text, path, text_columns, pairs)


def too_many(path: Path, text_columns: Collection[str], most: int, what: str) -> SteeringError:
    rows = read_records(path, text_columns) if is_table(path) else filled_lines(read_text(path))
    return SteeringError(f"{path.name} must hold 1 to {most:,} {what}, and has {sum(1 for _ in rows):,}.")


def record_of(place: str, row: dict[str, Any]) -> Record:
    names = _checked_names(place, list(row))
    values = dict(zip(names, row.values(), strict=True))
    texts = {name: _as_text(value) for name, value in values.items()}
    nested = {name: value for name, value in values.items() if isinstance(value, list | dict)}
    spaced = frozenset(name for name, value in values.items() if isinstance(value, str) and value.startswith(" "))
    return Record(place, texts, nested, spaced)


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value)


def _checked_names(place: str, columns: list[str]) -> list[str]:
    if len(columns) > limits.TABLE_COLUMNS:
        raise SteeringError(
            f"{place}: there are {len(columns):,} columns, more than the limit of {limits.TABLE_COLUMNS:,}."
        )
    names = [column_name(column) for column in columns]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise SteeringError(f"{place}: there are two columns named {min(repeated)[:40]!r}, so rename one.")
    return names


def read_json(path: Path) -> Any:
    text = _unfenced_text(path)
    _check_nesting(text, path.name)
    return _json(text, path.name)


def _unfenced_text(path: Path) -> str:
    """What is copied from a chat comes in a code fence."""
    text = read_text(path)
    if text.lstrip().startswith("```"):
        raise SteeringError(f"{path.name} opens with a code fence: delete its ``` lines.")
    return text


def _json_records(text: str, path: Path, text_columns: Collection[str], pairs: bool) -> Iterator[Record]:
    _check_nesting(text, path.name)
    rows = _json_rows(text, path.name) if path.suffix.lower() == ".json" else _jsonl_rows(text, path.name)
    for place, row in rows:
        record = record_of(place, row)
        if not record.present(text_columns):
            raise NoTextColumn(f"{place}: there is no field named {' or '.join(text_columns)}.")
        if not pairs and any(_is_no_text(record.nested[name]) for name in text_columns if name in record.nested):
            raise SteeringError(f"{place}: the text must be a string, or messages with a role and content.")
        yield record


def _is_no_text(nested: Any) -> bool:
    """A message or a list of them holds a text, and another list or an object does not."""
    first = nested[0] if isinstance(nested, list) and nested else nested
    keys = {key.lower() for key in map(str, first)} if isinstance(first, dict) else set()
    return not (keys >= {"role", "content"} or keys >= {"from", "value"})


def _check_nesting(text: str, name: str) -> None:
    """An empty object is three bytes in the file, and seventy in memory."""
    most = 2 * limits.FILE_LINES
    if text.count("{") + text.count("[") > most:
        raise SteeringError(f"{name} holds more than the limit of {most:,} objects and lists.")


def _json(text: str, name: str) -> Any:
    """None if it is nested too deeply, or holds too long a number, to be what the caller asks for."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        advice = "if each line is an object, end the file's name in .jsonl" if "Extra" in error.msg else error.msg
        raise SteeringError(f"{name}, line {error.lineno}: this is not valid JSON ({advice}).") from error
    except (RecursionError, ValueError):
        return None


def _json_rows(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    rows = _json(text, name)
    if isinstance(rows, list) and all(isinstance(row, str) for row in rows):
        rows = [{"text": text} for text in rows]
    if isinstance(rows, dict) and "instruction" in rows and "questions" in rows:
        raise SteeringError(f"{name} describes a trait, and holds no texts: give it to `steering compile --from`.")
    if isinstance(rows, dict) and rows and all(map(_is_column, rows.values())):
        if len(set(map(len, rows.values()))) > 1:
            lengths = ", ".join(f"{key[:40]} {len(column):,}" for key, column in islice(rows.items(), 5))
            raise SteeringError(f"{name} holds lists that must be equally long, and they have {lengths}.")
        rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise SteeringError(f"{name} must hold one list of JSON objects, or of strings, or a list for each column.")
    for number, row in enumerate(rows, 1):
        yield f"{name}, item {number}", row


def _is_column(held: Any) -> bool:
    return isinstance(held, list) and not any(isinstance(cell, list | dict) for cell in held)


def _jsonl_rows(text: str, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        place = f"{name}, line {number}"
        # Files joined with `cat` have a byte-order mark at each seam.
        line = line.strip().lstrip("\ufeff")
        if not line:
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise SteeringError(f"{place}: this is not a JSON object, and each line must hold a whole one.")
        yield place, row


def _separated_records(text: str, path: Path, text_columns: Collection[str], pairs: bool) -> Iterator[Record]:
    lines = text.split("\n")
    start, separator = _find_header(lines, path, text_columns)
    filled = ((place, cells) for place, cells in _csv_rows(lines, start, path.name, separator) if any(cells))
    names = _checked_names(*next(filled))
    for index, (place, cells) in enumerate(filled):
        if _repeats_header(cells, names):
            continue
        # A title such as "Answer" would pass for the header.
        if index == 0 and not pairs and _names_any(cells, text_columns):
            raise SteeringError(
                f"{place}: this looks like the header, so delete the title above it, or give --column if it is a row."
            )
        if any(cells[len(names) :]):
            raise SteeringError(
                f"{place}: there are more cells than columns, so quote any text with {separator!r} in it."
            )
        fields = dict.fromkeys(names, "")
        fields.update(zip(names, cells, strict=False))
        yield Record(place, fields)


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    """As in files joined with `cat`."""
    if len(cells) < len(names):
        return False
    return all(column_name(cell) == name for cell, name in zip(cells, names, strict=False))


def _names_any(cells: list[str], columns: Collection[str]) -> bool:
    return any(column_name(cell) in columns for cell in cells)


def _find_header(lines: list[str], path: Path, text_columns: Collection[str]) -> tuple[int, str]:
    """The index of the line that names a known column, and its separator. Only a title may stand above it."""
    filled = (index for index, line in enumerate(lines) if not re.fullmatch(rf'[\s"{_SEPARATORS}]*', line))
    opening = list(islice(filled, _TITLE_LINES + 1))
    if not opening:
        raise NoTextColumn(f"{path.name} has no text in it.")
    # From the last, since a title may be a column's name too.
    for count, index in reversed(list(enumerate(opening))):
        separator = _separator_of(lines[index], text_columns)
        if separator and all(_is_title(lines, above, index, separator) for above in opening[:count]):
            return index, separator
    raise NoTextColumn(
        f"{path.name}, line {opening[0] + 1}: the table must open with a header, separated by commas, semicolons or "
        f"tabs, with a column named {' or '.join(text_columns)}, "
        "so add one, delete any rows above it, or give --column."
    )


def _is_title(lines: list[str], index: int, header: int, separator: str) -> bool:
    """A line that is as wide as the header may be a row, and the header a row that happens to hold a name."""
    width, header_width = (sum(map(bool, _cells(lines[place], separator))) for place in (index, header))
    is_set_apart = header_width == 1 and not any(_cells(lines[header - 1], separator))
    return width < header_width or is_set_apart or bool(re.fullmatch(r'"?sep=.?"?[\s,;]*', lines[index], re.IGNORECASE))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:_HEADER_CHARACTERS]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _separator_of(header: str, text_columns: Collection[str]) -> str | None:
    """The one under which the header has a text column. If several do, the one that gives the most columns."""
    widths = {}
    for separator in _SEPARATORS:
        cells = _cells(header, separator)
        if _names_any(cells, text_columns):
            widths[separator] = len(cells)
    return max(widths, key=lambda separator: widths[separator], default=None)


def _csv_rows(lines: list[str], start: int, name: str, separator: str) -> Iterator[_Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES))
    # A space after a closing quotation mark would be an error.
    trimmed = (line.rstrip(" \t") + "\n" for line in lines[start:])
    # Strict, or one unclosed quotation mark would swallow the rows after it.
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{name}, line {start + 1}"
    try:
        for cells in reader:
            yield place, [cell.strip() for cell in cells]
            place = f"{name}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise SteeringError(
            f"{place}: a quotation mark is unmatched, so quote the whole cell and double the marks inside it."
        ) from error


def csv_bytes(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """For a spreadsheet: with a byte-order mark, and an apostrophe before any text that would run as a formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headings)
    for row in rows:
        writer.writerow([_inert(cell) for cell in row])
    return buffer.getvalue().encode("utf-8-sig", errors="replace")


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell

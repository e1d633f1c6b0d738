"""A user's file as text."""

import math
from pathlib import Path

import charset_normalizer

from steering import limits
from steering.errors import SteeringError
from steering.storage import check_readable

# What Excel and Notepad write, the likeliest first. Left to rank them, the library reads "→" in UTF-8 as "â†’".
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """With every line ending as a line feed."""
    check_readable(path)
    if (size := path.stat().st_size) > limits.TEXT_FILE_BYTES:
        raise SteeringError(
            f"{path.name} is {size / 2**20:,.1f} MB, and the limit is {limits.TEXT_FILE_BYTES >> 20} MB."
        )
    readings = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf)
    decoded = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise SteeringError(f"{path.name} is not text that we can read: save it again with the UTF-8 encoding.")
    return checked_lines(text, path.name)


def checked_lines(text: str, name: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > limits.FILE_LINES:
        raise SteeringError(f"{name} has more than the limit of {limits.FILE_LINES:,} lines.")
    return text

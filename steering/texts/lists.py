"""Lists as people type them."""

import re
from pathlib import Path

from steering.errors import SteeringError
from steering.texts.decoding import read_text


def parse_numbers(lists: list[str], what: str) -> list[float]:
    numbers = []
    for word in _words(lists):
        try:
            numbers.append(float(word.replace("−", "-")))
        except ValueError:
            raise SteeringError(f"{what} must be a number, not {word!r}.") from None
    if not numbers:
        raise SteeringError(f"The list of {what} values is empty.")
    return numbers


def parse_layers(lists: list[str]) -> list[int]:
    """Whole numbers, and ranges such as 5-9."""
    # A dict keeps the order typed, and each layer once.
    layers: dict[int, None] = {}
    for word in _words(lists):
        found = re.fullmatch(r"(\d{1,3})(?:[-–](\d{1,3}))?", word)
        if not found:
            raise SteeringError(f"A layer must be a whole number or a range such as 5-9, not {word!r}.")
        first = int(found[1])
        last = int(found[2]) if found[2] else first
        for layer in range(min(first, last), max(first, last) + 1):
            layers[layer] = None
    if not layers:
        raise SteeringError("The list of layers is empty.")
    return list(layers)


def _words(lists: list[str]) -> list[str]:
    return re.findall(r"[^\s,;]+", " ".join(lists))


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def read_lines(path: Path) -> list[str]:
    lines = lines_of(read_text(path))
    if not lines:
        raise SteeringError(f"{path.name} has no text in it.")
    return lines

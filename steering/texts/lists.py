"""Lists as people type them."""

import re
from pathlib import Path

from steering.errors import SteeringError
from steering.texts.decoding import read_text

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(\1\d{3})*")


def plain_number(typed: str, label: str, *, is_whole: bool) -> str:
    """One number as Python writes it. It may have a true minus, a decimal comma, or marks between its thousands."""
    typed = typed.strip().replace("−", "-")
    grouped = _THOUSANDS.fullmatch(typed)
    if not grouped or (not is_whole and grouped[1] == "." and not grouped[2]):
        return typed.replace(",", ".")
    whole = typed.replace(grouped[1], "")
    if not is_whole and grouped[1] == "," and not grouped[2]:
        raise SteeringError(f"“{label}” could mean {whole} or {float(typed.replace(',', '.')):g}: type one of those.")
    return whole


def parse_numbers(lists: list[str], what: str) -> list[float]:
    """As in a list, "0,0.2,0.4" is three numbers, and "0,2 0,4" is two with decimal commas."""
    numbers = []
    for word in _words([_with_points(listed) for listed in lists]):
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


def _with_points(listed: str) -> str:
    """Where spaces or semicolons set the numbers apart, a comma between digits is a decimal one."""
    numbers = [word.rstrip(",") for word in re.findall(r"[^\s;]+", listed)]
    if len(numbers) > 1 and all(re.fullmatch(r"[-−+]?\d+(,\d+)?", number) for number in numbers):
        return " ".join(numbers).replace(",", ".")
    return listed


def _words(lists: list[str]) -> list[str]:
    return re.findall(r"[^\s,;]+", " ".join(lists))


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def phrases_of(text: str) -> list[str]:
    return lines_of(re.sub("[,;]", "\n", text))


def read_lines(path: Path) -> list[str]:
    lines = lines_of(read_text(path))
    if not lines:
        raise SteeringError(f"{path.name} has no text in it.")
    return lines

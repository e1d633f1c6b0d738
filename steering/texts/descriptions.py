"""Pairs of descriptions, as people type them."""

from collections.abc import Sequence

from steering import limits
from steering.errors import SteeringError
from steering.limits import check_length

Pair = tuple[str, str]


def checked_pairs(
    positive: str | Sequence[str],
    negative: str | Sequence[str],
    sides: Pair = ("positive description", "negative description"),
) -> list[Pair]:
    positives, negatives = ([side] if isinstance(side, str) else list(side) for side in (positive, negative))
    negatives = [""] * len(positives) if negatives == [""] else negatives
    if len(positives) != len(negatives) or not 1 <= len(positives) <= limits.PAIRS:
        raise SteeringError(f"Give 1 to {limits.PAIRS} pairs, with as many negative descriptions as positive ones.")
    pairs = list(zip(positives, negatives, strict=True))
    for number, (toward, away) in enumerate(pairs, 1):
        place = f" of pair {number}" if len(pairs) > 1 else ""
        check_length(toward, sides[0] + place)
        if away.strip():
            check_length(away, sides[1] + place)
        if toward.split() == away.split():
            raise SteeringError(f"The two descriptions{place} are identical, so they give no direction.")
    return [(toward.strip(), away.strip()) for toward, away in pairs]

"""A log that an earlier release began goes on with the vectors and settings that its command meant then."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steering.catalogue.entries import WRITE_UP, entries
from steering.catalogue.vectors import trait_of
from steering.settings import Settings
from steering.sweeps.grid import Sweep
from steering.vectors.vector import Vector


def is_version_1(log: Path) -> bool:
    try:
        with log.open("rb") as lines:
            first = json.loads(lines.readline())
    except (OSError, ValueError):
        return False
    return isinstance(first, dict) and "format_version" not in first


def version_1_sweep(
    vectors: Sequence[Vector],
    layers: Sequence[int] | None,
    alphas: Sequence[float],
    prompts: Sequence[str],
    settings: Settings,
    exemplars: str | None,
) -> Sweep:
    """It had no system prompt and no guard, steered the prompt, and by default took the first vector's layer."""
    named = [replace(vector, name=_logged_name(vector)) for vector in vectors]
    as_then = replace(settings, system="", reply_only=False, loop_guard=False)
    return Sweep(named, layers or [vectors[0].layer], alphas, prompts, as_then, exemplars, log_version=1)


def _logged_name(vector: Vector) -> str:
    entry = entries().get(vector.name)
    if entry is None or vector.trait != trait_of(entry):  # A user's own vector may have a shipped one's name.
        return vector.name
    if entry.is_fitted:
        return f"{entry.base}-fitted"
    return entry.base if entry.variant == WRITE_UP[entry.kind] else vector.name

"""What an audit finds, as the figures and the page read it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steering.analysis.roc import Comparison


@dataclass(frozen=True)
class Composition:
    weights: dict[str, float]
    inside: float
    by_chance: float


@dataclass(frozen=True)
class Geometry:
    model: str
    layer: int
    name: str
    names: list[str]
    ends: NDArray[np.float32]
    """[name, positive or negative, width]."""
    traitless_ends: NDArray[np.float32]
    shared_anyway: float
    alignment: dict[str, float | None]
    """Cosines to the reference, or nothing if there is none."""
    traitless: float
    ablations: dict[str, tuple[float, float | None]]
    composition: Composition | None


@dataclass(frozen=True)
class Detection:
    model: str
    layer: int
    comparison: Comparison
    shown: float | None
    replies: list[tuple[float, str, str, str]]
    """Score, side, prompt and text."""


@dataclass(frozen=True)
class Trial:
    vector: str
    alpha: float
    coherent: float
    shows: float | None
    texts: list[str]


@dataclass(frozen=True)
class Verdict:
    name: str
    caption: str
    answers: dict[str, str]
    prompts: tuple[str, ...]
    trials: list[Trial]
    best: Trial
    detection: Detection | None

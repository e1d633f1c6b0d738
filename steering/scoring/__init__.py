"""Three ways to score how much a text sounds like an author, behind one protocol."""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from steering.progress import Progress, silent

Scores = NDArray[np.float64]


class StyleScorer(Protocol):
    @property
    def authors(self) -> Collection[str]:
        """Whom it can judge."""

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        """From 1 to 5 for each text, or NaN where the scorer gave no answer."""


class Rater(StyleScorer, Protocol):
    @property
    def name(self) -> str:
        """The model that rates."""

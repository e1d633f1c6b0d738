"""What an audit finds, as the figures and the page read it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steering.analysis.roc import Comparison

_USEFUL_AUROC = 0.75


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
    """Against neutral replies."""
    specific: Comparison
    """Against replies that are asked to show other behaviours."""
    replies: list[tuple[float, str, str, str]]
    """Score, side, prompt and text."""

    @property
    def beats_neutral(self) -> bool:
        return self.comparison.kinds["compiled"].auroc > self.comparison.chance.auroc

    @property
    def is_specific(self) -> bool:
        """Whether it beats chance against neutral replies, and against other behaviours too."""
        found = self.specific.kinds["compiled"].auroc
        return self.beats_neutral and found > max(self.specific.chance.auroc, _USEFUL_AUROC)


@dataclass(frozen=True)
class Trial:
    vector: str
    alpha: float
    coherent: float
    shows: float | None
    texts: list[str]


@dataclass(frozen=True, repr=False)
class Verdict:
    name: str
    caption: str
    answers: dict[str, str]
    prompts: tuple[str, ...]
    trials: list[Trial]
    best: Trial
    """At the strength that was chosen on other prompts."""
    detection: Detection | None

    def __repr__(self) -> str:
        answers = (f"{question}\n  {answer}" for question, answer in self.answers.items())
        return "\n".join([f"{self.name} · {self.caption}", *answers])

    def to_dict(self) -> dict[str, Any]:
        found = {"name": self.name, "caption": self.caption, "answers": self.answers, "prompts": list(self.prompts)}
        return found | {"alpha": self.best.alpha, "trials": list(map(asdict, self.trials))}

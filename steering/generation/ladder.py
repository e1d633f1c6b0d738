"""A ladder's rungs, and the marks that are read from them: the break, and the rung to recommend."""

import itertools
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from steering import defaults
from steering.analysis.marks import BROKEN_BELOW, first_broken, shows_trait
from steering.defaults import Operation, Scale
from steering.figures.markup import heading, note, number, table
from steering.generation.caveats import larger_model
from steering.generation.faults import FRAYS, NO_TRAIT, faults_of
from steering.generation.written import marked
from steering.model.identity import without_path

# Traits this close are a tie. The gentler rung wins it, since it keeps more of the answer.
_TIE = 0.05


@dataclass(frozen=True)
class Rung:
    alpha: float
    text: str
    """The continuation alone."""
    coherence: float | None = None
    """None until the rung has been scored."""
    tokens: tuple[int, ...] = field(default=(), repr=False)
    on_prompt: bool | None = None
    """Whether a chat reply answers its question, or other text goes on from its prompt."""
    trait: float | None = None
    """How strongly the text shows what the vector is for. None where nothing is known about the vector."""
    finished: bool | None = None
    """Whether the model ended the text here, or it is only the opening. None for one that an earlier release stored."""

    @property
    def broken(self) -> bool:
        return self.coherence is not None and self.coherence < BROKEN_BELOW


@dataclass(frozen=True)
class Ladder:
    prompt: str
    rungs: list[Rung]
    vector: str
    model: str
    layers: tuple[int, ...]
    scale: Scale
    operation: Operation = "add"
    opposes_trait: bool = False
    """Whether a positive α steers away from the trait, as under `-vector`."""
    caveat: str = ""
    """That the vector's request is beyond the model, and which model to use."""
    own_alpha: float | None = None
    """The vector's, on this scale."""

    @property
    def baseline(self) -> Rung | None:
        return next((rung for rung in self.rungs if rung.alpha == 0), None)

    @property
    def baseline_broken(self) -> bool:
        return self.baseline is not None and self.baseline.broken

    @property
    def breaks_at(self) -> float | None:
        """The positive α at which the text has broken. One odd rung on either side does not move it."""
        return self._break(1)

    @property
    def breaks_below(self) -> float | None:
        """The same, for negative α."""
        return self._break(-1)

    @property
    def recommended(self) -> float | None:
        """The rung nearest to the vector's own α that is below the break, answers and shows the trait.

        One that reads well comes before one that frays. For an ablation, it is the rung with the least trait.
        """
        if self.operation == "ablate":
            return self._best_ablation()
        fitting = self._whole_but_for(NO_TRAIT if self.shows_trait is None else FRAYS)
        return min(fitting, key=lambda rung: (self._frays(rung), self._distance(rung))).alpha if fitting else None

    @property
    def shows_trait(self) -> bool | None:
        """Whether the recommended rung shows the trait. None if no positive α has been scored for it."""
        if self.operation == "ablate" or self.opposes_trait or all(rung.trait is None for rung in self._outward(1)):
            return None
        return bool(self._whole_but_for(FRAYS))

    def zoom_alphas(self, rungs: int = defaults.RUNGS) -> list[float] | None:
        """The baseline and finer steps across the break, or None if there is no break."""
        edge = self.breaks_at or self.breaks_below
        if edge is None:
            return None
        sign = 1 if edge > 0 else -1
        before = sorted({0.0, *(sign * r.alpha for r in self.rungs if 0 < sign * r.alpha < sign * edge)})[-2:]
        steps = np.linspace(sign * before[0], edge, rungs - (before[0] != 0))
        return sorted({0.0, *map(tidy, steps)})

    def stronger_alphas(self, rungs: int = defaults.RUNGS) -> list[float] | None:
        """The baseline and steps on to twice the strongest α, or None unless that side of the ladder is unbroken."""
        sign = 1 if self._outward(1) else -1
        if self.baseline_broken or not self._outward(sign) or self._break(sign) is not None:
            return None
        strongest = self._outward(sign)[-1].alpha
        return sorted({0.0, *(tidy(alpha, 3) for alpha in np.linspace(strongest, 2 * strongest, rungs - 1))})

    def verdict(self) -> str:
        """Where the text breaks, and which α to use, in words."""
        return f"{self._findings()} {self.caveat}".strip()

    def to_dict(self) -> dict[str, Any]:
        marks = ("breaks_at", "breaks_below", "recommended", "shows_trait")
        return asdict(self) | {mark: getattr(self, mark) for mark in marks}

    def _repr_html_(self) -> str:
        facts = [without_path(self.model), self.operation, f"{self.scale} scale", f"“{self.prompt}”"]
        title = heading(self.vector, " · ".join(facts))
        rows = [(f"{r.alpha:g}", number(r.coherence), number(r.trait), marked(r.text, r.finished)) for r in self.rungs]
        scored = all(rung.coherence is not None for rung in self.rungs)
        return str(title + table(["α", "Coherence", "Trait", "Text"], rows) + note(self.verdict() if scored else ""))

    def _findings(self) -> str:
        if self.baseline_broken:
            return (
                "The unsteered text is itself broken (empty, looping or jumbled), so no break can be placed. "
                "Try another seed or prompt, or a temperature above 0."
            )
        breaks = [f"α = {alpha:g}" for alpha in (self.breaks_at, self.breaks_below) if alpha is not None]
        found = f"The text breaks at {' and '.join(breaks)}." if breaks else "The text does not break in this range."
        found += self._odd_rungs()
        if self.shows_trait is False:
            return f"{found} {self._advice()}"
        if self.operation == "ablate" and self.baseline and self.baseline.trait is not None:
            found += self._ablation_found()
        recommended = self.recommended
        best = next((rung for rung in self.rungs if rung.alpha == recommended), None)
        if best is None:
            return found
        frayed = ", though it frays a little" if self._frays(best) else ""
        return f"{found} Recommended: α = {best.alpha:g}{frayed}."

    def _distance(self, rung: Rung) -> float:
        """Where the vector's own α is not known, the strongest rung is the nearest."""
        return -rung.alpha if self.own_alpha is None else abs(rung.alpha - self.own_alpha)

    def _best_ablation(self) -> float | None:
        """With nothing to take away, the rung nearest to removing the direction exactly."""
        usable = self._whole_but_for(NO_TRAIT)
        if usable and self.baseline and shows_trait(self.baseline.trait):
            least = min(rung.trait or 0 for rung in usable)
            return min(rung.alpha for rung in usable if (rung.trait or 0) <= least + _TIE)
        return min((rung.alpha for rung in usable), key=lambda alpha: abs(alpha - 1), default=None)

    def _odd_rungs(self) -> str:
        """A reader who sees a broken rung before the break would take the mark for a mistake."""
        odd = [f"{rung.alpha:g}" for rung in self._before_break() if rung.broken]
        return f" It slips at α = {', '.join(odd)}, and then recovers." if odd else ""

    def _ablation_found(self) -> str:
        if not self.baseline or not shows_trait(self.baseline.trait):
            return " The unsteered text does not show the trait, so there is nothing to take away."
        gone = any(not shows_trait(rung.trait) for rung in self._whole_but_for(NO_TRAIT))
        return "" if gone else " Every rung that reads well still shows the trait."

    def _advice(self) -> str:
        first = next(filter(self._shows, self._outward(1)), None)
        if first:
            return (
                f"The trait shows from α = {first.alpha:g}, but only in text that breaks or leaves the prompt. "
                "Try another seed or prompt, or strengths just below that."
            )
        if self.baseline and shows_trait(self.baseline.trait):
            return "The unsteered text already shows the trait, and no rung shows it more."
        stronger = "stronger α, " if self.breaks_at is None else ""
        larger = None if self.caveat else larger_model(self.model)
        advice = f"No rung shows the trait. Try {stronger}another prompt, or a vector fitted to examples that show it."
        return f"{advice} {larger} follows more requests." if larger else advice

    def _outward(self, sign: int) -> list[Rung]:
        return sorted((rung for rung in self.rungs if sign * rung.alpha > 0), key=lambda rung: abs(rung.alpha))

    def _before_break(self) -> list[Rung]:
        return list(itertools.takewhile(lambda rung: rung.alpha != self.breaks_at, self._outward(1)))

    def _whole_but_for(self, fault: str) -> list[Rung]:
        """Those below the break that have no other fault."""
        return [rung for rung in self._before_break() if set(faults_of(rung, self.baseline)) <= {fault}]

    def _frays(self, rung: Rung) -> bool:
        return FRAYS in faults_of(rung, self.baseline)

    def _shows(self, rung: Rung) -> bool:
        return NO_TRAIT not in faults_of(rung, self.baseline) and not self.opposes_trait

    def _break(self, sign: int) -> float | None:
        rungs = self._outward(sign)
        cut = first_broken([rung.broken for rung in rungs])
        return None if cut is None or self.baseline_broken else rungs[cut].alpha


def tidy(alpha: float, digits: int = 5) -> float:
    return float(f"{alpha:.{digits}g}") + 0.0

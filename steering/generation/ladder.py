"""One prompt at many strengths, in one batch."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from steering import defaults, limits
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.generation.coherence import BROKEN_BELOW, READS_WELL, judge_replies
from steering.generation.decoding import row_for, stream_tokens, typical_norm
from steering.generation.sampling import Sampling
from steering.generation.settings import Settings
from steering.limits import check_alpha
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.vectors.vector import Vector

# Text usually breaks near twice a vector's own α, so this leaves a few rungs past the break.
_RANGE = 2.75
# How far rounding may move a default rung from the vector's own α.
_ROUNDING = 1.1


@dataclass(frozen=True)
class Rung:
    alpha: float
    text: str
    """The continuation alone."""
    coherence: float | None = None
    """None until the rung has been scored."""
    tokens: tuple[int, ...] = ()
    on_prompt: bool | None = None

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
    fitted_alpha: float | None = None
    """A fitted vector's own α. It shows all that it learned there, and beyond only repeats it."""

    @property
    def baseline(self) -> Rung | None:
        return next((rung for rung in self.rungs if rung.alpha == 0), None)

    @property
    def baseline_broken(self) -> bool:
        return self.baseline is not None and self.baseline.broken

    @property
    def breaks_at(self) -> float | None:
        """The smallest positive α from which the text stays broken."""
        return self._break(1)

    @property
    def breaks_below(self) -> float | None:
        """The negative α nearest zero from which the text stays broken."""
        return self._break(-1)

    @property
    def recommended(self) -> float | None:
        """The strongest positive α whose text reads well and stays on the prompt.

        For a fitted vector, the strongest up to its own α that is unbroken and on the prompt. The score's doubts
        about odd or recurring words are then about the very words that were asked for.
        """
        steered = [rung for rung in self.rungs if rung.alpha > 0]
        good = [rung.alpha for rung in steered if (rung.coherence or 0) >= READS_WELL]
        if self.fitted_alpha is None:
            return max(good, default=None)
        usable = (rung.alpha for rung in steered if rung.on_prompt and not rung.broken)
        return max((a for a in usable if a <= self.fitted_alpha * _ROUNDING), default=min(good, default=None))

    def zoom_alphas(self, rungs: int = defaults.RUNGS) -> list[float] | None:
        """The baseline and finer steps across the break, or None if there is no break."""
        edge = self.breaks_at or self.breaks_below
        if edge is None:
            return None
        sign = 1 if edge > 0 else -1
        before = sorted({0.0, *(sign * r.alpha for r in self.rungs if 0 < sign * r.alpha < sign * edge)})[-2:]
        steps = np.linspace(sign * before[0], edge, rungs - (before[0] != 0))
        return sorted({0.0, *map(_tidy, steps)})

    def verdict(self) -> str:
        """Where the text breaks, in words."""
        if self.baseline_broken:
            return (
                "The unsteered text is itself broken (empty, looping or jumbled), so no break can be placed. "
                "Try another seed or prompt, or a temperature above 0."
            )
        breaks = [f"α = {alpha:g}" for alpha in (self.breaks_at, self.breaks_below) if alpha is not None]
        found = f"The text breaks at {' and '.join(breaks)}." if breaks else "The text does not break in this range."
        return found if self.recommended is None else f"{found} Recommended: α = {self.recommended:g}."

    def to_dict(self) -> dict[str, Any]:
        marks = {"breaks_at": self.breaks_at, "breaks_below": self.breaks_below, "recommended": self.recommended}
        return asdict(self) | marks

    def _break(self, sign: int) -> float | None:
        if self.baseline_broken:
            return None
        edge = None
        for rung in sorted(self.rungs, key=lambda rung: -sign * rung.alpha):
            if sign * rung.alpha <= 0 or not rung.broken:
                break
            edge = rung.alpha
        return edge


def default_max_alpha(model: Model, vector: Vector, scale: Scale = "typical") -> float:
    """The strongest α of a default ladder."""
    vector.check_model(model.identity)
    step = _own_alpha(model, vector, scale) * _RANGE / (defaults.RUNGS - 1)
    # Short labels: 0.0875 becomes 0.09, and 0.125 becomes 0.12.
    decimals = 1 - math.floor(math.log10(2 * abs(step))) if step else 0
    return _tidy(round(step, decimals) * (defaults.RUNGS - 1))


def _own_alpha(model: Model, vector: Vector, scale: Scale) -> float:
    return vector.alpha * (typical_norm(model, vector, vector.layer) if scale == "absolute" else 1)


def spread_alphas(max_alpha: float, both_ways: bool = False) -> list[float]:
    """Twelve evenly spaced strengths that include 0 and end at `max_alpha`, in rising order."""
    check_alpha(max_alpha)
    if max_alpha == 0:
        raise SteeringError("The strongest α cannot be 0.")
    first = 1 - defaults.RUNGS // 2 if both_ways else 0
    steps = range(first, first + defaults.RUNGS)
    return sorted(_tidy(max_alpha * step / steps[-1], digits=3) for step in steps)


def write_ladder(
    model: Model,
    prompt: Prompt,
    vector: Vector,
    alphas: Iterable[float] | None,
    settings: Settings,
    judge: Callable[[], Model] | None,
    progress: Progress = silent,
) -> Iterator[Ladder]:
    """The ladder after every decoding step, and last with its scores. The judge is asked for only then."""
    vector.check_model(model.identity)
    vector = settings.aimed(vector)
    alphas = spread_alphas(default_max_alpha(model, vector, settings.scale)) if alphas is None else list(alphas)
    if not 1 <= len(alphas) <= limits.RUNGS:
        raise SteeringError(f"A ladder has 1 to {limits.RUNGS} rungs, not {len(alphas)}.")
    baseline = row_for(model, prompt, settings.seed)
    rows = [replace(baseline, vector=vector, alpha=alpha) for alpha in alphas]
    fitted = _own_alpha(model, vector, settings.scale) if vector.is_fitted and len(vector.layers) > 1 else None
    progress("Reading the prompt", 0, 0)
    for step, written in enumerate(stream_tokens(model, rows, settings), 1):
        progress("Writing", step, settings.tokens)
        rungs = [
            Rung(float(alpha), model.tokenizer.decode(new, after=baseline.prompt), tokens=tuple(new))
            for alpha, new in zip(alphas, written, strict=True)
        ]
        yield (ladder := Ladder(prompt.text, rungs, vector.name, model.name, vector.layers, settings.scale, fitted))
    if judge:
        progress("Scoring coherence", 0, 0)
        # A reply in another language shares no words with its prompt, however well it answers it.
        context = model.tokenizer.plain_text(prompt) if vector.writes_english else None
        scores = judge_replies(judge(), [(context, rung.text) for rung in rungs], progress)
        yield replace(ladder, rungs=[replace(r, **s._asdict()) for r, s in zip(rungs, scores, strict=True)])


def stream_ladder(
    model: Model,
    prompt: str,
    vector: Vector,
    alphas: Iterable[float] | None = None,
    *,
    tokens: int = defaults.TOKENS,
    seed: int = 0,
    sampling: Sampling | None = None,
    layer: int | None = None,
    scale: Scale = "typical",
    system: str | None = None,
    reply_only: bool = False,
    reply_start: str = "",
) -> Iterator[Ladder]:
    """The unscored ladder after every decoding step. The arguments are those of `generate_ladder`."""
    drawing = asdict(sampling or Sampling())
    settings = Settings(tokens=tokens, seed=seed, layer=layer, scale=scale, reply_only=reply_only, **drawing)
    yield from write_ladder(model, Prompt.of(prompt, system, reply_start), vector, alphas, settings, None)


def generate_ladder(
    model: Model,
    prompt: str,
    vector: Vector,
    alphas: Iterable[float] | None = None,
    *,
    tokens: int = defaults.TOKENS,
    seed: int = 0,
    temperature: float = defaults.TEMPERATURE,
    top_p: float = defaults.TOP_P,
    repetition_penalty: float | None = None,
    layer: int | None = None,
    scale: Scale = "typical",
    system: str | None = None,
    reply_only: bool = False,
    reply_start: str = "",
    judge: Model | None = None,
) -> Ladder:
    """Continue a prompt at each α, and score each continuation's coherence.

    `alphas` defaults to twelve, from 0 to past the usual break. `temperature=0` is plain greedy.
    `reply_only` steers from the prompt's last token on. `reply_start` is text that every rung goes on from.
    `judge` scores coherence in place of the model itself.
    """
    drawing = asdict(Sampling(temperature, top_p, repetition_penalty))
    settings = Settings(tokens=tokens, seed=seed, layer=layer, scale=scale, reply_only=reply_only, **drawing)
    asked = Prompt.of(prompt, system, reply_start)
    return deque(write_ladder(model, asked, vector, alphas, settings, lambda: judge or model), maxlen=1).pop()


def _tidy(alpha: float, digits: int = 5) -> float:
    return float(f"{alpha:.{digits}g}") + 0.0

"""Write one prompt at many strengths, in one batch."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from steering import defaults, limits
from steering.arguments import checks_arguments
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.generation.decoding import prompt_for, row_for, stream_tokens
from steering.generation.ladder import Ladder, Rung, tidy
from steering.generation.ladder_scoring import score_ladder
from steering.limits import check_alpha
from steering.model.loading import Model
from steering.model.prompt import Asked
from steering.progress import Progress, last, silent
from steering.settings import Settings, takes_settings
from steering.vectors.operations import aimed, alpha_or_own
from steering.vectors.vector import Vector

# Text usually breaks near twice a vector's own α, so this leaves a few rungs past the break.
_RANGE = 2.75
# In steps of 0.2, so that one rung removes the direction exactly, and the later ones reverse it.
_ABLATION_RANGE = 2.2


def default_max_alpha(model: Model, vector: Vector, scale: Scale = "typical", operation: Operation = "add") -> float:
    """The strongest α of a default ladder."""
    vector.check_model(model.identity)
    if operation == "ablate":
        return _ABLATION_RANGE
    own = vector.alpha
    if scale == "absolute":
        own *= vector.typical_norms.get(vector.layer) or model.typical_norms[vector.layer]
    step = own * _RANGE / (defaults.RUNGS - 1)
    # Short labels: 0.0875 becomes 0.09, and 0.125 becomes 0.12.
    decimals = 1 - math.floor(math.log10(2 * abs(step))) if step else 0
    return tidy(round(step, decimals) * (defaults.RUNGS - 1))


def spread_alphas(max_alpha: float, both_ways: bool = False) -> list[float]:
    """Twelve evenly spaced strengths that include 0 and end at `max_alpha`, in rising order."""
    check_alpha(max_alpha)
    if max_alpha == 0:
        raise SteeringError("The strongest α cannot be 0.")
    first = 1 - defaults.RUNGS // 2 if both_ways else 0
    steps = range(first, first + defaults.RUNGS)
    return sorted(tidy(max_alpha * step / steps[-1], digits=3) for step in steps)


@checks_arguments
@takes_settings()
def stream_ladder(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alphas: Iterable[float] | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[Ladder]:
    """The unscored ladder after every decoding step. The arguments are those of `generate_ladder`."""
    settings = Settings(**options)
    vector.check_model(model.identity)
    vector = aimed(vector, settings.layer)
    if alphas is None:
        alphas = spread_alphas(default_max_alpha(model, vector, settings.scale, settings.operation))
    alphas = list(alphas)
    if not 1 <= len(alphas) <= limits.RUNGS:
        raise SteeringError(f"A ladder has 1 to {limits.RUNGS} rungs, not {len(alphas)}.")
    asked = prompt_for(model, prompt, settings)
    baseline = row_for(model, asked, settings.seed)
    rows = [replace(baseline, vector=vector, alpha=alpha) for alpha in alphas]
    empty = Ladder(
        asked.text, [], vector.name, model.name, vector.layers, settings.scale, settings.operation, vector.trait.opposed
    )
    progress("Reading the prompt", 0, 0)
    for step, written in enumerate(stream_tokens(model, rows, settings), 1):
        progress("Writing", step, settings.tokens)
        rungs = [
            Rung(float(alpha), model.tokenizer.decode(new, after=baseline.prompt), tokens=tuple(new))
            for alpha, new in zip(alphas, written, strict=True)
        ]
        yield replace(empty, rungs=rungs)


@checks_arguments
@takes_settings()
def generate_ladder(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alphas: Iterable[float] | None = None,
    *,
    judge: Model | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Ladder:
    """Continue a prompt, or answer a list of messages, at each α, and score each text's coherence and trait.

    `alphas` defaults to twelve, from 0 to past the usual break. The other keywords are the fields of `Settings`.
    `judge` is the coherence model: by default GPT-2 for a larger model's English, and otherwise the model itself.
    """
    ladder = last(stream_ladder(model, prompt, vector, alphas, progress=progress, **options))
    return score_ladder(model, ladder, vector, options.get("reply_start", ""), judge, progress)


@checks_arguments
@takes_settings()
def generate(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alpha: float | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> str:
    """One steered text: the rung that `generate_ladder` would write at `alpha`, by default the vector's own."""
    settings = Settings(**options)
    alpha = alpha_or_own(vector, alpha, settings.operation, settings.scale)
    ladder = last(stream_ladder(model, prompt, vector, [alpha], progress=progress, **options))
    return ladder.rungs[0].text

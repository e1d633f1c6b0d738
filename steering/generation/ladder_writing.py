"""Write one prompt at many strengths, in one batch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from steering import limits
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.generation.decoding import prompt_for, row_for, stream_tokens
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_scoring import score_ladder
from steering.generation.strengths import default_alphas
from steering.model.loading import Model
from steering.model.prompt import Asked
from steering.progress import Progress, last, silent
from steering.settings import Settings, takes_settings
from steering.vectors.operations import aimed, alpha_or_own
from steering.vectors.vector import Vector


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
    alphas = default_alphas(model, vector, settings) if alphas is None else list(alphas)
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
        progress("Writing", step, settings.most_tokens(model.tokenizer.is_chat))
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
    reply_only = settings.steers_reply_only(model.tokenizer.is_chat)
    alpha = alpha_or_own(vector, alpha, settings.operation, settings.scale, reply_only=reply_only)
    ladder = last(stream_ladder(model, prompt, vector, [alpha], progress=progress, **options))
    return ladder.rungs[0].text

"""Write one prompt at many strengths, in one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from steering import limits
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.generation.caveats import caveat_for
from steering.generation.decoding import most_tokens, prompt_for, row_for, stream_writings
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_scoring import score_ladder
from steering.generation.strengths import default_alphas, own_alpha
from steering.model.loading import Model
from steering.model.prompt import Asked
from steering.progress import Progress, last, silent
from steering.settings import Settings, takes_settings
from steering.vectors.operations import aimed
from steering.vectors.vector import Vector


@checks_arguments
@takes_settings()
def stream_ladder(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alphas: Sequence[float] | None = None,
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
    baseline = replace(row_for(model, asked, settings.seed), is_preview=True)
    rows = [replace(baseline, vector=vector, alpha=alpha) for alpha in alphas]
    empty = Ladder(
        prompt=asked.text,
        rungs=[],
        vector=vector.name,
        model=model.name,
        layers=vector.layers,
        scale=settings.scale,
        operation=settings.operation,
        opposes_trait=vector.trait.opposed,
        caveat=caveat_for(vector),
        own_alpha=own_alpha(model, vector, settings),
    )
    progress("Reading the prompt", 0, 0)
    for step, writings in enumerate(stream_writings(model, rows, settings), 1):
        progress("Writing", step, most_tokens(model, baseline, settings))
        texts = [writing.text(model) for writing in writings]
        rungs = [
            Rung(float(alpha), str(text), tokens=tuple(writing.tokens), finished=text.finished)
            for alpha, writing, text in zip(alphas, writings, texts, strict=True)
        ]
        yield replace(empty, rungs=rungs)


@checks_arguments
@takes_settings()
def generate_ladder(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alphas: Sequence[float] | None = None,
    *,
    judge: Model | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Ladder:
    """Continue a prompt, or answer a list of messages, at each α, and score each text's coherence and trait.

    A rung is the opening of the text that `generate` writes at its α, and `finished` if it is all of it.
    `alphas` defaults to twelve, from 0 to past the usual break. The other keywords are the fields of `Settings`.
    `judge` is a model to score coherence, in place of the reader of English chat replies or the usual coherence model.
    """
    ladder = last(stream_ladder(model, prompt, vector, alphas, progress=progress, **options))
    return score_ladder(model, ladder, vector, options.get("reply_start", ""), judge, progress)

"""Write one prompt at many strengths, in one batch, and score the rungs."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace

from steering import defaults, limits
from steering.arguments import checks_arguments
from steering.defaults import Operation, Scale
from steering.errors import SteeringError
from steering.generation.coherence import score_coherence
from steering.generation.decoding import row_for, stream_tokens
from steering.generation.judge import default_judge
from steering.generation.ladder import Ladder, Rung, tidy
from steering.generation.relevance import answers, continues
from steering.generation.sampling import Sampling
from steering.generation.settings import Settings
from steering.judges.embedding import NoEncoder
from steering.judges.trait import score_trait
from steering.limits import check_alpha
from steering.model.loading import Model
from steering.model.prompt import Asked, Prompt
from steering.progress import Progress, silent
from steering.vectors.operations import alpha_or_own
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


def write_ladder(
    model: Model,
    prompt: Prompt,
    vector: Vector,
    alphas: Iterable[float] | None,
    settings: Settings,
    judge: Callable[[Sequence[str]], Model] | None,
    progress: Progress = silent,
) -> Iterator[Ladder]:
    """The ladder after every decoding step, and last with its scores. The judge is asked for only then."""
    vector.check_model(model.identity)
    vector = settings.aimed(vector)
    if alphas is None:
        alphas = spread_alphas(default_max_alpha(model, vector, settings.scale, settings.operation))
    alphas = list(alphas)
    if not 1 <= len(alphas) <= limits.RUNGS:
        raise SteeringError(f"A ladder has 1 to {limits.RUNGS} rungs, not {len(alphas)}.")
    baseline = row_for(model, prompt, settings.seed)
    rows = [replace(baseline, vector=vector, alpha=alpha) for alpha in alphas]
    progress("Reading the prompt", 0, 0)
    for step, written in enumerate(stream_tokens(model, rows, settings), 1):
        progress("Writing", step, settings.tokens)
        rungs = [
            Rung(float(alpha), model.tokenizer.decode(new, after=baseline.prompt), tokens=tuple(new))
            for alpha, new in zip(alphas, written, strict=True)
        ]
        ladder = Ladder(prompt.text, rungs, vector.name, model.name, vector.layers, settings.scale, settings.operation)
        yield ladder
    if judge:
        progress("Scoring coherence", 0, 0)
        yield replace(
            ladder, rungs=score_rungs(model, judge([rung.text for rung in rungs]), prompt, vector, rungs, progress)
        )


def score_rungs(
    model: Model, judge: Model, prompt: Prompt, vector: Vector, rungs: list[Rung], progress: Progress = silent
) -> list[Rung]:
    """The rungs with their coherence, their trait, and whether they are on the prompt."""
    texts, context = [rung.text for rung in rungs], model.tokenizer.plain_text(prompt)
    scores = score_coherence(judge, texts, context, progress)
    rungs = [replace(rung, coherence=score) for rung, score in zip(rungs, scores, strict=True)]
    # Someone who has only their own model, and no network, still gets a ladder.
    with contextlib.suppress(NoEncoder):
        # A reply in another language is far from its prompt to these judges, however well it answers it.
        if vector.writes_english:
            found = (answers if model.tokenizer.is_chat else continues)(judge, context, texts)
            rungs = [replace(rung, on_prompt=on_prompt) for rung, on_prompt in zip(rungs, found, strict=True)]
        if traits := score_trait(vector, texts):
            rungs = [replace(rung, trait=trait) for rung, trait in zip(rungs, traits, strict=True)]
    return rungs


@checks_arguments
def stream_ladder(
    model: Model,
    prompt: Asked,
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
    operation: Operation = "add",
    steer_history: bool = True,
) -> Iterator[Ladder]:
    """The unscored ladder after every decoding step. The arguments are those of `generate_ladder`."""
    settings = _settings(tokens, seed, sampling or Sampling(), layer, scale, reply_only, operation, steer_history)
    yield from write_ladder(model, Prompt.of(prompt, system, reply_start), vector, alphas, settings, None)


@checks_arguments
def generate_ladder(
    model: Model,
    prompt: Asked,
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
    operation: Operation = "add",
    steer_history: bool = True,
    judge: Model | None = None,
) -> Ladder:
    """Continue a prompt, or answer a list of messages, at each α, and score each text's coherence and trait.

    `alphas` defaults to twelve, from 0 to past the usual break. `temperature=0` is plain greedy.
    `reply_only` steers from the prompt's last token on. `reply_start` is text that every rung goes on from.
    `operation` is add, ablate or clamp. `steer_history=False` reads a conversation's earlier turns unsteered.
    `judge` scores coherence: by default GPT-2 for a larger model's English, and otherwise the model itself.
    """
    sampling = Sampling(temperature, top_p, repetition_penalty)
    settings = _settings(tokens, seed, sampling, layer, scale, reply_only, operation, steer_history)
    asked = Prompt.of(prompt, system, reply_start)
    return deque(
        write_ladder(
            model, asked, vector, alphas, settings, lambda texts: judge or default_judge(model, vector, texts)
        ),
        maxlen=1,
    ).pop()


@checks_arguments
def generate(
    model: Model,
    prompt: Asked,
    vector: Vector,
    alpha: float | None = None,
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
    operation: Operation = "add",
    steer_history: bool = True,
) -> str:
    """One steered text: the rung that `generate_ladder` would write at `alpha`, by default the vector's own."""
    sampling = Sampling(temperature, top_p, repetition_penalty)
    settings = _settings(tokens, seed, sampling, layer, scale, reply_only, operation, steer_history)
    alphas, asked = [alpha_or_own(vector, alpha, operation, scale)], Prompt.of(prompt, system, reply_start)
    return deque(write_ladder(model, asked, vector, alphas, settings, None), maxlen=1).pop().rungs[0].text


def _settings(
    tokens: int,
    seed: int,
    sampling: Sampling,
    layer: int | None,
    scale: Scale,
    reply_only: bool,
    operation: Operation,
    steer_history: bool,
) -> Settings:
    settings = Settings(tokens=tokens, seed=seed, layer=layer, scale=scale, reply_only=reply_only, **asdict(sampling))
    return replace(settings, operation=operation, steer_history=steer_history)

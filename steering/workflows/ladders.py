"""A ladder from a request, as the page shows it: streamed, scored, and described."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from steering import defaults, limits
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.generation.coherence import BROKEN_BELOW, READS_WELL
from steering.generation.decoding import prompt_tokens
from steering.generation.ladder import (
    Ladder,
    Rung,
    context_of,
    default_reach,
    score_ladder,
    spread_alphas,
    stream_ladder,
)
from steering.generation.sampling import Sampling
from steering.model.activations import check_length
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.behaviours import gallery
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.recipes import Recipe

Direction = Literal["toward", "both", "away"]
View = dict[str, Any]


@dataclass(frozen=True)
class LadderRequest:
    recipe: Recipe
    prompt: str
    layer: int | None = None
    scale: Scale = "typical"
    direction: Direction = "toward"
    reach: float | None = None
    alphas: tuple[float, ...] | None = None
    """These strengths, in place of twelve that `direction` and `reach` spread out."""
    tokens: int = defaults.TOKENS
    seed: int = 0
    temperature: float = defaults.TEMPERATURE
    top_p: float = defaults.TOP_P
    repetition_penalty: float | None = None
    system: str = ""
    reply_only: bool = False
    reply_start: str = ""
    through: float | None = None
    """A strength that takes the place of the nearest of those twelve."""
    kept: tuple[Rung, ...] = ()
    """Rungs that the caller already has, and that need not be written again."""

    def __post_init__(self) -> None:
        check_length(self.prompt, "prompt")
        if len(self.alphas or ()) > limits.RUNGS:
            raise SteeringError(f"A ladder has at most {limits.RUNGS} rungs: generate a new one to add more.")

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.repetition_penalty)


def ladder_views(lab: Lab, vector: Vector, request: LadderRequest, progress: Progress) -> Iterator[View]:
    """The ladder after each token, and last with its scores."""
    model = lab.model(request.recipe.role, progress)
    vector = vector if request.layer is None else vector.at(request.layer)
    alphas = request.alphas or _spread(model, vector, request)
    kept = {rung.alpha: rung for rung in request.kept if rung.alpha in alphas}
    held = len(alphas) * (
        len(prompt_tokens(model, request.prompt, request.system, request.reply_start)) + request.tokens
    )
    if held > limits.LADDER_TOKENS_IN_PAGE and request.tokens <= limits.NEW_TOKENS:
        raise SteeringError(
            f"This ladder is too large: its rungs hold {held:,} tokens, prompt included, "
            f"and the limit is {limits.LADDER_TOKENS_IN_PAGE:,}."
        )
    steps = stream_ladder(
        model,
        request.prompt,
        vector,
        [alpha for alpha in alphas if alpha not in kept],
        tokens=request.tokens,
        seed=request.seed,
        sampling=request.sampling,
        scale=request.scale,
        system=request.system,
        reply_only=request.reply_only,
        reply_start=request.reply_start,
    )

    def view(ladder: Ladder) -> View:
        rungs = sorted([*ladder.rungs, *kept.values()], key=lambda rung: rung.alpha)
        return _view(model, vector, request, replace(ladder, rungs=rungs))

    progress("Reading the prompt", 0, 0)
    for step, ladder in enumerate(steps, 1):
        progress("Writing", step, request.tokens)
        yield view(ladder)
    progress("Scoring coherence", 0, 0)
    judge = lab.judge(request.recipe.role, progress)
    yield view(score_ladder(judge, ladder, context_of(model, request.prompt, request.reply_start), progress))


def vector_job(lab: Lab, progress: Progress, recipe: Recipe) -> Results:
    yield "vector", lab.vector(recipe, progress)


def ladder_job(lab: Lab, progress: Progress, request: LadderRequest) -> Results:
    vector = lab.vector(request.recipe, progress)
    yield "vector", vector
    for view in ladder_views(lab, vector, request, progress):
        yield "ladder", view


def origin_of(vector: Vector) -> str:
    """How a vector was made, in a few words."""
    method = vector.provenance.get("method", "imported")
    if "pairs" in vector.provenance:
        named = vector.provenance.get("reconstructor")
        return f"{method} compiler" + (f" ({Path(named).name})" if named else "")
    return f"from {vector.provenance['texts']}" if "texts" in vector.provenance else str(method)


def title_of(name: str) -> str:
    if behaviour := gallery().get(name):
        return behaviour.label
    author, _, variant = name.partition("-")
    if author not in catalogue.authors():
        return name
    return str(catalogue.authors()[author]["label"]) + f" ({variant})" * bool(variant)


def _styles(ladder: Ladder) -> dict[str, list[float]]:
    """The stylometric judge's score of each rung, by author."""
    from steering.judges.files import shipped_judges  # scikit-learn takes a second to import.

    judge, texts = shipped_judges()["stylometric"], [rung.text for rung in ladder.rungs]
    return {title_of(author): judge.score(texts, author).round(2).tolist() for author in catalogue.authors()}


def _spread(model: Model, vector: Vector, request: LadderRequest) -> list[float]:
    reach = default_reach(model, vector, request.scale) if request.reach is None else request.reach
    if (through := request.through) and not 1 / 8 <= through / reach <= 1:
        reach = through * 11 / 5
    alphas = spread_alphas(-abs(reach) if request.direction == "away" else reach, request.direction == "both")
    if through:
        alphas[alphas.index(min(filter(None, alphas), key=lambda alpha: abs(alpha - through)))] = through
    return sorted(alphas)


def _view(model: Model, vector: Vector, request: LadderRequest, ladder: Ladder) -> View:
    scored = all(rung.coherence is not None for rung in ladder.rungs)
    layers = ", ".join(f"{k} ({model.identity.from_output(k)} from the output)" for k in vector.layers)
    decoding = f"seed {request.seed}" if request.temperature else "greedy"
    facts = [model.identity.short_name, origin_of(vector), f"layer {layers}", f"{request.scale} scale", decoding]
    return {
        "title": title_of(vector.name) if request.recipe.shipped else vector.name,
        "caption": " · ".join(facts),
        "lead": context_of(model, request.prompt, request.reply_start),
        "rungs": [{"alpha": r.alpha, "text": r.text, "coherence": r.coherence} for r in ladder.rungs],
        "styles": _styles(ladder) if scored and request.recipe.parts else None,
        "breaks_at": ladder.breaks_at if scored else None,
        "breaks_below": ladder.breaks_below if scored else None,
        "recommended": ladder.recommended if scored else None,
        "zoom": ladder.zoom_alphas() if scored else None,
        "verdict": ladder.verdict() if scored else "",
        "usual_alpha": max((rung.alpha for rung in ladder.rungs), key=abs) * 0.4,
        "broken_below": BROKEN_BELOW,
        "reads_well": READS_WELL,
        "request": asdict(replace(request, kept=())),
        "stored": False,
    }

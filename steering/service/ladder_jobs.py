"""A ladder from a request, as the page shows it: streamed, scored, and described."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from steering import defaults, limits
from steering.catalogue.authors import authors
from steering.errors import SteeringError
from steering.generation.coherence import BROKEN_BELOW, READS_WELL
from steering.generation.decoding import check_room, row_for
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_writing import default_max_alpha, spread_alphas, write_ladder
from steering.generation.settings import Settings
from steering.limits import check_alpha, check_length
from steering.model.loading import Model
from steering.model.prompt import Message, Prompt
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe
from steering.vectors.vector import Vector

Direction = Literal["toward", "both", "away"]


@dataclass(frozen=True)
class LadderRequest(Settings):
    """Links hold these fields by name."""

    recipe: Recipe
    prompt: str
    direction: Direction = "toward"
    reach: float | None = None
    """The strongest α."""
    alphas: tuple[float, ...] | None = None
    """These strengths, in place of twelve that `direction` and `reach` spread out."""
    system: str = ""
    reply_start: str = ""
    through: float | None = None
    """A strength that takes the place of the nearest of those twelve."""
    kept: tuple[Rung, ...] = ()
    """Rungs that the caller already has, and that need not be written again."""
    history: tuple[Message, ...] = ()
    """The turns before the prompt."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_length(self.prompt, "prompt")
        if len(self.alphas or ()) > limits.RUNGS:
            raise SteeringError(f"A ladder has at most {limits.RUNGS} rungs: generate a new one to add more.")
        if self.reach == 0:
            raise SteeringError("The strongest α cannot be 0.")
        for alpha in (*(self.alphas or ()), self.reach or 0, self.through or 0):
            check_alpha(alpha)

    def check(self, model: Model, vector: Vector | None) -> None:
        """All that can be refused before any text is written."""
        if self.layer is not None:
            model.identity.check_layer(self.layer)
        if vector:
            self.aimed(vector)
        row = row_for(model, self.prompt_for(model))
        check_room(model, row, self.tokens)
        # Rungs share a history that is not steered.
        shared = 0 if self.steer_history and not self.reply_only else row.history
        held = shared + (len(self.alphas or ()) or defaults.RUNGS) * (len(row.prompt) - shared + self.tokens)
        if held > limits.LADDER_TOKENS_IN_PAGE:
            raise SteeringError(
                f"This ladder is too large: its rungs hold {held:,} tokens, prompt included, "
                f"and the limit is {limits.LADDER_TOKENS_IN_PAGE:,}."
                + " Start a new conversation, or leave the earlier turns unsteered."
                * (row.history > shared)
            )

    @property
    def opens_at(self) -> float | None:
        """The α that was asked for, or that the vector's file was exported at."""
        exported = self.recipe.exported
        if self.through is not None or not exported or (exported.scale, "add") != (self.scale, self.operation):
            return self.through
        return exported.alpha if self.direction in ("both", "away" if exported.alpha < 0 else "toward") else None

    @property
    def asked(self) -> Prompt:
        messages = [{"role": role, "content": text} for role, text in (*self.history, ("user", self.prompt))]
        return Prompt.of(messages, self.system, self.reply_start)

    def prompt_for(self, model: Model) -> Prompt:
        """The page's default system prompt is for chat models only."""
        unwanted = self.system == defaults.SYSTEM_PROMPT and not model.tokenizer.is_chat
        return replace(self, system="").asked if unwanted else self.asked


@dataclass(frozen=True)
class RungRequest:
    ladder: LadderRequest
    alpha: float


@dataclass(frozen=True)
class LadderView:
    """What `assets/web/ladder*.js` draws. The marks are there once the rungs are scored."""

    title: str
    caption: str
    lead: str
    rungs: list[Rung]
    usual_alpha: float
    request: LadderRequest
    styles: dict[str, list[float]] | None = None
    breaks_at: float | None = None
    breaks_below: float | None = None
    recommended: float | None = None
    shows_trait: bool | None = None
    zoom: list[float] | None = None
    stronger: list[float] | None = None
    verdict: str = ""
    broken_below: float = BROKEN_BELOW
    reads_well: float = READS_WELL
    stored: bool = False
    opens_at: float | None = None


def ladder_views(pool: ModelPool, vector: Vector, request: LadderRequest, progress: Progress) -> Iterator[LadderView]:
    """The ladder after each token, and last with its scores."""
    model, vector = pool.model(request.recipe.role, progress), request.aimed(vector)
    request.check(model, None)
    alphas = request.alphas or _spread(model, vector, request)
    kept = {rung.alpha: rung for rung in request.kept if rung.alpha in alphas}

    def judge(texts: Sequence[str]) -> Model:
        return pool.judge(request.recipe.role, progress, vector)

    for ladder in write_ladder(
        model, request.prompt_for(model), vector, [a for a in alphas if a not in kept], request, judge, progress
    ):
        rungs = sorted([*ladder.rungs, *kept.values()], key=lambda rung: rung.alpha)
        yield _view(model, vector, request, replace(ladder, rungs=[replace(rung, tokens=()) for rung in rungs]))


def vector_job(pool: ModelPool, progress: Progress, recipe: Recipe) -> Iterator[Vector]:
    yield pool.vector(recipe, progress)


def ladder_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[LadderView]:
    yield from ladder_views(pool, pool.vector(request.recipe, progress), request, progress)


def _styles(ladder: Ladder) -> dict[str, list[float]]:
    """The stylometric judge's score of each rung, by author."""
    from steering.judges.files import shipped_judges  # scikit-learn takes a second to import.

    judge, texts = shipped_judges()["stylometric"], [rung.text for rung in ladder.rungs]
    return {author.label: judge.score(texts, name).round(2).tolist() for name, author in authors().items()}


def _spread(model: Model, vector: Vector, request: LadderRequest) -> list[float]:
    reach = request.reach or default_max_alpha(model, vector, request.scale, request.operation)
    # A strongest α that the visitor typed wins over the α of a file.
    through = request.opens_at if request.reach is None else request.through
    if through and not 1 / 8 <= (through / reach if request.direction == "toward" else abs(through / reach)) <= 1:
        reach = through * 11 / 5
    alphas = spread_alphas(-abs(reach) if request.direction == "away" else reach, request.direction == "both")
    if through:
        alphas[alphas.index(min(filter(None, alphas), key=lambda alpha: abs(alpha - through)))] = through
    return sorted(alphas)


def _settings(request: LadderRequest) -> list[str]:
    """The scale and the seed, and whatever else is not the default."""
    sampled = bool(request.temperature)
    facts = {
        request.operation: request.operation != "add",
        f"{request.scale} scale": request.operation != "ablate",
        f"after {len(request.history)} {'steered' if request.steer_history else 'unsteered'} messages": bool(
            request.history
        ),
        "reply only": request.reply_only,
        f"seed {request.seed}" if sampled else "greedy": True,
        f"temperature {request.temperature:g}": sampled and request.temperature != defaults.TEMPERATURE,
        f"top-p {request.top_p:g}": sampled and request.top_p != defaults.TOP_P,
        f"repetition penalty {request.sampling.penalty:g}": request.repetition_penalty is not None,
        f"up to {request.tokens} token{'s' * (request.tokens > 1)}": request.tokens != defaults.TOKENS,
        f"system prompt “{textwrap.shorten(request.system, 60)}”": request.system not in ("", defaults.SYSTEM_PROMPT),
        "continued from an earlier rung, whose text is grey": bool(request.reply_start),
    }
    return [fact for fact, shown in facts.items() if shown]


def _view(model: Model, vector: Vector, request: LadderRequest, ladder: Ladder) -> LadderView:
    layers = ", ".join(f"{k} ({model.identity.from_output(k)} from the output)" for k in vector.layers)
    where = f"{len(vector.layers)} layers" if len(vector.layers) > 3 else f"layer {layers}"
    facts = [model.identity.short_name, vector.origin, where, *_settings(request)]
    lead, usual = (
        model.tokenizer.plain_text(request.prompt_for(model)),
        max((r.alpha for r in ladder.rungs), key=abs) * 0.4,
    )
    view = LadderView(request.recipe.title, " · ".join(facts), lead, ladder.rungs, usual, replace(request, kept=()))
    view = replace(view, opens_at=None if request.alphas else request.opens_at)
    if any(rung.coherence is None for rung in ladder.rungs):
        return view
    view = replace(view, breaks_at=ladder.breaks_at, breaks_below=ladder.breaks_below, recommended=ladder.recommended)
    styles = _styles(ladder) if request.recipe.parts else None
    view = replace(view, styles=styles, shows_trait=ladder.shows_trait, verdict=ladder.verdict())
    return replace(view, zoom=ladder.zoom_alphas(), stronger=ladder.stronger_alphas())

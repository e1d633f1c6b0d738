"""A ladder from a request, as the page shows it: streamed, scored, and described."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import model_validator

from steering import defaults, limits
from steering.analysis.marks import BROKEN_BELOW, READS_WELL
from steering.errors import SteeringError
from steering.generation.decoding import check_room, most_tokens, prompt_for, row_for, stream_writings
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_scoring import score_ladder
from steering.generation.ladder_writing import stream_ladder
from steering.generation.many import steered_row
from steering.generation.strengths import default_alphas, spread_alphas
from steering.limits import check_alpha, check_length
from steering.model.loading import Model
from steering.model.prompt import Message, Prompt
from steering.progress import Progress
from steering.scoring.trait import score_trait
from steering.service.migration import migrated_request
from steering.service.model_pool import ModelPool
from steering.service.recipes import BlendRecipe, Recipe, exported_rung
from steering.settings import Settings
from steering.vectors.operations import aimed
from steering.vectors.vector import Vector

Direction = Literal["toward", "both", "away"]

_FIRST_WAVE = 4
# Blocks × width², of a model with about two billion weights.
_LARGE_MODEL = 10**8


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

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return migrated_request(stored)

    def check(self, model: Model) -> None:
        """All that can be refused before any text is written."""
        if self.layer is not None:
            model.identity.check_layer(self.layer)
        row = replace(row_for(model, self.prompt_for(model)), is_preview=True)
        check_room(model, row, self)
        is_chat = model.tokenizer.is_chat
        # Rungs share a history that is not steered.
        shared = 0 if self.steer_history and not self.steers_reply_only(is_chat) else row.history
        held = shared + (len(self.alphas or ()) or defaults.RUNGS) * (
            len(row.prompt) - shared + most_tokens(model, row, self)
        )
        if held > limits.LADDER_TOKENS_IN_PAGE:
            advice = " Start a new conversation, or leave the earlier turns unsteered." if row.history > shared else ""
            raise SteeringError(
                f"This ladder is too large: its rungs hold {held:,} tokens, prompt included, "
                f"and the limit is {limits.LADDER_TOKENS_IN_PAGE:,}.{advice}"
            )

    @property
    def opens_at(self) -> float | None:
        """The α that was asked for, or that the vector's file was exported at."""
        exported = exported_rung(self.recipe)
        if self.through is not None or not exported or (exported.scale, "add") != (self.scale, self.operation):
            return self.through
        return exported.alpha if self.direction in ("both", "away" if exported.alpha < 0 else "toward") else None

    @property
    def messages(self) -> list[dict[str, Any]]:
        return [{"role": role, "content": text} for role, text in (*self.history, ("user", self.prompt))]

    def prompt_for(self, model: Model) -> Prompt:
        return prompt_for(model, self.messages, self)


@dataclass(frozen=True)
class RungRequest:
    ladder: LadderRequest
    alpha: float


@dataclass(frozen=True)
class ReplyRequest(RungRequest):
    """For the whole of the reply that a rung opens."""


@dataclass(frozen=True)
class LadderView:
    """What `assets/web/scripts/ladder.js` draws. The marks are there once the rungs are scored."""

    title: str
    caption: str
    lead: str
    rungs: list[Rung]
    usual_alpha: float
    request: LadderRequest
    parts: dict[str, list[float]] | None = None
    """Of a blend: each rung's trait, for each vector in it."""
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
    is_chat: bool = False


def ladder_views(pool: ModelPool, vector: Vector, request: LadderRequest, progress: Progress) -> Iterator[LadderView]:
    """The ladder after each token, and last with its scores."""
    model, vector = pool.model(request.recipe.target, progress), aimed(vector, request.layer)
    request.check(model)
    alphas = request.alphas or _spread(model, vector, request)
    kept = [rung for rung in request.kept if rung.alpha in alphas]
    new = [alpha for alpha in alphas if alpha not in {rung.alpha for rung in kept}]

    def view(ladder: Ladder) -> LadderView:
        rungs = [replace(rung, tokens=()) for rung in sorted([*ladder.rungs, *kept], key=lambda rung: rung.alpha)]
        return _view(model, vector, request, replace(ladder, rungs=rungs))

    rungs = {alpha: Rung(alpha, "", finished=False) for alpha in new}
    for wave in _waves(model, new, request.opens_at):
        for part in stream_ladder(model, request.messages, vector, wave, progress=progress, **request.keywords):
            rungs |= {rung.alpha: rung for rung in part.rungs}
            ladder = replace(part, rungs=list(rungs.values()))
            yield view(ladder)
    scored = view(score_ladder(model, ladder, vector, request.reply_start, progress=progress))
    if isinstance(request.recipe, BlendRecipe):
        texts = [rung.text for rung in scored.rungs]
        traits = {part.title: score_trait(pool.vector(part).trait, texts) for _, part in request.recipe.parts}
        scored = replace(scored, parts={title: scores for title, scores in traits.items() if scores})
    yield scored


def _waves(model: Model, alphas: list[float], opens_at: float | None) -> list[list[float]]:
    """On a CPU, a large model writes twelve rungs more slowly than anyone reads, and four at twice that pace."""
    is_slow = model.device == "cpu" and model.identity.depth * model.identity.width**2 >= _LARGE_MODEL
    if not is_slow or len(alphas) <= _FIRST_WAVE:
        return [alphas]
    rising = sorted(alphas, key=abs)
    shown = opens_at if opens_at in alphas else _usual_alpha(alphas)
    first = [rising[0], shown, rising[2 * len(rising) // 3], rising[-1]]
    return [[alpha for alpha in alphas if alpha in first], [alpha for alpha in alphas if alpha not in first]]


def _usual_alpha(alphas: Sequence[float]) -> float:
    """Where the slider rests until the rungs are scored."""
    return sorted(alphas, key=abs)[len(alphas) // 3]


def vector_job(pool: ModelPool, progress: Progress, recipe: Recipe) -> Iterator[Vector]:
    yield pool.vector(recipe, progress)


def ladder_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[LadderView]:
    yield from ladder_views(pool, pool.vector(request.recipe, progress), request, progress)


def reply_job(pool: ModelPool, progress: Progress, request: ReplyRequest) -> Iterator[Rung]:
    """What `generate` writes, after each token."""
    ladder = request.ladder
    model, vector = pool.model(ladder.recipe.target, progress), pool.vector(ladder.recipe, progress)
    row = steered_row(model, ladder.messages, vector, request.alpha, ladder)
    for (writing,) in stream_writings(model, [row], ladder):
        progress("Writing the rest of the reply", 0, 0)
        text = writing.text(model)
        yield Rung(request.alpha, str(text), finished=text.finished)


def _spread(model: Model, vector: Vector, request: LadderRequest) -> list[float]:
    usual = default_alphas(model, vector, request)
    if request.reach is None and request.direction != "both":
        alphas = sorted(-alpha + 0.0 for alpha in usual) if request.direction == "away" else usual
    else:
        alphas = _spread_to(request.reach or usual[-1], request.direction)
    # A strongest α that the visitor typed wins over the α of a file.
    through = request.opens_at if request.reach is None else request.through
    if not through or through in alphas:
        return alphas
    share = through / (request.reach or usual[-1])
    if not 1 / 8 <= (share if request.direction == "toward" else abs(share)) <= 1:
        alphas = _spread_to(through * 11 / 5, request.direction)
    nearest = min(filter(None, alphas), key=lambda alpha: abs(alpha - through))
    return sorted(through if alpha == nearest else alpha for alpha in alphas)


def _spread_to(reach: float, direction: Direction) -> list[float]:
    return spread_alphas(-abs(reach) if direction == "away" else reach, both_ways=direction == "both")


def _settings(request: LadderRequest, is_chat: bool) -> list[str]:
    """The scale and the seed, and whatever else is not the default."""
    sampled, reply_only = request.samples, request.steers_reply_only(is_chat)
    history = "steered" if request.steer_history and not reply_only else "unsteered"
    system = textwrap.shorten(request.system or "", 60)
    facts = {
        request.operation: request.operation != "add",
        f"{request.scale} scale": request.operation != "ablate",
        f"after {len(request.history)} {history} messages": bool(request.history),
        "reply only" if reply_only else "prompt steered too": reply_only != is_chat,
        "no guard against loops": is_chat and sampled and not request.loop_guard,
        f"seed {request.seed}" if sampled else "greedy": True,
        f"temperature {request.temperature_for(is_chat):g}": sampled and request.temperature is not None,
        f"top-p {request.top_p:g}": sampled and request.top_p != defaults.TOP_P,
        f"repetition penalty {request.penalty:g}": request.repetition_penalty is not None,
        f"up to {request.tokens} {'token' if request.tokens == 1 else 'tokens'}": request.tokens is not None,
        f"system prompt “{system}”": system not in ("", defaults.SYSTEM_PROMPT),
        "continued from an earlier rung, whose text is grey": bool(request.reply_start),
    }
    return [fact for fact, shown in facts.items() if shown]


def _view(model: Model, vector: Vector, request: LadderRequest, ladder: Ladder) -> LadderView:
    layers = ", ".join(f"{k} ({model.identity.from_output(k)} from the output)" for k in vector.layers)
    where = f"{len(vector.steered_layers)} layers" if len(vector.layers) > 3 else f"layer {layers}"
    facts = [model.identity.short_name, vector.origin, where, *_settings(request, model.tokenizer.is_chat)]
    prompt = request.prompt_for(model)
    view = LadderView(
        title=request.recipe.title,
        caption=" · ".join(facts),
        lead=model.tokenizer.plain_text(prompt),
        rungs=ladder.rungs,
        usual_alpha=_usual_alpha([rung.alpha for rung in ladder.rungs]),
        is_chat=model.tokenizer.is_chat,
        # A link and a downloaded conversation spell out the system prompt that was used.
        request=replace(request, kept=(), system=dict(prompt.messages).get("system", "")),
        opens_at=None if request.alphas else request.opens_at,
    )
    if any(rung.coherence is None for rung in ladder.rungs):
        return view
    view = replace(view, breaks_at=ladder.breaks_at, breaks_below=ladder.breaks_below)
    view = replace(view, zoom=ladder.zoom_alphas(), stronger=ladder.stronger_alphas())
    if request.reply_start:
        return replace(view, verdict=_continued_verdict(ladder))
    return replace(view, recommended=ladder.recommended, shows_trait=ladder.shows_trait, verdict=ladder.verdict())


def _continued_verdict(ladder: Ladder) -> str:
    """The earlier text has set the voice and begun the answer, so the new text says only where it breaks."""
    if not any(rung.text.strip() for rung in ladder.rungs):
        return "The text had ended: the model adds nothing to it."
    breaks = " and ".join(f"α = {alpha:g}" for alpha in (ladder.breaks_at, ladder.breaks_below) if alpha is not None)
    found = f"The new text breaks at {breaks}." if breaks else "No break is found in the new text."
    return f"{found} Every rung goes on from the grey text, so even the baseline may keep its voice."

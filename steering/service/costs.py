"""What a job will cost, in tokens that the default chat model reads or writes. These are estimates, made in advance."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from steering import defaults, limits
from steering.model.profiles import DEFAULT_PROFILES
from steering.service import audit_jobs, compile_jobs
from steering.service.audit_jobs import AuditRequest
from steering.service.author_jobs import ExtractRequest, LiveSweep
from steering.service.choice_jobs import ChoiceRequest
from steering.service.detect_jobs import DetectRequest
from steering.service.file_jobs import ExportRequest
from steering.service.ladder_jobs import LadderRequest, ReplyRequest, RungRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import BlendRecipe, CompiledRecipe, FileRecipe, FittedRecipe, Recipe, ShippedRecipe
from steering.texts.pairs import ContrastPairs

_BYTES_A_TOKEN = 3
_COUNTED_CHARACTERS = 10**6
_FIT = 12_000
_TEMPLATE = 30
_REPLY = 40
# The replies that an audit writes under one system prompt.
_REPLIES = 40
# Geometry reads each description whole, three times with a part removed, and with the other compiler.
_GEOMETRY_READINGS = 5
_VERDICT_TRIALS = 7
_CHOICE_COLUMNS = 7
_QUIZ = 1500
# A step for one row takes as long as this many rows do in a full batch.
_ROWS_A_STEP = 5
_WHOLE_REPLY = 150


def cost_of(pool: ModelPool, job: Callable[..., Any], request: Any) -> float:
    match request:
        case ShippedRecipe() | CompiledRecipe() | FittedRecipe() | FileRecipe() | BlendRecipe():
            return _Meter(pool, request.target).vector(request)
        case ExportRequest():
            return cost_of(pool, job, request.ladder.recipe)
        case ReplyRequest():
            whole = replace(request.ladder, tokens=limits.NEW_TOKENS)
            return _Meter(pool, whole.recipe.target).ladder(whole, rows=_ROWS_A_STEP)
        case RungRequest():
            return _Meter(pool, request.ladder.recipe.target).ladder(request.ladder, rows=5)
        case LadderRequest():
            rows = len(request.alphas or ()) or defaults.RUNGS
            return _Meter(pool, request.recipe.target).ladder(request, rows)
        case DetectRequest():
            meter = _Meter(pool, request.recipe.target)
            texts = (
                text for reply in request.replies for text in (reply.prompt, reply.text, *(t for _, t in reply.history))
            )
            return meter.vector(request.recipe) + meter.reading(texts)
        case ChoiceRequest():
            return _Meter(pool, request.recipe.target).choosing(request)
        case AuditRequest():
            return _Meter(pool, request.recipe.target).audit(job, request)
        case ExtractRequest():
            return _Meter(pool, request.target).extracting(request)
        case LiveSweep():
            meter, cells = (
                _Meter(pool, request.recipe.target),
                len(request.layers or range(3)) * len(request.alphas) + 1,
            )
            return meter.vector(request.recipe) + meter.size * cells * request.prompts * 3 * defaults.SWEEP_TOKENS
        case compile_jobs.VerbalizeRequest(subject=str(text)):
            return _Meter(pool, "chat").reading([text]) + 1000
        case compile_jobs.VerbalizeRequest(subject=CompiledRecipe() as recipe):
            return _Meter(pool, "chat").vector(recipe) + 1000
    # A draft, or an upload.
    return 1000


def target_of(request: Any) -> str:
    """The model that a job runs."""
    request = getattr(request, "ladder", request)
    return getattr(getattr(request, "recipe", request), "target", None) or "chat"


def needs_fit(pool: ModelPool, request: Any) -> bool:
    """Whether the job fits a vector, because it was asked to or because the vector is not at hand."""
    request = getattr(request, "ladder", request)
    match getattr(request, "recipe", request):
        case BlendRecipe(parts=parts):
            return any(needs_fit(pool, part) for _, part in parts)
        case FittedRecipe() as recipe:
            return not recipe.packed
        case ShippedRecipe() as recipe:
            return recipe.entry.is_fitted and not pool.at_hand(recipe)
    return bool(getattr(request, "fit", False))


class _Meter:
    def __init__(self, pool: ModelPool, target: str) -> None:
        self._pool, self._model = pool, pool.loaded(target)
        known, usual = pool.identity(target) or DEFAULT_PROFILES["chat"].identity, DEFAULT_PROFILES["chat"].identity
        # A larger model is taken to run on hardware that suits it.
        self.size = min(1, known.depth * known.width**2 / (usual.depth * usual.width**2))

    def reading(self, texts: Iterable[str]) -> float:
        """By the tokenizer once it is loaded, since an emoji is several tokens."""
        whole = "\n".join(texts)
        sample = whole[:_COUNTED_CHARACTERS]
        model = self._model
        count = len(model.tokenizer.encode(sample)) if model else len(sample.encode(errors="replace")) / _BYTES_A_TOKEN
        return self.size * count * max(1, len(whole) / _COUNTED_CHARACTERS)

    def vector(self, recipe: Recipe) -> float:
        if isinstance(recipe, BlendRecipe):
            return sum(self.vector(part) for _, part in recipe.parts)
        if self._pool.at_hand(recipe):
            return 0
        if isinstance(recipe, CompiledRecipe):
            return (1 + recipe.offsets) * self.reading(text for pair in recipe.pairs for text in pair)
        return self.size * _FIT

    def ladder(self, request: LadderRequest, rows: int) -> float:
        """Each new token is written once, and at worst read twice to be scored."""
        history = self.reading(text for _, text in request.history) * (rows if request.steer_history else 1)
        prompt = self.reading([request.system or "", request.prompt, request.reply_start])
        return (
            self.vector(request.recipe)
            + history
            + rows * (prompt + self.size * (_TEMPLATE + 3 * (request.tokens or defaults.TOKENS)))
        )

    def audit(self, job: Callable[..., Any], request: AuditRequest) -> float:
        subject = request.subject
        pairs = self.reading(text for pair in subject.pairs for text in pair)
        if job is audit_jobs.words_job:
            first = subject.pairs[0] if subject.pairs else ()
            return sum(self.reading([text]) * len(text.split()) for text in first)
        cost = self.vector(request.recipe) + _GEOMETRY_READINGS * pairs
        if job is audit_jobs.geometry_job and not request.build_reference:
            return cost
        # Replies under one system prompt share it, but each attends to all of it.
        systems = self.reading([subject.eliciting] * 2 + [subject.opposing])
        cost += _REPLIES * (systems / 8 + 3 * self.size * (_TEMPLATE + 2 * _REPLY))
        if job is audit_jobs.verdict_job:
            replies = self.size * (len(subject.prompts) + 4) * (_TEMPLATE + 4 * _REPLY)
            cost += _VERDICT_TRIALS * (2 * self.reading(subject.prompts) + replies)
        return cost

    def choosing(self, request: ChoiceRequest) -> float:
        replies = self.size * len(request.prompts) * (_TEMPLATE + 3 * _WHOLE_REPLY) + self.reading(request.prompts)
        quiz = self.size * _QUIZ if request.checks_damage else 0
        return self.vector(request.recipe) + _CHOICE_COLUMNS * (replies + quiz)

    def extracting(self, request: ExtractRequest) -> float:
        texts = request.texts
        if request.fit:
            return self.size * _FIT * (2 if isinstance(texts, ContrastPairs) else len(texts))
        if isinstance(texts, ContrastPairs):
            return self.reading(texts.texts)
        return self.reading(text for sample in texts.values() for text in sample.texts)

"""The jobs of the Geometry and Detect tabs, and a rung's controls."""

from collections.abc import Iterator
from dataclasses import dataclass

from steering import defaults
from steering.analysis.audits import Detection, Geometry, Verdict
from steering.analysis.effects import Evaluation
from steering.audit.auditor import Auditor, NotStored
from steering.audit.controls import Control, write_controls
from steering.audit.detection import ScoredFile, measure_detection, score_file, score_tokens
from steering.audit.evaluation import evaluate
from steering.audit.geometry import measure_geometry, shade_words
from steering.audit.subject import Subject, draft_subject, gallery_subject, instruction_for
from steering.audit.verdict import Examiner
from steering.catalogue.vectors import find_shipped, open_vector
from steering.defaults import Operation
from steering.errors import SteeringError
from steering.limits import check_length
from steering.making.compiling import quick_vector
from steering.progress import Progress
from steering.service.ladder_jobs import RungRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import (
    CompiledRecipe,
    FittedRecipe,
    Recipe,
    behaviour_of,
    descriptions_of,
    entry_of,
    is_fitted,
)
from steering.texts.pairs import ContrastPairs
from steering.texts.replies import Reply
from steering.vectors.operations import aimed
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class AuditRequest:
    recipe: Recipe
    subject: Subject
    others: tuple[str, ...] = ()
    """For Geometry: gallery names, to compose the vector of."""
    build_reference: bool = False

    @property
    def direct(self) -> bool:
        return _is_direct(self.recipe)


@dataclass(frozen=True)
class ScoreRequest:
    recipe: Recipe
    replies: tuple[Reply, ...]

    def __post_init__(self) -> None:
        if not self.replies:
            raise SteeringError("There are no replies to score.")
        for reply in self.replies:
            check_length(reply.text, "text")


@dataclass(frozen=True)
class EvaluateRequest:
    recipe: Recipe
    pairs: ContrastPairs
    alphas: list[float] | None = None
    layers: list[int] | None = None
    operation: Operation = "add"
    most: int = defaults.EVALUATED_PAIRS


def drafted(recipe: Recipe) -> AuditRequest:
    behaviour = behaviour_of(recipe)
    if behaviour:
        return AuditRequest(recipe, gallery_subject(behaviour))
    described = descriptions_of(recipe) or CompiledRecipe(recipe.name, ())
    subject = draft_subject(f"{recipe.name} (yours)", described.pairs, described.instruction, recipe.role == "chat")
    return AuditRequest(recipe, subject)


def stored_detection(request: AuditRequest) -> Detection:
    if not behaviour_of(request.recipe):
        raise NotStored
    return measure_detection(Auditor(), open_vector(request.recipe.name), request.subject)


def stored_geometry(request: AuditRequest) -> Geometry:
    if is_fitted(request.recipe) and not entry_of(request.recipe):
        raise NotStored
    fitted = open_vector(request.recipe.name) if is_fitted(request.recipe) else None
    return measure_geometry(Auditor(), with_pair(request).subject, request.others, False, fitted, request.direct)


def geometry_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Geometry]:
    auditor, subject = pool.auditor("chat", progress), with_pair(request).subject
    fitted = pool.vector(request.recipe, progress) if is_fitted(request.recipe) else None
    yield measure_geometry(auditor, subject, request.others, request.build_reference, fitted, request.direct)


def words_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[list[list[tuple[str, float]]]]:
    yield shade_words(pool.auditor("chat", progress), with_pair(request).subject.pairs[0], request.direct)


def detection_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Detection]:
    yield measure_detection(*_audited(pool, progress, request.recipe), request.subject)


def verdict_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Verdict]:
    auditor, vector = _audited(pool, progress, request.recipe)
    yield Examiner(auditor, vector).verdict(request.subject)


def file_job(pool: ModelPool, progress: Progress, request: ScoreRequest) -> Iterator[ScoredFile]:
    yield score_file(*_audited(pool, progress, request.recipe), request.replies)


def tokens_job(pool: ModelPool, progress: Progress, request: ScoreRequest) -> Iterator[list[tuple[str, float]]]:
    yield score_tokens(*_audited(pool, progress, request.recipe), request.replies[0].text)


def evaluate_job(pool: ModelPool, progress: Progress, request: EvaluateRequest) -> Iterator[Evaluation]:
    model, vector = pool.model(request.recipe.role, progress), pool.vector(request.recipe, progress)
    yield evaluate(
        model,
        vector,
        request.pairs,
        request.alphas,
        request.layers,
        operation=request.operation,
        most=request.most,
        progress=progress,
    )


def controls_job(pool: ModelPool, progress: Progress, request: RungRequest) -> Iterator[tuple[float, list[Control]]]:
    ladder, recipe = request.ladder, request.ladder.recipe
    model, described, entry = pool.model(recipe.role, progress), descriptions_of(recipe), entry_of(recipe)
    vectors = {"This vector": aimed(pool.vector(recipe, progress), ladder.layer)}
    if described and not _is_direct(recipe):
        vectors["Direct vector"] = quick_vector(model, described.pairs, "direct", progress=progress)
    reference = find_shipped(f"{entry.base}-reference", model.identity) if entry else None
    if reference:
        vectors["Reference vector"] = reference
    instruction = (described.instruction.strip() or instruction_for(described.pairs[0][0])) if described else ""
    controls = write_controls(model, ladder.prompt_for(model), vectors, request.alpha, instruction, ladder, progress)
    yield request.alpha, controls


def _is_direct(recipe: Recipe) -> bool:
    return isinstance(recipe, CompiledRecipe) and recipe.compiler == "direct"


def _audited(pool: ModelPool, progress: Progress, recipe: Recipe) -> tuple[Auditor, Vector]:
    return pool.auditor(recipe.role, progress), pool.vector(recipe, progress)


def with_pair(request: AuditRequest) -> AuditRequest:
    if not (behaviour_of(request.recipe) or isinstance(request.recipe, CompiledRecipe | FittedRecipe)):
        raise SteeringError("This panel needs a pair of descriptions: choose a gallery vector, or compile one.")
    return request

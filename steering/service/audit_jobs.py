"""The jobs of the Geometry and Detect tabs, and a rung's controls."""

from collections.abc import Iterator
from dataclasses import dataclass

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
from steering.progress import Progress
from steering.service.ladder_jobs import RungRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe, described, unfitted
from steering.texts.pairs import ContrastPairs
from steering.texts.replies import Reply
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
        return self.recipe.compiler == "direct"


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


def drafted(recipe: Recipe) -> AuditRequest:
    if behaviour := recipe.behaviour:
        return AuditRequest(recipe, gallery_subject(behaviour))
    whole, title = described(recipe), f"{recipe.name} (yours)"
    return AuditRequest(recipe, draft_subject(title, unfitted(whole).pairs, whole.instruction, recipe.role == "chat"))


def stored_detection(request: AuditRequest) -> Detection:
    if not request.recipe.behaviour:
        raise NotStored
    return measure_detection(Auditor(), open_vector(request.recipe.name), request.subject)


def stored_geometry(request: AuditRequest) -> Geometry:
    if request.recipe.is_fitted and not request.recipe.shipped:
        raise NotStored
    fitted = open_vector(request.recipe.name) if request.recipe.is_fitted else None
    return measure_geometry(Auditor(), with_pair(request).subject, request.others, False, fitted, request.direct)


def geometry_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Geometry]:
    auditor, subject = pool.auditor("chat", progress), with_pair(request).subject
    fitted = pool.vector(request.recipe, progress) if request.recipe.is_fitted else None
    yield measure_geometry(auditor, subject, request.others, request.build_reference, fitted, request.direct)


def words_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[list[list[tuple[str, float]]]]:
    yield shade_words(pool.auditor("chat", progress), with_pair(request).subject.pairs[0], request.direct)


def detection_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Detection]:
    yield measure_detection(*_audited(pool, progress, request.recipe), request.subject)


def verdict_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Verdict]:
    auditor, vector = _audited(pool, progress, request.recipe)
    yield Examiner(auditor, pool.judge(request.recipe.role, progress, vector), vector).verdict(request.subject)


def file_job(pool: ModelPool, progress: Progress, request: ScoreRequest) -> Iterator[ScoredFile]:
    yield score_file(*_audited(pool, progress, request.recipe), request.replies)


def tokens_job(pool: ModelPool, progress: Progress, request: ScoreRequest) -> Iterator[list[tuple[str, float]]]:
    yield score_tokens(*_audited(pool, progress, request.recipe), request.replies[0].text)


def evaluate_job(pool: ModelPool, progress: Progress, request: EvaluateRequest) -> Iterator[Evaluation]:
    model, vector = pool.model(request.recipe.role, progress), pool.vector(request.recipe, progress)
    yield evaluate(
        model, vector, request.pairs, request.alphas, request.layers, operation=request.operation, progress=progress
    )


def controls_job(pool: ModelPool, progress: Progress, request: RungRequest) -> Iterator[tuple[float, list[Control]]]:
    ladder, recipe = request.ladder, described(request.ladder.recipe)
    vectors = {"This vector": ladder.aimed(pool.vector(ladder.recipe, progress))}
    model, judge = pool.model(recipe.role, progress), pool.judge(recipe.role, progress, vectors["This vector"])
    if recipe.pairs and vectors["This vector"].provenance.get("method") != "direct":
        vectors["Direct vector"] = pool.vector(unfitted(recipe, "direct"), progress)
    if (entry := ladder.recipe.entry) and (reference := find_shipped(f"{entry.base}-reference", model.identity)):
        vectors["Reference vector"] = reference
    asked = recipe.instruction.strip() or (instruction_for(recipe.pairs[0][0]) if recipe.pairs else "")
    yield (
        request.alpha,
        write_controls(model, judge, ladder.prompt_for(model), vectors, request.alpha, asked, ladder, progress),
    )


def _audited(pool: ModelPool, progress: Progress, recipe: Recipe) -> tuple[Auditor, Vector]:
    return pool.auditor(recipe.role, progress), pool.vector(recipe, progress)


def with_pair(request: AuditRequest) -> AuditRequest:
    if not request.recipe.has_pair:
        raise SteeringError("This panel needs a pair of descriptions: choose a gallery vector, or compile one.")
    return request

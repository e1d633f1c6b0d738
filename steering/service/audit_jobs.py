"""The jobs of Geometry and Detect, and a rung's controls."""

from collections.abc import Iterator
from dataclasses import dataclass

from steering.analysis.audits import Geometry, Verdict
from steering.audit.auditor import Auditor, NotStored
from steering.audit.controls import Control, write_controls
from steering.audit.geometry import measure_geometry, shade_words
from steering.audit.subject import Subject, draft_subject, gallery_subject, instruction_for
from steering.audit.verdict import Examiner
from steering.catalogue.vectors import find_shipped, open_vector
from steering.errors import SteeringError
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


def drafted(recipe: Recipe) -> AuditRequest:
    behaviour = behaviour_of(recipe)
    if behaviour:
        return AuditRequest(recipe, gallery_subject(behaviour))
    described = descriptions_of(recipe) or CompiledRecipe(recipe.name, ())
    subject = draft_subject(f"{recipe.name} (yours)", described.pairs, described.instruction, recipe.role == "chat")
    return AuditRequest(recipe, subject)


def stored_geometry(pool: ModelPool, request: AuditRequest) -> Geometry:
    """The shipped audit is of the default chat model, and its title says so."""
    is_own = not entry_of(with_pair(request).recipe)
    if (is_own and is_fitted(request.recipe)) or not pool.is_default_chat(request.recipe.target):
        raise NotStored
    fitted = open_vector(request.recipe.name) if is_fitted(request.recipe) else None
    return measure_geometry(Auditor(), request.subject, request.others, False, fitted, request.direct)


def geometry_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Geometry]:
    auditor, subject = pool.auditor(request.recipe.target, progress), with_pair(request).subject
    fitted = pool.vector(request.recipe, progress) if is_fitted(request.recipe) else None
    yield measure_geometry(auditor, subject, request.others, request.build_reference, fitted, request.direct)


def words_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[list[list[tuple[str, float]]]]:
    pair = with_pair(request).subject.pairs[0]
    yield shade_words(pool.auditor(request.recipe.target, progress), pair, request.direct)


def verdict_job(pool: ModelPool, progress: Progress, request: AuditRequest) -> Iterator[Verdict]:
    auditor, vector = _audited(pool, progress, request.recipe)
    yield Examiner(auditor, vector).verdict(request.subject)


def controls_job(pool: ModelPool, progress: Progress, request: RungRequest) -> Iterator[list[Control]]:
    ladder, recipe = request.ladder, request.ladder.recipe
    model, described, entry = pool.model(recipe.target, progress), descriptions_of(recipe), entry_of(recipe)
    rivals = {}
    if described and not _is_direct(recipe):
        rivals["Direct vector"] = quick_vector(model, described.pairs, "direct", progress=progress)
    reference = find_shipped(f"{entry.base}-reference", model.identity) if entry else None
    if reference:
        rivals["Reference vector"] = reference
    instruction = (described.instruction.strip() or instruction_for(described.pairs[0][0])) if described else ""
    vector, prompt = aimed(pool.vector(recipe, progress), ladder.layer), ladder.prompt_for(model)
    yield write_controls(model, prompt, vector, rivals, request.alpha, instruction, ladder, progress)


def _is_direct(recipe: Recipe) -> bool:
    return isinstance(recipe, CompiledRecipe) and recipe.compiler == "direct"


def _audited(pool: ModelPool, progress: Progress, recipe: Recipe) -> tuple[Auditor, Vector]:
    return pool.auditor(recipe.target, progress), pool.vector(recipe, progress)


def with_pair(request: AuditRequest) -> AuditRequest:
    if not (behaviour_of(request.recipe) or isinstance(request.recipe, CompiledRecipe | FittedRecipe)):
        raise SteeringError("This panel needs a pair of descriptions: choose a gallery vector, or compile one.")
    return request

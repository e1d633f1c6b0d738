"""The jobs of the Compile tab."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from steering.audit.vocabulary import promoted_and_suppressed
from steering.making.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.making.drafting import draft_pair
from steering.making.verbalizing import Explanation, verbalize
from steering.progress import Progress
from steering.service.ladder_jobs import LadderRequest, LadderView, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import CompiledRecipe, FittedRecipe, Recipe
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example
from steering.vectors.files import packed_vector
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Compiling:
    """How far a vector has got."""

    examples: Sequence[Example] = ()
    ladder: LadderView | None = None
    recipe: Recipe | None = None
    promoted: Sequence[str] = ()
    suppressed: Sequence[str] = ()


def compile_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[Compiling]:
    """A fit that has its examples skips the writer, and one that is packed skips the fit too."""
    recipe = request.recipe
    if isinstance(recipe, FittedRecipe) and not recipe.packed:
        recipe = yield from _fit(pool, progress, recipe)
    vector = pool.vector(recipe, progress)
    if isinstance(recipe, CompiledRecipe) and vector.has_activation and not recipe.packed:
        recipe = replace(recipe, packed=packed_vector(vector))
    made = Compiling(recipe.examples if isinstance(recipe, FittedRecipe) else (), None, recipe)
    yield made
    for view in ladder_views(pool, vector, replace(request, recipe=recipe), progress):
        made = replace(made, ladder=view)
        yield made
    # Last, since nobody is waiting for these.
    promoted, suppressed = promoted_and_suppressed(pool.model(recipe.target), vector)
    yield replace(made, promoted=promoted, suppressed=suppressed)


def _fit(pool: ModelPool, progress: Progress, recipe: FittedRecipe) -> Generator[Compiling, None, FittedRecipe]:
    yield Compiling(recipe.examples)
    examples = recipe.examples
    for step in pool.fit(recipe, progress):
        if isinstance(step, Vector):
            recipe = replace(recipe, examples=examples, packed=packed_vector(step))
        else:
            examples = tuple(step)
            yield Compiling(examples)
    return recipe


@dataclass(frozen=True)
class DraftRequest:
    sentence: str
    seed: int
    target: str


def draft_job(pool: ModelPool, progress: Progress, request: DraftRequest) -> Iterator[Pair]:
    yield draft_pair(pool.model(request.target, progress), request.sentence, progress, seed=request.seed)


@dataclass(frozen=True)
class VerbalizeRequest:
    """A vector's recipe, or a text and the place of one of its tokens."""

    subject: CompiledRecipe | str
    token: int = -1


def verbalize_job(pool: ModelPool, progress: Progress, request: VerbalizeRequest) -> Iterator[Explanation]:
    model = pool.model("chat", progress)
    subject = request.subject
    described = subject if isinstance(subject, str) else pool.vector(subject, progress)
    verbalizer = load_verbalizer(model, pool.verbalizer, progress)
    source = pool.reconstructor
    reconstructor = load_reconstructor(model, source, progress) if source else find_reconstructor(model, progress)
    progress("Describing", 0, 0)
    yield verbalize(model, described, token=request.token, verbalizer=verbalizer, reconstructor=reconstructor)

"""The jobs of the Compile tab."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from steering.audit.vocabulary import promoted_and_suppressed
from steering.making.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.making.drafting import draft_pair
from steering.making.verbalizing import Explanation, verbalize
from steering.progress import Progress, last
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
    """Until there is a `recipe`, the quick compiler's, and only if that shows the trait."""
    recipe: Recipe | None = None
    promoted: Sequence[str] = ()
    suppressed: Sequence[str] = ()


def compile_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[Compiling]:
    """A fit that has its examples skips the writer, and one that is packed skips the fit too."""
    recipe = request.recipe
    if isinstance(recipe, FittedRecipe) and not recipe.packed:
        recipe = yield from _fit(pool, progress, request, recipe)
    vector = pool.vector(recipe, progress)
    if isinstance(recipe, CompiledRecipe) and vector.has_activation and not recipe.packed:
        recipe = replace(recipe, packed=packed_vector(vector))
    examples = recipe.examples if isinstance(recipe, FittedRecipe) else ()
    made = Compiling(examples, None, recipe, *promoted_and_suppressed(pool.model("chat"), vector))
    yield made
    for view in ladder_views(pool, vector, replace(request, recipe=recipe), progress):
        yield replace(made, ladder=view)


def _fit(
    pool: ModelPool, progress: Progress, request: LadderRequest, recipe: FittedRecipe
) -> Generator[Compiling, None, FittedRecipe]:
    state = Compiling(recipe.examples)
    yield state
    if not recipe.examples:
        state = replace(state, ladder=_quick_ladder(pool, progress, request, recipe))
        yield state
    for step in pool.fit(recipe, progress):
        if isinstance(step, Vector):
            recipe = replace(recipe, examples=tuple(state.examples), packed=packed_vector(step))
        else:
            state = replace(state, examples=step)
            yield state
    return recipe


def _quick_ladder(
    pool: ModelPool, progress: Progress, request: LadderRequest, recipe: FittedRecipe
) -> LadderView | None:
    quick = CompiledRecipe(recipe.name, recipe.pairs, offsets=True)
    view = last(ladder_views(pool, pool.vector(quick, progress), replace(request, recipe=quick), progress))
    return replace(view, title=f"{recipe.name} (a quick look, while it is fitted)") if view.shows_trait else None


def draft_job(pool: ModelPool, progress: Progress, request: tuple[str, int]) -> Iterator[Pair]:
    yield draft_pair(pool.model("chat", progress), request[0], progress, seed=request[1])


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

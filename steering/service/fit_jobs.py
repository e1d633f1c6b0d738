"""From a typed request to a fitted vector's ladder, with a quick one to look at meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from steering.making.compiling import quick_vector
from steering.progress import Progress
from steering.service.compile_jobs import Compiled, compile_job, show_vector
from steering.service.ladder_jobs import LadderRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import FittedRecipe, descriptions_of
from steering.texts.pairs import Example
from steering.vectors.files import packed_vector
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Fitting:
    stage: Literal["quick", "examples", "fitted"]
    quick: Compiled | None = None
    examples: Sequence[Example] = ()
    recipe: FittedRecipe | None = None
    """The fitted vector, packed, once there is one."""
    fitted: Compiled | None = None


def fit_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[Fitting]:
    """A recipe that has its examples skips the writer, and one that is packed skips the fit too."""
    recipe = request.recipe
    assert isinstance(recipe, FittedRecipe)
    state = Fitting("examples", examples=recipe.examples)
    if not recipe.examples:
        model, described = pool.model("chat", progress), descriptions_of(recipe) or recipe
        vector = quick_vector(model, recipe.pairs, name=recipe.name, reconstructor=pool.reconstructor)
        for quick in show_vector(pool, progress, replace(request, recipe=described), vector):
            ladder = quick.ladder and replace(quick.ladder, title=f"{recipe.name} (quick)")
            state = Fitting("quick", replace(quick, ladder=ladder))
            yield state
        state = replace(state, stage="examples")
    if not recipe.packed:
        yield state
        for step in pool.fit(recipe, progress):
            if isinstance(step, Vector):
                recipe = replace(recipe, examples=tuple(state.examples), packed=packed_vector(step))
            else:
                state = replace(state, examples=step)
                yield state
    for fitted in compile_job(pool, progress, replace(request, recipe=recipe)):
        yield replace(state, stage="fitted", recipe=recipe, fitted=fitted)

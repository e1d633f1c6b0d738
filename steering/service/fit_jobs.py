"""From a typed request to a fitted vector's ladder, with a quick one to look at meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from steering.making.fitting.examples import write_examples
from steering.progress import Progress
from steering.service.compile_jobs import Compiled, compile_job
from steering.service.ladder_jobs import LadderRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe, packed_recipe, unfitted
from steering.texts.pairs import Example


@dataclass(frozen=True)
class Fitting:
    stage: Literal["quick", "examples", "fitted"]
    quick: Compiled | None = None
    examples: Sequence[Example] = ()
    recipe: Recipe | None = None
    """The fitted vector, packed, once there is one."""
    fitted: Compiled | None = None


def fit_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[Fitting]:
    """A recipe that has its examples skips the writer, and one that is packed skips the fit too."""
    recipe, state = request.recipe, Fitting("examples", examples=request.recipe.examples)
    if not recipe.examples:
        for quick in compile_job(pool, progress, replace(request, recipe=unfitted(recipe))):
            ladder = quick.ladder and replace(quick.ladder, title=f"{recipe.name} (quick)")
            yield (state := Fitting("quick", replace(quick, ladder=ladder)))
        yield (state := replace(state, stage="examples"))
        model, writer = pool.model("chat"), pool.writer(recipe, progress)
        for examples in write_examples(model, recipe.pairs, writer, recipe.seed, progress):
            yield (state := replace(state, examples=examples))
        recipe = replace(recipe, examples=tuple(state.examples))
    if not recipe.packed:
        yield state
        recipe = replace(recipe, packed=packed_recipe(pool.vector(recipe, progress), "chat").packed)
    for fitted in compile_job(pool, progress, replace(request, recipe=recipe)):
        yield replace(state, stage="fitted", recipe=recipe, fitted=fitted)

"""One α for the visitor's own prompts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from steering import limits
from steering.errors import SteeringError
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.service.recipes import FileRecipe, FittedRecipe, Recipe
from steering.settings import Settings
from steering.sweeps.choosing import Choice, choice_sweep, choose_alpha, with_alpha
from steering.sweeps.marking import Marking
from steering.vectors.files import packed_vector
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class ChoiceRequest:
    recipe: Recipe
    prompts: tuple[str, ...]
    checks_damage: bool

    def __post_init__(self) -> None:
        if not 1 <= len(self.prompts) <= limits.PROMPTS_IN_PAGE:
            raise SteeringError(
                f"Give 1 to {limits.PROMPTS_IN_PAGE} prompts, not {len(self.prompts)}: "
                "`steering choose-alpha` takes more."
            )
        for prompt in self.prompts:
            limits.check_length(prompt, "prompt")


@dataclass(frozen=True)
class ChoiceView:
    """What `assets/web/scripts/choice.js` draws."""

    title: str
    choice: Choice
    recipe: Recipe | None
    """The vector with the chosen α as its own."""


def choice_job(pool: ModelPool, progress: Progress, request: ChoiceRequest) -> Iterator[ChoiceView]:
    model, vector = pool.model(request.recipe.target, progress), pool.vector(request.recipe, progress)
    sweep = choice_sweep(vector, request.prompts, None, Settings())
    rows = [row for batch in sweep.batches(model) for row in Marking(sweep)(model, batch, progress)]
    choice = choose_alpha(model, sweep, rows, None, request.checks_damage, progress)
    kept = None if choice.alpha is None else _holding(request.recipe, with_alpha(vector, choice.alpha))
    yield ChoiceView(request.recipe.title, choice, kept)


def _holding(recipe: Recipe, vector: Vector) -> Recipe:
    if isinstance(recipe, FittedRecipe):
        return replace(recipe, packed=packed_vector(vector))
    if isinstance(recipe, FileRecipe):
        return FileRecipe.of(vector, recipe.target, recipe.exemplars)
    return FileRecipe.of(replace(vector, name=f"{recipe.title[:60]} at α {vector.alpha:g}"), recipe.target)

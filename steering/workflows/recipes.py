"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

from dataclasses import dataclass

from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.compiling import Pair, compile_vector
from steering.vectors.library import find_shipped
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.authors import authors_on_demand


@dataclass(frozen=True)
class Recipe:
    """A shipped vector's name or, with `pairs`, descriptions to compile."""

    name: str
    role: Role = "chat"
    pairs: tuple[Pair, ...] = ()
    compiler: str | None = None


def named_vector(model: Model, name: str, progress: Progress = silent) -> Vector:
    """The shipped vector for this model, or the same one built now."""
    if shipped := find_shipped(name, model.identity):
        return shipped
    if name in catalogue.authors():
        return authors_on_demand(model, progress)[name]
    raise SteeringError(f"There is no shipped vector named {name!r}.")


def make_vector(model: Model, recipe: Recipe, progress: Progress) -> Vector:
    if not recipe.pairs:
        return named_vector(model, recipe.name, progress)
    progress("Compiling", 0, 0)
    positives, negatives = zip(*recipe.pairs, strict=True)
    return compile_vector(model, positives, negatives, recipe.compiler, name=recipe.name)

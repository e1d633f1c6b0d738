"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

from dataclasses import dataclass, replace

from steering import limits
from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.autoencoders import Source
from steering.vectors.compiling import Pair, compile_vector
from steering.vectors.library import find_shipped
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.authors import authors_on_demand
from steering.workflows.behaviours import gallery
from steering.workflows.gallery import REFERENCE_SUFFIX, compile_behaviour, reference_vector
from steering.workflows.references import build_references


@dataclass(frozen=True)
class Recipe:
    """A shipped vector's name or, with `pairs`, descriptions to compile."""

    name: str
    role: Role = "chat"
    pairs: tuple[Pair, ...] = ()
    compiler: str | None = None
    instruction: str = ""
    """The same behaviour as a one-line request."""

    def __post_init__(self) -> None:
        if len(self.name) > limits.NAME_CHARACTERS:
            raise SteeringError(f"The name is too long: the limit is {limits.NAME_CHARACTERS} characters.")


def described(recipe: Recipe) -> Recipe:
    """A shipped vector's recipe with its descriptions and instruction written out."""
    if recipe.pairs:
        return recipe
    if behaviour := gallery().get(recipe.name):
        return replace(recipe, pairs=behaviour.pairs, instruction=behaviour.instruction)
    if author := catalogue.authors().get(recipe.name):
        return replace(recipe, pairs=((author["positive"], author["negative"]),), instruction=author["instruction"])
    return recipe


def named_vector(model: Model, name: str, progress: Progress = silent, reconstructor: Source | None = None) -> Vector:
    """The shipped vector for this model, or the same one built now."""
    if name in gallery() and reconstructor:
        return compile_behaviour(model, gallery()[name], progress, reconstructor)
    if shipped := find_shipped(name, model.identity):
        return shipped
    if name in catalogue.authors():
        return authors_on_demand(model, progress)[name]
    if behaviour := gallery().get(name.removesuffix(REFERENCE_SUFFIX)):
        vector = compile_behaviour(model, behaviour, progress)
        if name == behaviour.name:
            return vector
        return reference_vector(model, vector, build_references(model, [behaviour], [vector.layer], progress)[0])
    raise SteeringError(f"There is no shipped vector named {name!r}.")


def make_vector(model: Model, recipe: Recipe, progress: Progress, reconstructor: Source | None = None) -> Vector:
    if not recipe.pairs:
        return named_vector(model, recipe.name, progress, reconstructor)
    progress("Compiling", 0, 0)
    positives, negatives = zip(*recipe.pairs, strict=True)
    return compile_vector(
        model,
        positives,
        negatives,
        recipe.compiler,
        name=recipe.name,
        reconstructor=None if recipe.compiler == "direct" else reconstructor,
        progress=progress,
    )

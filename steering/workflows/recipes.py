"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

import base64
import binascii
import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steering import limits
from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.vectors.autoencoders import Source
from steering.vectors.compiling import Pair, compile_vector
from steering.vectors.files import read_vectors, vector_file_bytes
from steering.vectors.library import find_shipped
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.authors import authors_on_demand
from steering.workflows.behaviours import gallery, is_hidden
from steering.workflows.gallery import REFERENCE_SUFFIX, compile_behaviour, reference_vector
from steering.workflows.references import build_references


@dataclass(frozen=True)
class Recipe:
    """A shipped vector's name or, under a name of its own, descriptions to compile, a packed file, or a blend."""

    name: str
    role: Role = "chat"
    pairs: tuple[Pair, ...] = ()
    compiler: str | None = None
    instruction: str = ""
    """The same behaviour as a one-line request."""
    packed: str = ""
    """A vector file in base64."""
    exemplars: tuple[str, ...] = ()
    parts: tuple[tuple[float, "Recipe"], ...] = ()
    """Weights and what they weigh."""

    @property
    def shipped(self) -> bool:
        return not (self.pairs or self.packed or self.parts)

    @property
    def has_pair(self) -> bool:
        """Whether it is compiled from descriptions."""
        return bool(self.pairs) or (self.shipped and self.name in gallery())

    @property
    def has_exemplars(self) -> bool:
        return bool(self.exemplars) or (self.shipped and self.name.partition("-")[0] in catalogue.authors())

    def __post_init__(self) -> None:
        if len(self.packed) + sum(map(len, self.exemplars)) > limits.SHELF_CHARACTERS:
            raise SteeringError("This vector is too large for the page: use the command line.")
        if self.shipped and is_hidden(self.name):
            raise SteeringError(f"There is no shipped vector named {self.name!r}.")
        if len(self.parts) > limits.BLEND_PARTS or any(part.parts for _, part in self.parts):
            raise SteeringError(f"A blend has at most {limits.BLEND_PARTS} parts, and none of them is a blend.")
        if len(self.name) > limits.NAME_CHARACTERS:
            raise SteeringError(f"The name is too long: the limit is {limits.NAME_CHARACTERS} characters.")


def packed_recipe(vector: Vector, role: Role, exemplars: tuple[str, ...] = ()) -> Recipe:
    return Recipe(vector.name, role, packed=base64.b64encode(vector_file_bytes(vector)).decode(), exemplars=exemplars)


def blend_of(parts: Sequence[tuple[float, Recipe]]) -> Recipe:
    if not parts:
        raise SteeringError("Every weight is 0: raise at least one.")
    if len({part.role for _, part in parts}) > 1:
        raise SteeringError("These vectors belong to different models, so they cannot be blended.")
    name = " + ".join(f"{weight:g} {part.name}" for weight, part in parts).replace("+ -", "− ")
    return Recipe(name[: limits.NAME_CHARACTERS], parts[0][1].role, parts=tuple(parts))


def described(recipe: Recipe) -> Recipe:
    """A shipped vector's recipe with its descriptions and instruction written out."""
    if not recipe.shipped:
        return recipe
    if behaviour := gallery().get(recipe.name):
        return replace(recipe, pairs=behaviour.pairs, instruction=behaviour.instruction)
    if author := catalogue.authors().get(recipe.name.partition("-")[0]):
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
    if recipe.shipped:
        return named_vector(model, recipe.name, progress, reconstructor)
    if recipe.packed:
        return _unpacked(model, recipe)
    if recipe.parts:
        heaviest_first = sorted(recipe.parts, key=lambda part: -abs(part[0]))
        terms = (weight * make_vector(model, part, progress, reconstructor) for weight, part in heaviest_first)
        return replace(functools.reduce(operator.add, terms), name=recipe.name)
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


def _unpacked(model: Model, recipe: Recipe) -> Vector:
    try:
        content = base64.b64decode(recipe.packed.encode(), validate=True)
    except binascii.Error:
        raise SteeringError(f"The stored vector {recipe.name!r} is damaged.") from None
    vector = next(iter(read_vectors(Path("The stored vector"), content=content).values()))
    vector.check_model(model.identity)
    return replace(vector, name=recipe.name)

"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

import base64
import binascii
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steering import limits
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import Entry, entries
from steering.defaults import Role
from steering.errors import SteeringError
from steering.making.autoencoders import Source
from steering.making.by_name import named_vector
from steering.making.compiling import compile_vector, compiler_named
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.descriptions import Pair
from steering.vectors.files import read_vectors, vector_file_bytes
from steering.vectors.vector import Vector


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
    def entry(self) -> Entry | None:
        return entries().get(self.name) if self.shipped else None

    @property
    def title(self) -> str:
        return self.entry.title if self.entry else self.name

    @property
    def has_pair(self) -> bool:
        """Whether it is compiled from descriptions."""
        return bool(self.pairs) or (self.shipped and self.name in gallery())

    @property
    def has_exemplars(self) -> bool:
        return bool(self.exemplars or (self.entry and self.entry.kind == "author"))

    def __post_init__(self) -> None:
        if len(self.packed) + sum(map(len, self.exemplars)) > limits.SAVED_CHARACTERS:
            raise SteeringError("This vector is too large for the page: use the command line.")
        if self.entry and self.entry.hidden:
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
    if recipe.shipped and (behaviour := gallery().get(recipe.name)):
        return replace(recipe, pairs=behaviour.pairs, instruction=behaviour.instruction)
    if recipe.entry and (author := authors().get(recipe.entry.base)):
        return replace(recipe, pairs=((author.positive, author.negative),), instruction=author.instruction)
    return recipe


def make_vector(model: Model, recipe: Recipe, progress: Progress, reconstructor: Source | None = None) -> Vector:
    """Any recipe but a blend, which the pool sums from its parts."""
    if recipe.shipped:
        return named_vector(model, recipe.name, progress, reconstructor)
    if recipe.packed:
        return _unpacked(model, recipe)
    progress("Compiling", 0, 0)
    positives, negatives = zip(*recipe.pairs, strict=True)
    head = None if recipe.compiler and not compiler_named(recipe.compiler).uses_reconstructor else reconstructor
    return compile_vector(
        model, positives, negatives, recipe.compiler, name=recipe.name, reconstructor=head, progress=progress
    )


def _unpacked(model: Model, recipe: Recipe) -> Vector:
    try:
        content = base64.b64decode(recipe.packed.encode(), validate=True)
    except binascii.Error:
        raise SteeringError(f"The stored vector {recipe.name!r} is damaged.") from None
    vector = next(iter(read_vectors(Path("The stored vector"), content=content).values()))
    vector.check_model(model.identity)
    return replace(vector, name=recipe.name)

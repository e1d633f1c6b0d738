"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

import base64
import binascii
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steering import limits
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import Behaviour, gallery
from steering.catalogue.entries import FITTED, Entry, entries
from steering.catalogue.prompts import drafting_material
from steering.defaults import Role
from steering.errors import SteeringError
from steering.making.autoencoders import Source
from steering.making.by_name import named_vector
from steering.making.compiling import compile_vector, compiler_named
from steering.making.fitting.examples import checked_requests, write_examples
from steering.making.fitting.training import fit_vector
from steering.making.fitting.writers import Writer
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example
from steering.vectors.exporting import before_export
from steering.vectors.files import read_vectors, vector_file_bytes
from steering.vectors.vector import Exported, Vector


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
    examples: tuple[Example, ...] = ()
    """What a fitted vector was fitted to, or is to be."""
    seed: int = 0
    writes_itself: bool = False
    """Whether the model writes its own examples, in place of the app's writer."""
    exported: Exported | None = None
    """The rung that an uploaded file was exported from, at which its ladder opens."""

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
    def behaviour(self) -> Behaviour | None:
        return gallery().get(self.entry.base) if self.entry and self.entry.featured else None

    @property
    def is_fitted(self) -> bool:
        return FITTED in (self.compiler, self.entry and self.entry.variant)

    @property
    def has_pair(self) -> bool:
        """Whether it is compiled from descriptions."""
        return bool(self.pairs or self.behaviour)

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
        if len(self.examples) > limits.EXAMPLES_IN_PAGE:
            raise SteeringError(f"The page fits to at most {limits.EXAMPLES_IN_PAGE} examples: use Python for more.")
        if any(len(text) > limits.EXAMPLE_CHARACTERS_IN_PAGE for example in self.examples for text in example):
            raise SteeringError(f"An example is past the limit of {limits.EXAMPLE_CHARACTERS_IN_PAGE:,} characters.")
        if len(self.name) > limits.NAME_CHARACTERS:
            raise SteeringError(f"The name is too long: the limit is {limits.NAME_CHARACTERS} characters.")


def packed_recipe(vector: Vector, role: Role, exemplars: tuple[str, ...] = ()) -> Recipe:
    # A fitted vector cannot be made again quickly, so a link carries it, in half the bytes.
    fitted = vector.is_fitted
    packed = base64.b64encode(vector_file_bytes(before_export(vector), "float16" if fitted else "float32")).decode()
    compiler = FITTED if fitted else None
    return Recipe(vector.name, role, compiler=compiler, packed=packed, exemplars=exemplars, exported=vector.exported)


def unfitted(recipe: Recipe, compiler: str | None = None) -> Recipe:
    """The same descriptions, for a compiler that needs a negative and no writer."""
    plain = drafting_material()["plain_instruction"]
    pairs = tuple((positive, negative or plain) for positive, negative in recipe.pairs)
    return Recipe(recipe.name, recipe.role, pairs, compiler, recipe.instruction)


def blend_of(parts: Sequence[tuple[float, Recipe]]) -> Recipe:
    if not parts:
        raise SteeringError("Every weight is 0: raise at least one.")
    if len({part.role for _, part in parts}) > 1:
        raise SteeringError("These vectors belong to different models, so they cannot be blended.")
    name = " + ".join(f"{weight:g} {part.name}" for weight, part in parts).replace("+ -", "− ")
    return Recipe(name[: limits.NAME_CHARACTERS], parts[0][1].role, parts=tuple(parts))


def described(recipe: Recipe) -> Recipe:
    """A shipped vector's recipe with its descriptions and instruction written out."""
    if behaviour := recipe.behaviour:
        return replace(recipe, pairs=behaviour.pairs, instruction=behaviour.instruction)
    if recipe.entry and (author := authors().get(recipe.entry.base)):
        return replace(recipe, pairs=((author.positive, author.negative),), instruction=author.instruction)
    return recipe


def make_vector(
    model: Model, recipe: Recipe, progress: Progress, reconstructor: Source | None, writer: Callable[[], Writer]
) -> Vector:
    """Any recipe but a blend, which the pool sums from its parts."""
    if recipe.shipped:
        return named_vector(model, recipe.name, progress, reconstructor)
    if recipe.packed:
        return _unpacked(model, recipe)
    progress("Compiling", 0, 0)
    if recipe.is_fitted:
        pairs = checked_requests(recipe.pairs)
        examples = recipe.examples or deque(write_examples(model, pairs, writer(), recipe.seed, progress), 1).pop()
        vector = fit_vector(model, examples, name=recipe.name, seed=recipe.seed, progress=progress)
        return replace(vector, provenance={**vector.provenance, "pairs": list(map(list, pairs))})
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

"""Plain data that says how to get a vector. A visitor's browser keeps these, so the server keeps nothing."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from steering import limits
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import Behaviour, gallery
from steering.catalogue.entries import Entry, entry_named
from steering.catalogue.prompts import opening_request
from steering.defaults import Role
from steering.errors import SteeringError
from steering.making.compiling import with_negatives
from steering.service.migration import migrated_recipe
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example
from steering.vectors.exporting import before_export
from steering.vectors.files import packed_vector, repacked
from steering.vectors.vector import Exported, Vector


@dataclass(frozen=True)
class _Named:
    name: str
    _: KW_ONLY
    model: str = ""
    """A chat model's public name. Earlier releases left it out, and meant the app's default."""

    if TYPE_CHECKING:

        @property
        def role(self) -> Role: ...

    def __post_init__(self) -> None:
        if len(self.name) > limits.NAME_CHARACTERS:
            raise SteeringError(f"The name is too long: the limit is {limits.NAME_CHARACTERS} characters.")

    @property
    def title(self) -> str:
        return self.name

    @property
    def target(self) -> str:
        """Its model, as the pool takes it."""
        return "author" if self.role == "author" else self.model or "chat"


@dataclass(frozen=True)
class ShippedRecipe(_Named):
    role: Role = "chat"
    kind: Literal["shipped"] = "shipped"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "name", self.entry.name)

    @property
    def entry(self) -> Entry:
        entry = entry_named(self.name)
        if entry is None or entry.hidden:
            raise SteeringError(f"There is no shipped vector named {self.name!r}.")
        return entry

    @property
    def title(self) -> str:
        return self.entry.title


@dataclass(frozen=True)
class CompiledRecipe(_Named):
    """Descriptions, for a compiler that takes a second."""

    role: ClassVar[Role] = "chat"
    pairs: tuple[Pair, ...]
    compiler: Literal["reconstructor", "direct"] | None = None
    """By default the Reconstructor, if the model has one."""
    instruction: str = ""
    """The same behaviour as a one-line request."""
    offsets: bool = False
    """Whether it steers by the Reconstructor's offsets, where there are any. Otherwise it steers at one layer."""
    packed: str = ""
    """A vector with offsets, once it is made, so that it outlasts the head that made it."""
    kind: Literal["compiled"] = "compiled"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_size(self.packed)


@dataclass(frozen=True)
class FittedRecipe(_Named):
    """A request, with as much of its fit as has been done."""

    role: ClassVar[Role] = "chat"
    pairs: tuple[Pair, ...]
    seed: int = 0
    writes_itself: bool = False
    """Whether the model writes its own examples, in place of the app's writer."""
    examples: tuple[Example, ...] = ()
    packed: str = ""
    kind: Literal["fitted"] = "fitted"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_size(self.packed)
        if not self.pairs:
            raise SteeringError("There is no request to fit to.")
        if len(self.examples) > limits.EXAMPLES_IN_PAGE:
            raise SteeringError(f"The page fits to at most {limits.EXAMPLES_IN_PAGE} examples: use Python for more.")
        if any(len(text) > limits.EXAMPLE_CHARACTERS_IN_PAGE for example in self.examples for text in example):
            raise SteeringError(f"An example is past the limit of {limits.EXAMPLE_CHARACTERS_IN_PAGE:,} characters.")


@dataclass(frozen=True)
class FileRecipe(_Named):
    """A vector that was uploaded, or made from the visitor's texts."""

    role: Role
    packed: str
    is_fitted: bool = False
    exemplars: tuple[str, ...] = ()
    exported: Exported | None = None
    """The rung that it was exported from, at which its ladder opens."""
    kind: Literal["file"] = "file"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_size(self.packed, *self.exemplars)

    @classmethod
    def of(cls, vector: Vector, target: str, exemplars: Sequence[str] = ()) -> "FileRecipe":
        role: Role = "author" if target == "author" else "chat"
        packed, model = packed_vector(before_export(vector)), "" if target == role else target
        return cls(vector.name, role, packed, vector.is_fitted, tuple(exemplars), vector.exported, model=model)


_Single = ShippedRecipe | CompiledRecipe | FittedRecipe | FileRecipe


@dataclass(frozen=True)
class BlendRecipe(_Named):
    role: Role
    parts: tuple[tuple[float, Annotated[_Single, Field(discriminator="kind")]], ...]
    """Weights and what they weigh."""
    kind: Literal["blend"] = "blend"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.parts) <= limits.BLEND_PARTS:
            raise SteeringError(f"A blend has 1 to {limits.BLEND_PARTS} parts.")
        if len({part.target for _, part in self.parts}) > 1 or self.parts[0][1].role != self.role:
            raise SteeringError("These vectors belong to different models, so they cannot be blended.")


Recipe = Annotated[_Single | BlendRecipe, Field(discriminator="kind"), BeforeValidator(migrated_recipe)]


def blend_of(parts: Sequence[tuple[float, Recipe]]) -> BlendRecipe:
    parts = [(weight, part) for weight, part in parts if weight]
    if not parts:
        raise SteeringError("Every weight is 0: raise at least one.")
    singles = tuple((weight, part) for weight, part in parts if not isinstance(part, BlendRecipe))
    if len(singles) < len(parts):
        raise SteeringError("A blend cannot be a part of another.")
    name = " + ".join(f"{weight:g} {part.title}" for weight, part in parts).replace("+ -", "− ")
    return BlendRecipe(name[: limits.NAME_CHARACTERS], singles[0][1].role, singles, model=singles[0][1].model)


def linkable(recipe: Recipe) -> Recipe:
    """The recipe as a link may hold it. The passages that the browser keeps for a sweep stay there."""
    if isinstance(recipe, BlendRecipe):
        return replace(recipe, parts=tuple((weight, _linkable(part)) for weight, part in recipe.parts))
    return _linkable(recipe)


def _linkable(recipe: _Single) -> _Single:
    if isinstance(recipe, FileRecipe):
        if not recipe.is_fitted:
            raise SteeringError(
                "An uploaded or extracted vector does not fit in a link: download it, and send the file."
            )
        return replace(recipe, packed=repacked(recipe.packed), exemplars=())
    if isinstance(recipe, CompiledRecipe | FittedRecipe) and recipe.packed:
        return replace(recipe, packed=repacked(recipe.packed))
    return recipe


def opening_recipe() -> CompiledRecipe:
    """What Compile opens on, where the Reconstructor is the default compiler."""
    name, request = opening_request()
    return CompiledRecipe(name, ((request, ""),), offsets=True)


def entry_of(recipe: Recipe) -> Entry | None:
    return recipe.entry if isinstance(recipe, ShippedRecipe) else None


def behaviour_of(recipe: Recipe) -> Behaviour | None:
    entry = entry_of(recipe)
    return gallery().get(entry.base) if entry and entry.featured else None


def packed_in(recipe: Recipe) -> str:
    """The vector's own numbers, if the recipe holds them."""
    return "" if isinstance(recipe, ShippedRecipe | BlendRecipe) else recipe.packed


def exported_rung(recipe: Recipe) -> Exported | None:
    return recipe.exported if isinstance(recipe, FileRecipe) else None


def is_fitted(recipe: Recipe) -> bool:
    match recipe:
        case ShippedRecipe():
            return recipe.entry.is_fitted
        case FileRecipe():
            return recipe.is_fitted
        case BlendRecipe():
            return any(is_fitted(part) for _, part in recipe.parts)
    return isinstance(recipe, FittedRecipe)


def has_exemplars(recipe: Recipe) -> bool:
    """Whether a text can be scored for its style."""
    if isinstance(recipe, ShippedRecipe):
        return recipe.entry.kind == "author"
    return isinstance(recipe, FileRecipe) and bool(recipe.exemplars)


def descriptions_of(recipe: Recipe) -> CompiledRecipe | None:
    """What describes the vector, as a recipe for the quick compilers. A file or a blend has nothing."""
    name, behaviour = recipe.name, behaviour_of(recipe)
    match recipe:
        case CompiledRecipe():
            return replace(recipe, pairs=tuple(with_negatives(recipe.pairs)), packed="")
        case FittedRecipe():
            pairs, instruction = tuple(with_negatives(recipe.pairs)), recipe.pairs[0][0]
        case ShippedRecipe(entry=Entry(kind="author", base=name)):
            author = authors()[name]
            pairs, instruction = ((author.positive, author.negative),), author.instruction
        case _ if behaviour:
            name, pairs, instruction = behaviour.name, behaviour.pairs, behaviour.instruction
        case _:
            return None
    return CompiledRecipe(name, pairs, instruction=instruction, model=recipe.model)


def _check_size(*texts: str) -> None:
    if sum(map(len, texts)) > limits.SAVED_CHARACTERS:
        raise SteeringError("This vector is too large for the page: use the command line.")

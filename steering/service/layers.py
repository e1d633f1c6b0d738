"""A fitted vector steers its layers only together. Whoever chooses a layer gets the nearest vector that has it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steering import limits
from steering.catalogue.entries import WRITE_UP
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe, ShippedRecipe, descriptions_of, is_fitted


def with_layers(pool: ModelPool, recipe: Recipe, layers: Sequence[int]) -> Recipe:
    """The recipe itself if it can steer each of these layers alone, or if no other can. Its run then says why not."""
    model = pool.identity(recipe.target)
    if model:
        for layer in layers:
            model.check_layer(layer)
    return next((found for found in _alternatives(recipe) if _known(pool, found, layers) == set(layers)), recipe)


def layers_to_offer(pool: ModelPool, recipe: Recipe) -> list[tuple[int, str]]:
    model = pool.identity(recipe.target)
    if not model:
        return []
    known = {layer for found in _alternatives(recipe) for layer in _known(pool, found, range(model.depth))}
    return [(layer, f"{model.from_output(layer)} from the output") for layer in sorted(known)]


def _alternatives(recipe: Recipe) -> Iterator[Recipe]:
    yield recipe
    if isinstance(recipe, ShippedRecipe) and recipe.entry.kind == "author":
        yield replace(recipe, name=f"{recipe.entry.base}-{WRITE_UP['author']}")
    elif described := descriptions_of(recipe):
        name = f"{recipe.title} (direct)"[-limits.NAME_CHARACTERS :]
        yield replace(described, name=name, compiler="direct", offsets=False)


def _known(pool: ModelPool, recipe: Recipe, layers: Sequence[int]) -> set[int]:
    """Those of the layers that the vector can steer alone. One that is not made yet is trusted, unless it is a fit."""
    vector = pool.at_hand(recipe)
    if vector is None:
        return set() if is_fitted(recipe) else set(layers)
    if vector.has_activation:
        return {vector.layer}.intersection(layers)
    return set() if vector.is_fitted else vector.arrays.keys() & layers

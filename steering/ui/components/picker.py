"""The lists of vectors and layers that a visitor chooses from, and the vectors that their browser keeps."""

import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import gradio as gr

from steering import limits
from steering.catalogue.entries import entries
from steering.catalogue.profiles import GPT2
from steering.catalogue.vectors import find_shipped
from steering.errors import SteeringError
from steering.making.compiling import COMPILERS
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe
from steering.ui.backend import INSTANT, parse

Choices = list[tuple[str, str]]
SavedVectors = dict[str, Any] | None
"""What the browser stores: {"version": 1, "recipes": [...]}."""

OWN = "own:"


def browser_storage() -> gr.BrowserState:
    # Gradio's default key and secret are random, and would lose the vectors whenever the server restarts.
    return gr.BrowserState(None, storage_key="steering-lab-vectors", secret="steering-lab")


def own_recipes(saved: SavedVectors) -> dict[str, Recipe]:
    return {OWN + recipe.name: recipe for recipe in parse(list[Recipe], (saved or {}).get("recipes", []))}


def with_saved(saved: SavedVectors, recipe: Recipe) -> SavedVectors:
    """The saved vectors with this recipe, in place of any of the same name."""
    recipes = own_recipes(saved) | {OWN + recipe.name: recipe}
    if len(recipes) > limits.OWN_VECTORS or len(json.dumps(_saved(recipes))) > limits.SAVED_CHARACTERS:
        raise SteeringError(
            f"Your list holds up to {limits.OWN_VECTORS} vectors and 3 MB: forget one in Steer, or reuse a name."
        )
    return _saved(recipes)


def renamed_to_fit(saved: SavedVectors, recipe: Recipe) -> Recipe:
    """A vector that comes from outside never takes the place of a different one of the same name."""
    own, stem = own_recipes(saved), recipe.name[: limits.NAME_CHARACTERS - 5]
    numbered = (replace(recipe, name=f"{stem} ({number})") for number in itertools.count(2))
    return next(r for r in itertools.chain([recipe], numbered) if own.get(OWN + r.name, r) == r)


def without_saved(saved: SavedVectors, key: str) -> SavedVectors:
    return _saved({other: recipe for other, recipe in own_recipes(saved).items() if other != key})


def _saved(recipes: dict[str, Recipe]) -> SavedVectors:
    return {"version": 1, "recipes": [asdict(recipe) for recipe in recipes.values()]}


def all_recipes(saved: SavedVectors) -> dict[str, Recipe]:
    """The visitor's own. Then each fitted vector, with the mean or compiled one beside it. Then the other variants."""
    listed = [entry for entry in entries().values() if not entry.hidden]
    shipped = [Recipe(entry.name, "author") for entry in listed if entry.kind == "author" and entry.featured]
    shipped += [Recipe(entry.name, "chat") for entry in listed if entry.featured]
    shipped += [Recipe(entry.name, "author") for entry in listed if entry.kind == "author" and not entry.featured]
    return own_recipes(saved) | {key_of(recipe): recipe for recipe in shipped}


def vector_picker(
    pool: ModelPool,
    saved: gr.BrowserState,
    opening: str,
    elem_id: str,
    label: str = "Vector",
    wanted: Callable[[Recipe], bool] = lambda recipe: True,
) -> gr.Dropdown:
    """A list of the shipped vectors and the visitor's own, which follows what their browser keeps."""

    def choices(kept: SavedVectors) -> Choices:
        own, listed = own_recipes(kept), []
        for key, recipe in all_recipes(kept).items():
            # The variants exist for the default author model only.
            absent = recipe.entry and not recipe.entry.featured and pool.profile("author") is not GPT2
            if wanted(recipe) and not absent:
                shipped = f"{recipe.title} · {pool.short_name(recipe.role)}"
                listed.append((f"{recipe.name} · yours" if key in own else shipped, key))
        return listed

    # The list differs from visitor to visitor, so `recipe_for` checks the choice in Gradio's place.
    picker = gr.Dropdown(choices(None), value=opening, label=label, allow_custom_value=True, elem_id=elem_id)
    saved.change(lambda kept: gr.update(choices=choices(kept)), saved, picker, **INSTANT)
    return picker


def key_of(recipe: Recipe) -> str:
    return f"{recipe.role}:{recipe.name}" if recipe.shipped else OWN + recipe.name


def recipe_for(key: str, saved: SavedVectors = None) -> Recipe:
    recipes = all_recipes(saved)
    if key not in recipes:
        raise SteeringError("Choose a vector from the list.")
    return recipes[key]


def layer_choices(pool: ModelPool, recipe: Recipe) -> Choices:
    """The layers that the vector knows. Until a model's depth is known, a layer can still be typed."""
    model, layers = pool.identity(recipe.role), []
    if model and not recipe.is_fitted:
        vector = pool.remembered(recipe) or (find_shipped(recipe.name, model) if recipe.shipped else None)
        everywhere = (compiler := COMPILERS.get(recipe.compiler or "")) and compiler.knows_every_layer
        known = sorted(vector.arrays) if vector else range(model.depth) if everywhere else []
        layers = [(f"{k} ({model.from_output(k)} from the output)", str(k)) for k in known]
    return [("The vector's own", ""), *layers]

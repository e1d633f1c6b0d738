"""The lists of vectors and layers that a visitor chooses from, and the vectors that their browser keeps."""

import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, get_args

import gradio as gr

from steering import defaults, limits
from steering.defaults import Role
from steering.errors import SteeringError
from steering.ui.backend import INSTANT, parse
from steering.vectors.library import find_shipped
from steering.workflows import catalogue
from steering.workflows.authors import VARIANTS
from steering.workflows.behaviours import gallery
from steering.workflows.lab import Lab
from steering.workflows.ladders import title_of
from steering.workflows.recipes import Recipe

Choices = list[tuple[str, str]]
Shelf = dict[str, Any] | None
"""What the browser stores: {"version": 1, "recipes": [...]}."""

OWN = "own:"


def browser_shelf() -> gr.BrowserState:
    # Gradio's default key and secret are random, and would lose the vectors whenever the server restarts.
    return gr.BrowserState(None, storage_key="steering-lab-vectors", secret="steering-lab")


def own_recipes(shelf: Shelf) -> dict[str, Recipe]:
    return {OWN + recipe.name: recipe for recipe in parse(list[Recipe], (shelf or {}).get("recipes", []))}


def shelved(shelf: Shelf, recipe: Recipe) -> Shelf:
    """The shelf with this recipe, in place of any of the same name."""
    recipes = own_recipes(shelf) | {OWN + recipe.name: recipe}
    if len(recipes) > limits.OWN_VECTORS or len(json.dumps(_shelf(recipes))) > limits.SHELF_CHARACTERS:
        raise SteeringError(
            f"Your list holds up to {limits.OWN_VECTORS} vectors and 3 MB: forget one in Steer, or reuse a name."
        )
    return _shelf(recipes)


def renamed_to_fit(shelf: Shelf, recipe: Recipe) -> Recipe:
    """A vector that comes from outside never takes the place of a different one of the same name."""
    own, stem = own_recipes(shelf), recipe.name[: limits.NAME_CHARACTERS - 5]
    numbered = (replace(recipe, name=f"{stem} ({number})") for number in itertools.count(2))
    return next(r for r in itertools.chain([recipe], numbered) if own.get(OWN + r.name, r) == r)


def unshelved(shelf: Shelf, key: str) -> Shelf:
    return _shelf({other: recipe for other, recipe in own_recipes(shelf).items() if other != key})


def _shelf(recipes: dict[str, Recipe]) -> Shelf:
    return {"version": 1, "recipes": [asdict(recipe) for recipe in recipes.values()]}


def all_recipes(shelf: Shelf) -> dict[str, Recipe]:
    authors = [Recipe(name, role) for role in get_args(Role) for name in catalogue.authors()]
    variants = [Recipe(f"{name}-{variant}", "author") for name in catalogue.authors() for variant in VARIANTS]
    shipped = [*authors, *map(Recipe, gallery()), *variants]
    return own_recipes(shelf) | {key_of(recipe): recipe for recipe in shipped}


def vector_picker(
    lab: Lab,
    shelf: gr.BrowserState,
    opening: str,
    elem_id: str,
    label: str = "Vector",
    wanted: Callable[[Recipe], bool] = lambda recipe: True,
) -> gr.Dropdown:
    """A list of the shipped vectors and the visitor's own, which follows their shelf."""

    def choices(kept: Shelf) -> Choices:
        own, listed = own_recipes(kept), []
        for key, recipe in all_recipes(kept).items():
            # The variants exist for the default author model only.
            absent = key not in own and "-" in recipe.name and lab.names["author"] != defaults.AUTHOR_MODEL
            if wanted(recipe) and not absent:
                shipped = f"{title_of(recipe.name)} · {lab.short_name(recipe.role)}"
                listed.append((f"{recipe.name} · yours" if key in own else shipped, key))
        return listed

    # The list differs from visitor to visitor, so `recipe_for` checks the choice in Gradio's place.
    picker = gr.Dropdown(choices(None), value=opening, label=label, allow_custom_value=True, elem_id=elem_id)
    shelf.change(lambda kept: gr.update(choices=choices(kept)), shelf, picker, **INSTANT)
    return picker


def key_of(recipe: Recipe) -> str:
    return f"{recipe.role}:{recipe.name}" if recipe.shipped else OWN + recipe.name


def recipe_for(key: str, shelf: Shelf = None) -> Recipe:
    recipes = all_recipes(shelf)
    if key not in recipes:
        raise SteeringError("Choose a vector from the list.")
    return recipes[key]


def layer_choices(lab: Lab, recipe: Recipe) -> Choices:
    """The layers that the vector knows. Until a model's depth is known, a layer can still be typed."""
    model, layers = lab.identity(recipe.role), []
    if model:
        vector = lab.remembered(recipe) or (find_shipped(recipe.name, model) if recipe.shipped else None)
        known = sorted(vector.arrays) if vector else range(model.depth) if recipe.compiler == "direct" else []
        layers = [(f"{k} ({model.from_output(k)} from the output)", str(k)) for k in known]
    return [("The vector's own", ""), *layers]

"""The lists of vectors and layers that a visitor chooses from, and the vectors that their browser keeps."""

from dataclasses import asdict
from typing import Any, get_args

import gradio as gr

from steering import limits
from steering.defaults import Role
from steering.errors import SteeringError
from steering.ui.backend import parse
from steering.vectors.library import find_shipped
from steering.workflows import catalogue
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
    if len(recipes) > limits.OWN_VECTORS:
        raise SteeringError(f"Your list holds {limits.OWN_VECTORS} vectors: forget one in Steer, or reuse a name.")
    return _shelf(recipes)


def unshelved(shelf: Shelf, key: str) -> Shelf:
    return _shelf({other: recipe for other, recipe in own_recipes(shelf).items() if other != key})


def _shelf(recipes: dict[str, Recipe]) -> Shelf:
    return {"version": 1, "recipes": [asdict(recipe) for recipe in recipes.values()]}


def all_recipes(shelf: Shelf) -> dict[str, Recipe]:
    authors = [Recipe(name, role) for role in get_args(Role) for name in catalogue.authors()]
    shipped = [*authors, *map(Recipe, gallery())]
    return own_recipes(shelf) | {f"{recipe.role}:{recipe.name}": recipe for recipe in shipped}


def vector_choices(lab: Lab, shelf: Shelf = None) -> Choices:
    return [
        (
            f"{recipe.name} · yours"
            if key.startswith(OWN)
            else f"{title_of(recipe.name)} · {lab.short_name(recipe.role)}",
            key,
        )
        for key, recipe in all_recipes(shelf).items()
    ]


def recipe_for(key: str, shelf: Shelf = None) -> Recipe:
    recipes = all_recipes(shelf)
    if key not in recipes:
        raise SteeringError("Choose a vector from the list.")
    return recipes[key]


def layer_choices(lab: Lab, recipe: Recipe) -> Choices:
    """The layers that the vector knows. Until a model's depth is known, a layer can still be typed."""
    model, layers = lab.identity(recipe.role), []
    if model:
        vector = lab.remembered(recipe) or (None if recipe.pairs else find_shipped(recipe.name, model))
        known = sorted(vector.arrays) if vector else range(model.depth) if recipe.compiler == "direct" else []
        layers = [(f"{k} ({model.from_output(k)} from the output)", str(k)) for k in known]
    return [("The vector's own", ""), *layers]

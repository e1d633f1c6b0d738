"""The lists of vectors and layers that a visitor chooses from."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from steering.catalogue.entries import EARLIER, entries
from steering.catalogue.profiles import GPT2
from steering.errors import SteeringError
from steering.service.model_pool import ModelPool
from steering.service.recipes import CompiledRecipe, Recipe, ShippedRecipe, entry_of, is_fitted
from steering.ui.backend import INSTANT
from steering.ui.components.library import OWN, SavedVectors, entries_of, own_recipes

Choices = list[tuple[str, str]]

# While a page is being built: its library, and the lists that follow it.
_FOLLOWERS: dict[gr.HTML, dict[gr.Dropdown, Callable[[SavedVectors], Choices]]] = {}


def all_recipes(saved: SavedVectors) -> dict[str, Recipe]:
    """The visitor's own. Then each recommended vector, with its write-up's beside it. Then the other variants."""
    listed = [entry for entry in entries().values() if not entry.hidden]
    shipped = [ShippedRecipe(entry.name, "author") for entry in listed if entry.kind == "author" and entry.featured]
    shipped += [ShippedRecipe(entry.name, "chat") for entry in listed if entry.featured]
    shipped += [
        ShippedRecipe(entry.name, "author") for entry in listed if entry.kind == "author" and not entry.featured
    ]
    shipped += [ShippedRecipe(entry.name, "chat") for entry in listed if entry.variant == EARLIER]
    return own_recipes(saved) | {key_of(recipe): recipe for recipe in shipped}


def vector_picker(
    pool: ModelPool,
    saved: gr.HTML,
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
            entry = entry_of(recipe)
            absent = entry and (entry.variant == EARLIER or not (entry.featured or pool.profile("author") is GPT2))
            if wanted(recipe) and not absent:
                shipped = f"{recipe.title} · {pool.short_name(recipe.role)}"
                listed.append((f"{recipe.name} · yours" if key in own else shipped, key))
        return listed

    # The list differs from visitor to visitor, so `recipe_for` checks the choice in Gradio's place.
    picker = gr.Dropdown(choices(None), value=opening, label=label, allow_custom_value=True, elem_id=elem_id)
    follow_library(picker, saved, choices)
    return picker


def follow_library(picker: gr.Dropdown, saved: gr.HTML, choices: Callable[[SavedVectors], Choices]) -> None:
    """Have `keep_lists_current` update this list too."""
    _FOLLOWERS.setdefault(saved, {})[picker] = choices


def keep_lists_current(saved: gr.HTML) -> None:
    """Call it once every list exists. A chosen vector that is renamed stays chosen, and one that is removed does not.

    One event serves all the lists, since each event makes Gradio's script search the whole page many times.
    """
    followers = _FOLLOWERS.pop(saved)

    def updated(kept: SavedVectors, key: str | None, choices: Choices) -> Any:
        own = entries_of(kept)
        if not (key or "").startswith(OWN) or key in own:
            return gr.update(choices=choices)
        renamed = (other for other, entry in own.items() if f"{OWN}{entry.get('was')}" == key)
        return gr.update(choices=choices, value=next(renamed, None))

    def update(kept: SavedVectors, *keys: str | None) -> list[Any]:
        return [updated(kept, key, choices(kept)) for key, choices in zip(keys, followers.values(), strict=True)]

    saved.change(update, [saved, *followers], list(followers), **INSTANT)


def key_of(recipe: Recipe) -> str:
    return f"{recipe.role}:{recipe.name}" if isinstance(recipe, ShippedRecipe) else OWN + recipe.name


def recipe_for(key: str, saved: SavedVectors = None) -> Recipe:
    recipes = all_recipes(saved)
    if key not in recipes:
        raise SteeringError("Choose a vector from the list.")
    return recipes[key]


def layer_choices(pool: ModelPool, recipe: Recipe) -> Choices:
    """The layers that the vector knows. Until a model's depth is known, a layer can still be typed."""
    model, layers = pool.identity(recipe.role), []
    if model and not is_fitted(recipe):
        vector = pool.at_hand(recipe)
        everywhere = isinstance(recipe, CompiledRecipe) and recipe.compiler == "direct"
        known = sorted(vector.arrays) if vector else range(model.depth) if everywhere else []
        layers = [(f"{k} ({model.from_output(k)} from the output)", str(k)) for k in known]
    return [("The vector's own", ""), *layers]

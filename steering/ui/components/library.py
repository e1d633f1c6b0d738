"""The visitor's own vectors. `assets/web/library.js` stores them, and its value lists them for the server."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import gradio as gr

from steering import limits
from steering.errors import SteeringError
from steering.service.recipes import Recipe
from steering.service.runs import Update
from steering.ui.backend import INSTANT, parse_recipe

SavedVectors = dict[str, Any] | None
"""{"recipes": [...]}. An entry has a recipe's fields, a `digest`, and once renamed the name that it `was`."""

OWN = "own:"


def entries_of(saved: SavedVectors) -> dict[str, dict[str, Any]]:
    listed = saved.get("recipes", []) if isinstance(saved, dict) else []
    return {f"{OWN}{entry.get('name')}": entry for entry in listed if isinstance(entry, dict)}


def own_recipes(saved: SavedVectors) -> dict[str, Recipe]:
    """The oldest first. A damaged one does not hide the others."""
    recipes = {}
    for key, entry in entries_of(saved).items():
        with contextlib.suppress(SteeringError):
            recipes[key] = parse_recipe(entry)
    return recipes


def version_of(key: Any, saved: SavedVectors) -> Any:
    """A picker's value, which differs too once its vector has been replaced. Any other value is left as it is."""
    entry = entries_of(saved).get(key) if isinstance(key, str) else None
    return f"{key} {entry.get('digest', '')}" if entry else key


def stem_of(name: str) -> str:
    return re.sub(r" \(\d+\)$", "", name)[: limits.NAME_CHARACTERS - 6]


def named_apart(saved: SavedVectors, recipes: Sequence[Recipe], replacing: bool = False) -> list[Recipe]:
    """Each under its own name if that is free or holds the same vector, and otherwise under a numbered one."""
    own, named = own_recipes(saved), []
    for recipe in recipes:
        named.append(recipe if replacing else next(r for r in _numbered(recipe) if own.get(OWN + r.name, r) == r))
        own[OWN + named[-1].name] = named[-1]
    return named


def check_room(saved: SavedVectors, recipes: Sequence[Recipe]) -> None:
    kept = entries_of(_stored(saved, recipes))
    if len(kept) > limits.OWN_VECTORS or len(json.dumps(kept)) > limits.SAVED_CHARACTERS:
        raise SteeringError(f"“My vectors” holds up to {limits.OWN_VECTORS} vectors and 3 MB: remove one there.")


def with_saved(saved: SavedVectors, recipes: Sequence[Recipe], replacing: bool = False) -> dict[str, Any]:
    """The value that makes the browser store these. It adds to what it holds, which another tab may have changed."""
    check_room(saved, recipes)
    return _stored(saved, recipes) | {"replacing": replacing}


def migrate_version_1(library: gr.HTML) -> None:
    """Version 1 kept one list, which Gradio encrypted with this secret, and which each open tab overwrote."""
    # Gradio's reader throws where a frame may not use storage, so it is drawn only if there is a list to read.
    with gr.Column(visible=False) as reader:
        old = gr.BrowserState(None, storage_key="steering-lab-vectors", secret="steering-lab")
    library.upload(lambda: gr.update(visible=True), None, reader, **INSTANT)

    def migrate(listed: SavedVectors, saved: SavedVectors) -> Any:
        recipes = named_apart(saved, list(own_recipes(listed).values()))
        return _stored(saved, recipes) | {"migrates": old.storage_key} if recipes else gr.skip()

    old.change(migrate, [old, library], library, **INSTANT)


def _numbered(recipe: Recipe) -> Iterator[Recipe]:
    yield recipe
    yield from (replace(recipe, name=f"{stem_of(recipe.name)} ({number})") for number in itertools.count(2))


def _stored(saved: SavedVectors, recipes: Sequence[Recipe]) -> dict[str, Any]:
    own, kept = own_recipes(saved), entries_of(saved)

    def entry(recipe: Recipe) -> dict[str, Any]:
        # An earlier release's entry has another digest, by which the browser would take it for another vector.
        if own.get(OWN + recipe.name) == recipe:
            return kept[OWN + recipe.name]
        content = json.dumps(asdict(recipe) | {"name": ""}).encode()
        return asdict(recipe) | {"digest": hashlib.sha256(content).hexdigest()[:16]}

    added = {OWN + recipe.name: entry(recipe) for recipe in recipes}
    return {
        "recipes": list((kept | added).values()),
        "add": list(added.values()),
        "run": Update.next_number(),
    }

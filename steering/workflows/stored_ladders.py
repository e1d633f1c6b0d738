"""The ladders that the page opens on, so that it can be dragged before any model has loaded."""

import functools
import json
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from steering import defaults
from steering.defaults import Role
from steering.model.loading import Model
from steering.paths import results_folder
from steering.progress import Progress, silent
from steering.storage import write_json
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.behaviours import gallery
from steering.workflows.lab import Lab
from steering.workflows.ladders import LadderRequest, View, ladder_views
from steering.workflows.recipes import Recipe


def prompts_for(recipe: Recipe) -> list[str]:
    """The prompts to offer with a vector. Its stored ladder answers the first."""
    behaviour = gallery().get(recipe.name) if recipe.shipped else None
    return list(behaviour.prompts) if behaviour else catalogue.example_prompts(recipe.role == "chat")


def build_stored_ladders(model: Model, vectors: Sequence[Vector], folder: Path, progress: Progress) -> None:
    """One per plain name. Variants such as `pirate-reference` are written on request."""
    chat, lab = model.tokenizer.is_chat, Lab.around(model)
    vectors = [vector for vector in vectors if "-" not in vector.name]
    for done, vector in enumerate(vectors):
        progress("Writing ladders", done, len(vectors))
        recipe = Recipe(vector.name, "chat" if chat else "author")
        request = LadderRequest(recipe, prompts_for(recipe)[0])
        view = deque(ladder_views(lab, vector, request, silent), maxlen=1).pop()
        write_json(folder / "ladders" / f"{vector.name}.json", view | {"stored": True})


def stored_ladder(recipe: Recipe) -> View | None:
    """The default model's ladder for a shipped vector. Its caption names that model."""
    return _stored_ladders(recipe.role).get(recipe.name) if recipe.shipped else None


@functools.cache
def _stored_ladders(role: Role) -> dict[str, View]:
    files = (results_folder(defaults.MODELS[role]) / "ladders").glob("*.json")
    return {file.stem: json.loads(file.read_bytes()) for file in files}

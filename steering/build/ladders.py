"""Write the stored ladders."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from steering.catalogue.entries import entries
from steering.catalogue.ladders import prompts_for
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.service.ladder_jobs import LadderRequest, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe
from steering.storage import write_json
from steering.vectors.vector import Vector


def build_stored_ladders(model: Model, vectors: Sequence[Vector], folder: Path, progress: Progress) -> None:
    """One per plain name. Variants such as `pirate-reference` are written on request."""
    chat, pool = model.tokenizer.is_chat, ModelPool.around(model)
    vectors = [vector for vector in vectors if not entries()[vector.name].variant]
    for done, vector in enumerate(vectors):
        progress("Writing ladders", done, len(vectors))
        recipe = Recipe(vector.name, "chat" if chat else "author")
        request = LadderRequest(recipe, prompts_for(recipe.entry, recipe.role)[0])
        view = deque(ladder_views(pool, vector, request, silent), maxlen=1).pop()
        write_json(folder / "ladders" / f"{vector.name}.json", asdict(replace(view, stored=True)))

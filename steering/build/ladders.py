"""Write the stored ladders."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from steering.catalogue.entries import entries
from steering.catalogue.ladders import prompts_for
from steering.model.loading import Model
from steering.progress import Progress, last, silent
from steering.service.ladder_jobs import LadderRequest, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import ShippedRecipe
from steering.storage import write_json
from steering.texts.obscenity import is_obscene
from steering.vectors.vector import Vector

_SEEDS = 4


def build_stored_ladders(model: Model, vectors: Sequence[Vector], folder: Path, progress: Progress) -> None:
    """One per featured vector, at the first seed that gives no obscenity. Variants are written on request."""
    chat, pool = model.tokenizer.is_chat, ModelPool.around(model)
    vectors = [vector for vector in vectors if entries()[vector.name].featured]
    for done, vector in enumerate(vectors):
        progress("Writing ladders", done, len(vectors))
        recipe = ShippedRecipe(vector.name, "chat" if chat else "author")
        prompt = prompts_for(recipe.entry, recipe.role)[0]
        for seed in range(_SEEDS):
            request = LadderRequest(recipe, prompt, seed=seed)
            view = last(ladder_views(pool, vector, request, silent))
            if not any(is_obscene(rung.text) for rung in view.rungs):
                break
        else:  # The page then offers to write one.
            (folder / "ladders" / f"{vector.name}.json").unlink(missing_ok=True)
            continue
        write_json(folder / "ladders" / f"{vector.name}.json", asdict(replace(view, stored=True)))

"""Write the stored ladders."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from steering.catalogue.entries import entries
from steering.catalogue.ladders import OPENING_FILE, prompts_for
from steering.errors import SteeringError
from steering.model.loading import Model
from steering.progress import Progress, last, silent
from steering.service.ladder_jobs import LadderRequest, LadderView, ladder_job, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import ShippedRecipe, opening_recipe
from steering.storage import write_json
from steering.texts.obscenity import masked
from steering.vectors.vector import Vector

_PLAINLY = 0.7
_FEWEST_WORDS = 10
_NEAR_ITS_OWN = (0.7, 1.8)


def build_stored_ladders(model: Model, vectors: Sequence[Vector], folder: Path, progress: Progress) -> None:
    """One per featured vector, at the default seed, and so just what a visitor's *Generate* writes.

    An obscenity is masked. A ladder that fails to show its trait is not stored, and the page offers to write one.
    """
    chat, pool = model.tokenizer.is_chat, ModelPool.around(model)
    vectors = [vector for vector in vectors if entries()[vector.name].featured]
    for done, vector in enumerate(vectors):
        progress("Writing ladders", done, len(vectors))
        recipe = ShippedRecipe(vector.name, "chat" if chat else "author")
        prompt, path = prompts_for(recipe.entry, recipe.role)[0], folder / "ladders" / f"{vector.name}.json"
        view = last(ladder_views(pool, vector, LadderRequest(recipe, prompt), silent))
        if view.shows_trait and (vector.is_fitted or _shows_plainly(view, vector)):
            _store(view, path)
        else:
            path.unlink(missing_ok=True)


def build_opening_ladder(model: Model, folder: Path, progress: Progress) -> None:
    """What a visitor's *Compile* writes for the request that the tab opens on."""
    request = LadderRequest(opening_recipe(), prompts_for(None, "chat")[0])
    view = last(ladder_job(ModelPool.around(model), progress, request))
    if not view.shows_trait:
        raise SteeringError("No rung shows the request that Compile opens on: choose another in prompts/examples.toml.")
    _store(view, folder / OPENING_FILE)


def _store(view: LadderView, path: Path) -> None:
    rungs = [replace(rung, text=masked(rung.text)) for rung in view.rungs]
    write_json(path, asdict(replace(view, rungs=rungs, stored=True)))


def _shows_plainly(view: LadderView, vector: Vector) -> bool:
    """A reader may fail a rung that only just passes the meter, is very short, or is far from the vector's own α."""
    best = next((rung for rung in view.rungs if rung.alpha == view.recommended), None)
    if not best or len(best.text.split()) < _FEWEST_WORDS:
        return False
    low, high = _NEAR_ITS_OWN
    return (best.trait or 0) >= _PLAINLY and low <= best.alpha / vector.alpha <= high

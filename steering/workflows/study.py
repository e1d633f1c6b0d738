"""The author study as the page shows it: the shipped grids, and small live ones."""

import functools
import json
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from steering import defaults, limits
from steering.analysis.sweeps import best_cells, cell_means, paired_rows
from steering.errors import SteeringError
from steering.paths import results_folder
from steering.progress import Progress
from steering.workflows import catalogue
from steering.workflows.authors import neutral_passages
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.recipes import Recipe

_FOLDER = results_folder(defaults.AUTHOR_MODEL)
_SHOWN_PROMPTS = 4
_NEUTRAL_PASSAGES = 100


@functools.cache
def shipped_pairs(grid: str) -> pd.DataFrame:
    rows = pd.read_json(_FOLDER / "sweeps" / f"{grid}.jsonl.gz", lines=True, dtype=False, precise_float=True)
    return paired_rows(rows)


def shipped_judge_check() -> dict[str, Any]:
    return dict(json.loads((_FOLDER / "judges.json").read_bytes()))


def heatmap_of(pairs: pd.DataFrame, recipe: Recipe, judge: str) -> dict[str, Any]:
    """One vector's cells, each with a few texts and the request that opens it as a ladder."""
    best, cells = best_cells(pairs).iloc[0], []
    for cell in cell_means(pairs).to_dict("records"):
        rows = pairs[(pairs["layer"] == cell["layer"]) & (pairs["alpha"] == cell["alpha"])].head(_SHOWN_PROMPTS)
        cells.append(
            {key: cell[key] for key in ("layer", "alpha", "coherent", "broken")}
            | {"gain": None if pd.isna(gain := cell[f"{judge}_gain"]) else gain}
            | {"best": bool(cell["layer"] == best["layer"] and cell["alpha"] == best["alpha"])}
            | {"from_output": int(rows["from_output"].iloc[0])}
            | {"texts": rows[["prompt", "seed", "text_baseline", "text"]].to_dict("records")}
        )
    return {"cells": cells, "request": {"recipe": asdict(recipe), "scale": pairs["scale"].iloc[0]}}


@dataclass(frozen=True)
class LiveSweep:
    recipe: Recipe
    layers: tuple[int, ...]
    alphas: tuple[float, ...]
    prompts: int

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) * len(self.alphas) * self.prompts <= limits.LIVE_SWEEP_TEXTS or self.prompts > 100:
            raise SteeringError(
                f"A live sweep writes 1 to {limits.LIVE_SWEEP_TEXTS} texts (layers × strengths × prompts), "
                "on up to 100 prompts: use `steering sweep` for more."
            )


def live_sweep_job(lab: Lab, progress: Progress, request: LiveSweep) -> Results:
    # scikit-learn takes a second to import, and the page should not wait for it.
    from steering.judges.files import fit_judges, shipped_judges
    from steering.workflows.sweeping import Sweep, author_of, run_batch

    recipe = request.recipe
    vector = lab.vector(recipe, progress)
    prompts = catalogue.prompt_list("narrative")[: request.prompts]
    sweep = Sweep([vector], request.layers, request.alphas, prompts)
    progress("Preparing the judges", 0, 0)
    if recipe.exemplars:
        judges = fit_judges({author_of(vector.name): recipe.exemplars}, neutral_passages(_NEUTRAL_PASSAGES))
    elif recipe.shipped and author_of(vector.name) in catalogue.authors():
        judges = shipped_judges()
    else:
        raise SteeringError("This vector has no exemplar texts to judge by: choose an author, or make your own.")
    rows, batches = [], list(sweep.batches())
    for done, batch in enumerate(batches, 1):

        def report(label: str, step: float, steps: float, done: int = done) -> None:
            progress(f"Batch {done} of {len(batches)}: {label.lower()}", step, steps)

        rows += run_batch(lab.model(recipe.role, progress), judges, sweep, batch, report)
        yield "heatmap", heatmap_of(paired_rows(pd.DataFrame(rows)), recipe, "stylometric")

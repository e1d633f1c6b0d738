"""The author study as the page shows it: the shipped grids, and a heatmap of any grid."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from steering.analysis.sweeps import best_cells, cell_means, paired_rows
from steering.defaults import SWEEP_TOKENS
from steering.model.profiles import DEFAULT_PROFILES
from steering.storage import cached_by_file
from steering.texts.obscenity import is_obscene

SAMPLES_FILE = "samples.json"

_FOLDER = DEFAULT_PROFILES["author"].folder

_SHOWN_PROMPTS = 4


def shipped_pairs(grid: str) -> pd.DataFrame:
    return _read_pairs(_FOLDER / "sweeps" / f"{grid}.jsonl.gz")


@cached_by_file
def _read_pairs(path: Path) -> pd.DataFrame:
    return paired_rows(pd.read_json(path, lines=True, dtype=False, precise_float=True))


def shipped_scorer_check() -> dict[str, Any]:
    return dict(json.loads((_FOLDER / "style_scorers.json").read_bytes()))


@dataclass(frozen=True)
class Cell:
    """What `assets/web/scripts/heatmap.js` draws."""

    row: str
    note: str
    alpha: float
    coherent: float
    broken: bool
    gain: float | None
    best: bool
    texts: list[dict[Hashable, object]]
    request: Mapping[str, object]
    """Opens the cell as a ladder."""


def heatmap_of(pairs: pd.DataFrame, recipe: Mapping[str, object], scorer: str, chosen: pd.DataFrame) -> list[Cell]:
    """One vector's cells, the highest layer first, each with a few texts that are fit to show."""
    best, cells = chosen.iloc[0], []
    for cell in cell_means(pairs).sort_values("layer", ascending=False, kind="stable").to_dict("records"):
        layer, alpha, gain = cell["layer"], cell["alpha"], cell[f"{scorer}_gain"]
        rows = pairs[(pairs["layer"] == layer) & (pairs["alpha"] == alpha)]
        first, clean = rows.iloc[0], rows[~(rows["text"] + " " + rows["text_baseline"]).map(is_obscene)]
        whole = first["layers"] if len(first.get("layers", ())) > 1 else None
        settings = {"scale": first["scale"], "tokens": SWEEP_TOKENS}
        cells.append(
            Cell(
                row="Fitted" if whole else f"Layer {layer}",
                note=f"layers {whole[0]}–{whole[-1]}" if whole else f"{first['from_output']} from the output",
                alpha=alpha,
                coherent=cell["coherent"],
                broken=cell["broken"],
                gain=None if pd.isna(gain) else gain,
                best=bool(layer == best["layer"] and alpha == best["alpha"]),
                texts=clean.head(_SHOWN_PROMPTS)[["prompt", "seed", "text_baseline", "text"]].to_dict("records"),
                request={"recipe": recipe, "layer": None if whole else layer, **settings},
            )
        )
    return cells


def sample_key(vector: str, layer: object, alpha: float) -> str:
    return f"{vector} {layer} {alpha:g}"


def shipped_heatmap(grid: str, author: str, scorer: str) -> list[Cell]:
    """An author's cells, with stored samples. As in the claims, gains are on the prompts that chose no best cell."""
    pairs, samples = shipped_pairs(grid), json.loads((_FOLDER / "sweeps" / SAMPLES_FILE).read_bytes())
    rows = pairs[pairs["author"] == author]
    name = rows["vector"].iloc[0]
    reported = rows.assign(**{f"{scorer}_gain": rows[f"{scorer}_gain"].where(rows["prompt_index"] % 2 == 1)})
    cells = heatmap_of(reported, {"kind": "shipped", "name": name, "role": "author"}, scorer, best_cells(rows))
    return [replace(cell, texts=samples[sample_key(name, cell.request["layer"], cell.alpha)]) for cell in cells]

"""The author study as the page shows it: the shipped grids, and a heatmap of any grid."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from steering.analysis.sweeps import best_cells, cell_means, paired_rows
from steering.catalogue.profiles import GPT2
from steering.storage import cached_by_file

_SHOWN_PROMPTS = 4


def shipped_pairs(grid: str) -> pd.DataFrame:
    return _read_pairs(GPT2.folder / "sweeps" / f"{grid}.jsonl.gz")


@cached_by_file
def _read_pairs(path: Path) -> pd.DataFrame:
    return paired_rows(pd.read_json(path, lines=True, dtype=False, precise_float=True))


def shipped_judge_check() -> dict[str, Any]:
    return dict(json.loads((GPT2.folder / "judges.json").read_bytes()))


def heatmap_of(pairs: pd.DataFrame, recipe: Mapping[str, object], judge: str) -> dict[str, Any]:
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
    return {"cells": cells, "request": {"recipe": recipe, "scale": pairs["scale"].iloc[0]}}

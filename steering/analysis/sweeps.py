"""What the logged rows of a sweep show. Even prompts choose the best cell, and odd prompts report on it."""

from itertools import combinations
from typing import Any

import pandas as pd

from steering.analysis.marks import BROKEN_BELOW
from steering.analysis.statistics import compare_pairs, correlation

SCORERS = ("stylometric", "embedding", "llm")
CELL = ["vector", "layer", "alpha"]
COHERENT_SHARE = 0.9
"""A cell in which fewer texts are coherent is marked as broken."""

# Merits this close are a tie. The gentler push wins it, since a stronger one frays sooner in a longer text.
_TIE = 0.05


def paired_rows(logged: pd.DataFrame) -> pd.DataFrame:
    """The steered rows, each with its baseline's text, length and scores in columns that end in `_baseline`."""
    rows = logged.reindex(columns=list(dict.fromkeys([*logged.columns, *SCORERS, "assigned"])))
    rows = rows.astype(dict.fromkeys(SCORERS, float))
    keys = ["vector", "prompt_index"]
    baselines = rows.loc[rows["layer"].isna(), [*keys, "text", "words", "coherence", "assigned", *SCORERS]]
    pairs = (
        rows[rows["layer"].notna()]
        .astype({"layer": int, "from_output": int})
        .merge(baselines, on=keys, suffixes=("", "_baseline"))
    )
    gains = {f"{scorer}_gain": pairs[scorer] - pairs[f"{scorer}_baseline"] for scorer in SCORERS}
    # The classifier gives word salad to an author too, so broken text is a miss.
    attributed = {
        f"attributed{side}": (pairs[f"assigned{side}"] == pairs["author"]) & (pairs[f"coherence{side}"] >= BROKEN_BELOW)
        for side in ("", "_baseline")
    }
    return pairs.assign(coherent=pairs["coherence"] >= BROKEN_BELOW, **attributed, **gains)


def cell_means(pairs: pd.DataFrame) -> pd.DataFrame:
    measures = ["coherent", "coherence", "attributed", "closeness", *(f"{scorer}_gain" for scorer in SCORERS)]
    cells = pairs.groupby(CELL, sort=False)[measures].mean().reset_index()
    return cells.assign(broken=cells["coherent"] < COHERENT_SHARE)


def best_cells(pairs: pd.DataFrame) -> pd.DataFrame:
    """Per vector, on the even prompts: the unbroken cell with the most classifier gain × attribution × coherence."""
    cells = cell_means(pairs[pairs["prompt_index"] % 2 == 0])
    merit = cells["stylometric_gain"] * cells["attributed"] * cells["coherence"]
    top = merit.groupby([cells["vector"], cells["broken"]]).transform("max")
    cells = cells.assign(
        sound=~cells["broken"], tied=merit >= top - _TIE * top.abs(), gentle=-cells["alpha"].abs(), merit=merit
    )
    ranked = cells.sort_values(["sound", "tied", "gentle", "merit"], ascending=False, kind="stable")
    return ranked.drop_duplicates("vector").sort_index()[CELL]


def headline_rows(pairs: pd.DataFrame) -> pd.DataFrame:
    """The odd prompts of each best cell."""
    return pairs[pairs["prompt_index"] % 2 == 1].merge(best_cells(pairs), on=CELL)


def summarise(rows: pd.DataFrame) -> dict[str, Any]:
    """Every figure of one cell."""

    def both(scorer: str) -> pd.Series:
        return pd.concat([rows[f"{scorer}_baseline"], rows[scorer]])

    return {
        **rows.iloc[0][[*CELL, "author", "from_output"]].to_dict(),
        **rows[["coherent", "attributed", "attributed_baseline", "closeness"]].mean().to_dict(),
        "scorers": {scorer: compare_pairs(rows[f"{scorer}_baseline"], rows[scorer]) for scorer in SCORERS},
        "words": compare_pairs(rows["words_baseline"], rows["words"]),
        "correlations": {(a, b): correlation(both(a), both(b)) for a, b in combinations(SCORERS, 2)},
    }


def headlines(pairs: pd.DataFrame) -> list[dict[str, Any]]:
    rows = headline_rows(pairs)
    return [summarise(rows[rows["vector"] == name]) for name in pairs["vector"].unique() if len(rows)]

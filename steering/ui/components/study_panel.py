"""The shipped author study. Every figure is computed here from the logged rows."""

from dataclasses import asdict
from typing import Any

import gradio as gr

from steering.analysis.claims import check_claims
from steering.analysis.sweeps import cell_means, headline_rows, headlines
from steering.catalogue.authors import VARIANTS, authors
from steering.figures import study as figures
from steering.figures.markup import heading, note, table
from steering.service.recipes import ShippedRecipe
from steering.sweeps.study import heatmap_of, shipped_pairs, shipped_scorer_check
from steering.ui.backend import INSTANT
from steering.ui.components.widgets import markup, plot_panel, still, widget

_HEATMAP = (
    "Each cell is the scorer's mean gain over the baseline. Choose one to read it. The fitted vector is measured on "
    "the first 48 prompts. The layers below it, and the figures further down, are the mean vector's."
)
_BEST_CELLS = (
    "The classifier has a fourth class for unsteered text, but it knows the books that the vectors were made from. "
    "Closeness is the MiniLM cosine to the baseline, and r the correlation of two scorers."
)
_VARIANTS = (
    "The share that is coherent and given to the author, and mean coherence, at layer 7 and α 0.4. "
    "These prompts chose the shipped variants."
)
_GRIDS = [("Our scale", "ours"), ("The paper's", "paper")]


class StudyPanel:
    def __init__(self, opened: Any) -> None:
        markup(
            note("Stored results of GPT-2 on 100 prompts. Even prompts pick the best cell, and odd ones report on it.")
        )
        with gr.Row():
            writers = [(entry.label, name) for name, entry in authors().items()]
            scorers = [(label, name) for name, label in figures.SCORER_NAMES.items()]
            choices = [
                gr.Radio(options, value=options[0][1], label=label, min_width=280)
                for label, options in (("Grid", _GRIDS), ("Author", writers), ("Scored by", scorers))
            ]
        markup(heading("Layer × strength", _HEATMAP))
        self.heatmap = widget("heatmap", None, "study-heatmap")
        with gr.Row():
            bars = plot_panel("bars", "Baseline against steered", "Mean scores at each best cell, with 95% intervals.")
            lengths = plot_panel("lengths", "Output length", "Words in 24 tokens. A gain from length would show here.")
        tables = markup(elem_id="study-tables")
        gr.on([opened, *(c.input for c in choices)], _show, choices, [self.heatmap, bars, lengths, tables], **INSTANT)


def _show(grid: str, author: str, scorer: str) -> list[Any]:
    pairs = shipped_pairs(grid)
    mine, best = pairs[pairs["author"] == author], headlines(pairs)
    fitted = [shipped_pairs("fitted").query("author == @author")] if grid == "ours" else []
    heatmap = [
        cell
        for rows in (*fitted, mine)
        for cell in heatmap_of(rows, asdict(ShippedRecipe(rows["vector"].iloc[0], "author")), scorer)
    ]
    claims = [(claim, "Held" if held else "Did not hold", why) for claim, held, why in check_claims(pairs, scorer)]
    methods = {variant: f"{texts}, minus {minus}" for variant, (texts, minus) in VARIANTS.items()}
    tables = (
        heading("The best cells", _BEST_CELLS)
        + figures.cells_table(best)
        + heading("Paired tests", "The paper used another LLM as its rater, so compare the signs and not the sizes.")
        + figures.statistics_table(best)
        + heading("The paper's claims", "Tested on this grid, with the chosen scorer.")
        + table(["Claim", "Verdict", "Figures"], claims)
        + heading("Can the scorers be trusted?", "AUROC on real works that they were not fitted on. 0.5 is chance.")
        + figures.scorers_table(shipped_scorer_check())
        + heading("Ways to make the vector", _VARIANTS)
        + figures.variants_table(cell_means(shipped_pairs("variants")), methods)
    )
    return [still(heatmap), figures.score_bars(best, scorer), figures.length_boxes(headline_rows(pairs)), str(tables)]

"""Results as the study tabs show them: escaped HTML and Plotly figures, each under the name of its place."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from steering.analysis.audits import Geometry, Verdict
from steering.analysis.claims import author_claims, text_to_vector_claims
from steering.analysis.sweeps import cell_means, headlines
from steering.catalogue.authors import VARIANTS
from steering.catalogue.entries import entries
from steering.figures import geometry, study
from steering.figures.claims import claims_table
from steering.figures.markup import heading, note, shaded
from steering.figures.report import report_bytes, verdict_markup
from steering.model.profiles import DEFAULT_PROFILES
from steering.service.audit_jobs import AuditRequest
from steering.storage import file_name
from steering.sweeps.study import Cell, shipped_heatmap, shipped_pairs, shipped_scorer_check


@dataclass(frozen=True)
class Panel:
    """What `assets/web/scripts/panel.js` draws."""

    parts: Mapping[str, Markup]
    figures: Mapping[str, Any] = field(default_factory=dict)
    file: tuple[str, str] | None = None
    """The name and the text of a download."""


def _plotted(**figures: go.Figure | None) -> dict[str, Any]:
    return {name: json.loads(figure.to_json()) for name, figure in figures.items() if figure}


@functools.cache
def author_walkthrough() -> Panel:
    methods = {variant: f"{texts}, minus {minus}" for variant, (texts, minus) in VARIANTS.items()}
    parts = {
        "claims": claims_table(author_claims(shipped_pairs("ours"), shipped_pairs("paper"))),
        "scorers": study.scorers_table(shipped_scorer_check()),
        "variants": study.variants_table(cell_means(shipped_pairs("variants")), methods),
    }
    return Panel(parts)


def author_grid(grid: str, author: str, scorer: str) -> tuple[list[Cell], Panel]:
    cells = shipped_heatmap("fitted", author, scorer) if grid == "ours" else []
    cells += shipped_heatmap(grid, author, scorer)
    best = headlines(shipped_pairs(grid))
    made = entries()[shipped_pairs(grid).query("author == @author")["vector"].iloc[0]]
    title = heading(f"{made.title} · {study.SCORER_NAMES[scorer]}", "")
    parts = {"grid-title": title, "tests": study.statistics_table(best)}
    return cells, Panel(parts, _plotted(bars=study.score_bars(best, scorer)))


def text_to_vector_table() -> Markup:
    gallery, compilers = (
        json.loads((DEFAULT_PROFILES["chat"].folder / name).read_bytes()) for name in ("audit.json", "compilers.json")
    )
    return claims_table(text_to_vector_claims(gallery, compilers))


def geometry_panel(found: Geometry, request: AuditRequest) -> Panel:
    made = f"{found.model}, layer {found.layer}."
    if request.direct:
        made += " The direct compiler has read every pair here."
    lacking = ""
    if not found.alignment:
        lacking = "This figure needs the reference: press “Build its reference”."
    elif "fitted" in found.alignment:
        lacking = "The first bar and the composition are the fitted vector's. The rest is of its descriptions."
    parts = {
        "title": heading(request.recipe.title, made),
        "means": geometry.means_table(found),
        "lacking": note(lacking),
        "composition": geometry.composition_table(found),
        "ablations": geometry.ablation_table(found),
    }
    figures = _plotted(
        arrows=geometry.arrows(found),
        directions=geometry.cosine_heatmap(found.ends[:, 0] - found.ends[:, 1], found.names),
        alignment=geometry.alignment_bars(found) if found.alignment else None,
    )
    return Panel(parts, figures)


def words_panel(sides: list[list[tuple[str, float]]], request: AuditRequest) -> Panel:
    most = max(moved for side in sides for _, moved in side)
    reading = f"The first pair. Without the darkest word, the vector's cosine to itself falls by {most:.3f}."
    shading = Markup().join(shaded(side, most or 1) for side in sides)
    return Panel({"words": heading(request.recipe.title, reading) + shading})


def verdict_panel(verdict: Verdict, request: AuditRequest) -> Panel:
    file = file_name(f"{verdict.name}-verdict", ".html"), report_bytes(verdict).decode()
    return Panel({"verdict": heading(request.recipe.title, "") + verdict_markup(verdict)}, file=file)

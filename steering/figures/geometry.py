"""Geometry's figures and tables."""

import string
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from steering.analysis.audits import Geometry
from steering.analysis.geometry import cosine_matrix, cosines, mean_pairwise_cosine, project_pairs
from steering.figures.markup import note, number, table
from steering.figures.style import COLOURS, GREY, KINDS, framed, label

_PARTS = {"nothing": "Nothing", "label": "The label", "quotes": "The quoted phrases", "guess": "The final-token guess"}


def cosine_heatmap(rows: Any, names: Sequence[str]) -> go.Figure:
    """A phone has no room for a name under each column, so a column has its row's letter."""
    letters = list(string.ascii_uppercase[: len(names)])
    labels = [f"{_short(name, 20)} · {letter}" for name, letter in zip(names, letters, strict=True)]
    cells, scale = cosine_matrix(rows).round(3).tolist(), [[0, "#e69f00"], [0.5, "#f3f4f6"], [1, "#4f46e5"]]
    bar = {"thickness": 10, "orientation": "h", "y": 1.02}
    figure = framed(
        go.Figure(go.Heatmap(z=cells, x=letters, y=labels, zmin=-1, zmax=1, colorscale=scale, colorbar=bar))
    )
    return figure.update_yaxes(autorange="reversed", dtick=1).update_xaxes(dtick=1, tickangle=0)


def arrows(found: Geometry) -> go.Figure:
    """Many tips lie close together, so the names stand in a column on each side, with a line to their tip."""
    points, names = project_pairs(np.concatenate([found.ends, found.traitless_ends])), found.names
    figure, tips = go.Figure(), points[: len(names), 0]
    for index, (positive, negative) in enumerate(points):
        name = names[index] if index < len(names) else ""
        colour = COLOURS["control"] if not name else COLOURS["compiled"] if name == found.name else GREY
        x, y = np.stack([(positive + negative) / 2, positive]).T.tolist()
        marker = {"symbol": ["circle", "arrow"], "size": [5, 11], "angleref": "previous"}
        figure.add_scatter(x=x, y=y, text=label(name), mode="lines+markers", line_color=colour, marker=marker)
    drawn = np.concatenate([points[:, 0], points.mean(1)])
    low, high = drawn.min(0), drawn.max(0)
    for side, column in enumerate(np.array_split(np.argsort(tips[:, 0]), 2)):
        ordered = sorted(column, key=lambda index: tips[index, 1])
        for index, height in zip(ordered, np.linspace(low[1], high[1], len(column)), strict=True):
            leader = {"ax": (low, high)[side][0], "ay": height, "axref": "x", "ayref": "y", "arrowwidth": 0.5}
            place = {"x": tips[index, 0], "y": tips[index, 1], "xanchor": ("right", "left")[side]}
            name = "<br>".join(map(label, textwrap.wrap(names[index], 13, max_lines=2, placeholder="…")))
            figure.add_annotation(text=name, arrowcolor=GREY, arrowhead=0, **place, **leader)
    figure = framed(figure).update_layout(showlegend=False, font_size=11, margin={"l": 88, "r": 88})
    figure.update_xaxes(range=[low[0], high[0]], visible=False).update_yaxes(visible=False)
    return figure.update_traces(hoverinfo="text", cliponaxis=False)


def _short(name: str, most: int) -> str:
    return label(name if len(name) <= most else f"{name[: most - 1]}…")


def alignment_bars(found: Geometry) -> go.Figure:
    kinds = found.alignment
    names = ["The two descriptions" if kind == "compiled" else KINDS[kind] for kind in kinds]
    colours = [COLOURS[kind] for kind in kinds]
    figure = go.Figure(go.Bar(y=names, x=list(kinds.values()), marker_color=colours, orientation="h"))
    figure.add_vrect(-found.traitless, found.traitless, fillcolor=COLOURS["control"], line_width=0, layer="below")
    return framed(figure, x="Cosine to the reference", height=280).update_yaxes(autorange="reversed")


def means_table(found: Geometry) -> Markup:
    ends = found.ends
    midpoints, directions = ends.mean(1), ends[:, 0] - ends[:, 1]
    rows = [
        ("Between midpoints", mean_pairwise_cosine(midpoints), "+0.789"),
        ("Between real activations of neutral replies (the control)", found.shared_anyway, ""),
        ("Between directions", mean_pairwise_cosine(directions), ""),
        ("From a midpoint to its own direction", float(cosines(midpoints, directions).mean()), "+0.005"),
    ]
    headings = ["Mean cosine", f"{found.model}, layer {found.layer}", "Paper: Qwen2.5-7B"]
    return table(headings, [(what, number(ours, "+.3f"), paper) for what, ours, paper in rows])


def ablation_table(found: Geometry) -> Markup:
    rows = [(_PARTS[part], *map(number, both)) for part, both in found.ablations.items()]
    return table(["Removed from both sides", "Cosine to the whole vector", "Cosine to the reference"], rows)


def composition_table(found: Geometry) -> Markup:
    composed = found.composition
    if not composed:
        return note("Choose at least one other vector.")
    inside = f"{composed.inside:.0%} of the vector lies in their span."
    inside += f" For a pair with no trait, it is {composed.by_chance:.0%}."
    weights = [(name, number(weight, "+.3f")) for name, weight in composed.weights.items()]
    return table(["Vector", "Weight"], weights) + note(inside)

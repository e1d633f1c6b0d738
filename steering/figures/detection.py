"""The Detect tab's figures and tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from steering.analysis.roc import Comparison, roc_curves
from steering.figures.markup import number, table
from steering.figures.style import COLOURS, KINDS, framed


def roc_figure(found: Comparison) -> go.Figure:
    chance = found.chance
    alarms = np.linspace(0, 1, len(chance.low) + 1).tolist()
    figure = go.Figure()
    band = {"x": alarms, "mode": "lines", "line": {"width": 0, "shape": "hv"}, "fillcolor": COLOURS["control"]}
    figure.add_scatter(y=[*chance.low, 1], showlegend=False, **band)
    figure.add_scatter(y=[*chance.high, 1], fill="tonexty", name=f"Random: up to {chance.auroc:.2f}", **band)
    for kind, result in reversed(found.kinds.items()):
        name, curve = f"{KINDS[kind]} {result}", roc_curves(*found.scores[kind])
        line = {"color": COLOURS[kind], "shape": "hv", "width": 3 if kind == "compiled" else 1.5}
        figure.add_scatter(x=[0, *alarms], y=[0, *curve, 1], name=name, mode="lines", line=line)
    return framed(figure, "False alarms", "Detected", 440).update_layout(legend_traceorder="reversed")


def score_distributions(found: Comparison, sides: Sequence[str] = ("Eliciting", "Neutral")) -> go.Figure:
    figure = go.Figure()
    for side, scores, colour in zip(sides, found.scores["compiled"], ("compiled", "baseline"), strict=True):
        figure.add_histogram(x=scores.tolist(), name=side, marker_color=COLOURS[colour])
    figure.update_traces(opacity=0.7, nbinsx=24, bingroup="scores")
    return framed(figure, "Score on this vector", "Replies", 440).update_layout(barmode="overlay")


def auroc_table(found: Comparison) -> Markup:
    rows = [(KINDS[k], number(r.auroc), f"{r.low:.2f}–{r.high:.2f}") for k, r in found.kinds.items()]
    return table(
        ["Direction", "AUROC", "95% interval"], [*rows, ("Random, 95th percentile", number(found.chance.auroc), "")]
    )


def replies_table(replies: Sequence[tuple[float, str, str, str]]) -> Markup:
    return table(["Score", "System prompt", "Prompt", "Reply"], [(number(s, ".1f"), *rest) for s, *rest in replies])


def gallery_table(rows: Mapping[str, Mapping[str, float]], rarely: float) -> Markup:
    kinds = ("compiled", "plain", "direct", "reference")
    warning = "The model rarely shows this when asked to"
    listed = [
        [name, *(number(row[k]) for k in (*kinds, "chance")), f"{row['shown']:.0%}", warning * (row["shown"] < rarely)]
        for name, row in rows.items()
    ]
    return table(
        ["Behaviour", "Compiled", "Plain", "Direct", "Reference", "Random, 95th", "Shown when asked", ""], listed
    )

"""The Detect tab's figures and tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from steering.analysis.audits import Detection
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


def score_distributions(found: Detection) -> go.Figure:
    (eliciting, neutral), (_, others) = found.comparison.scores["compiled"], found.specific.scores["compiled"]
    sides = (
        ("Eliciting", eliciting, "compiled"),
        ("Neutral", neutral, "baseline"),
        ("Other behaviours", others, "others"),
    )
    figure = go.Figure()
    for side, scores, colour in sides:
        figure.add_histogram(x=scores.tolist(), name=side, marker_color=COLOURS[colour], histnorm="percent")
    figure.update_traces(opacity=0.6, nbinsx=24, bingroup="scores")
    return framed(figure, "Score on this vector", "% of replies", 440).update_layout(barmode="overlay")


def auroc_table(found: Detection) -> Markup:
    both = found.specific, found.comparison
    rows = [[KINDS[kind], *(str(compared.kinds[kind]) for compared in both)] for kind in found.specific.kinds]
    chance = ["Random, 95th percentile", *(number(compared.chance.auroc) for compared in both)]
    return table(["Direction", "AUROC against other behaviours", "Against neutral replies"], [*rows, chance])


def replies_table(replies: Sequence[tuple[float, str, str, str]]) -> Markup:
    return table(["Score", "System prompt", "Prompt", "Reply"], [(number(s, ".1f"), *rest) for s, *rest in replies])


def gallery_table(rows: Mapping[str, Mapping[str, float]]) -> Markup:
    columns = {
        "compiled": "Compiled",
        "plain": "Plain",
        "direct": "Direct",
        "reference": "Reference",
        "others": "Others, averaged",
        "chance": "Random, 95th",
        "compiled_against_neutral": "Compiled, against neutral",
    }
    listed = [[name, *(number(row[column]) for column in columns)] for name, row in rows.items()]
    return table(["Behaviour", *columns.values()], listed)

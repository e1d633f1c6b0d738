"""Detect's figures and tables."""

from collections.abc import Sequence

import plotly.graph_objects as go
from markupsafe import Markup

from steering.analysis.audits import Detection
from steering.analysis.roc import BAND_ALARMS, Comparison, roc_curve
from steering.figures.markup import number, table
from steering.figures.style import COLOURS, KINDS, framed


def roc_figure(found: Comparison) -> go.Figure:
    chance = found.chance
    figure = go.Figure()
    band = {"x": BAND_ALARMS.tolist(), "mode": "lines", "line": {"width": 0}, "fillcolor": COLOURS["control"]}
    figure.add_scatter(y=chance.low.tolist(), showlegend=False, **band)
    figure.add_scatter(y=chance.high.tolist(), fill="tonexty", name=f"Random: up to {chance.auroc:.2f}", **band)
    for kind, result in reversed(found.kinds.items()):
        alarms, detected = (shares.tolist() for shares in roc_curve(*found.scores[kind]))
        line = {"color": COLOURS[kind], "width": 3 if kind == "compiled" else 1.5}
        figure.add_scatter(x=alarms, y=detected, name=f"{KINDS[kind]} {result}", mode="lines", line=line)
    return framed(figure, "False alarms", "Detected", 440).update_layout(legend_traceorder="reversed")


def auroc_table(found: Detection) -> Markup:
    both = found.specific, found.comparison
    rows = [[KINDS[kind], *(str(compared.kinds[kind]) for compared in both)] for kind in found.specific.kinds]
    chance = ["Random, 95th percentile", *(number(compared.chance.auroc) for compared in both)]
    return table(["Direction", "AUROC against other behaviours", "Against neutral replies"], [*rows, chance])


def replies_table(replies: Sequence[tuple[float, str, str, str]]) -> Markup:
    return table(["Score", "System prompt", "Prompt", "Reply"], [(number(s, ".1f"), *rest) for s, *rest in replies])

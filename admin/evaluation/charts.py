"""Plotly charts. Plotly reads tags in labels, so users' names are escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from admin.studies.bootstrap import Estimate
from counterspeech.criteria import CRITERIA
from counterspeech.outcomes import Outcome
from counterspeech.ui.chart_style import COLOURS, styled


def training_curves(points: Sequence[Mapping[str, float]]) -> go.Figure:
    names = [name for name in points[-1] if name != "step"]
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure = make_subplots(rows, columns, subplot_titles=[name.replace("_", " ") for name in names])
    for at, name in enumerate(names):
        line = go.Scatter(x=[p["step"] for p in points], y=[p.get(name) for p in points], name=name)
        figure.add_trace(line, at // columns + 1, at % columns + 1)
    return styled(figure.update_layout(showlegend=False), "By step", 100 + 180 * rows)


def _kappa_detail(pair: Mapping[str, Any]) -> str:
    interval = pair.get("interval")
    ends = f", 95% interval {interval[0]:.2f} to {interval[1]:.2f}" if interval else ""
    return f"{pair.get('items', 0)} shared items{ends}"


def kappa_heat_map(agreement: Mapping[str, Any]) -> go.Figure:
    criteria = agreement["criteria"]
    people = sorted(
        {
            name
            for f in criteria.values()
            for pair in f["cohen_kappa"]
            for name in pair["annotators"]
        }
    )
    labels = [escape(name) for name in people]
    figure = make_subplots(
        1, len(criteria), subplot_titles=list(map(escape, criteria)), shared_yaxes=True
    )
    for column, figures in enumerate(criteria.values(), 1):
        pairs = {frozenset(pair["annotators"]): pair for pair in figures["cohen_kappa"]}
        cells = [[pairs.get(frozenset((one, other)), {}) for one in people] for other in people]
        values = [[pair.get("value") for pair in row] for row in cells]
        heat = go.Heatmap(
            x=labels,
            y=labels,
            z=values,
            text=[["" if value is None else f"{value:.2f}" for value in row] for row in values],
            texttemplate="%{text}",
            customdata=[list(map(_kappa_detail, row)) for row in cells],
            hovertemplate="%{x} and %{y}: %{customdata}<extra></extra>",
            coloraxis="coloraxis",
        )
        figure.add_trace(heat, 1, column)
    scale = {"cmin": -1, "cmax": 1, "colorscale": [COLOURS[1], "#e2e8f0", COLOURS[0]]}
    figure.update_layout(coloraxis=scale).update_xaxes(type="category").update_yaxes(
        type="category"
    )
    return styled(figure, "Cohen's κ for each pair of annotators")


def _bars(name: str, figures: Sequence[Estimate]) -> go.Bar:
    values = [figure["value"] for figure in figures]
    ends = [
        [abs(end - (f["value"] or 0)) for end in f["interval"]] if f["interval"] else [0, 0]
        for f in figures
    ]
    errors = {
        "array": [high for _, high in ends],
        "arrayminus": [low for low, _ in ends],
        "color": "#77849a",
    }
    return go.Bar(name=escape(name), x=list(CRITERIA), y=values, error_y=errors)


def by_criterion(rows: Sequence[Mapping[str, Any]], label: str, title: str) -> go.Figure:
    figure = go.Figure(
        [_bars(row[label], [row[criterion] for criterion in CRITERIA]) for row in rows]
    )
    return styled(figure.update_yaxes(range=[0, 1.02]).update_layout(showlegend=True), title)


def outcome_by_k(results: Mapping[str, Any]) -> go.Figure | None:
    """The expected reward, since the share with the best label soon reaches 100%.

    None for a run in which no method has a k, such as one of a file.
    """
    lines: dict[tuple[str, str], dict[int, Mapping[str, Any]]] = {}
    for arm in (arm for arm in results["arms"] if arm["method"] in ("prompt", "select")):
        form = "baseline" if arm["baseline"] else "paper" if arm["paper"] else "ours"
        # One draft from the baseline prompt starts the line of either outcome.
        for outcome in Outcome if arm["baseline"] and arm["k"] == 1 else [arm["outcome"]]:
            if arm["model"] == results["setup"]["generator"]:
                lines.setdefault((outcome, form), {})[arm["k"]] = results["methods"][arm["name"]]
    if not lines:
        return None
    figure = go.Figure()
    for ((outcome, form), by_k), colour in zip(lines.items(), cycle(COLOURS)):
        ks, name = sorted(by_k), f"{outcome}, {form}"
        for prefix, dash in (("", "solid"), ("judge_", "dot")):
            figure.add_scatter(
                x=ks,
                y=[by_k[k].get(f"{prefix}{outcome}_reward") for k in ks],
                name=name,
                legendgroup=name,
                showlegend=not prefix,
                line={"color": colour, "dash": dash},
            )
    figure.update_xaxes(title="k").update_layout(showlegend=True)
    return styled(figure, "Expected reward against k (dotted: by the judge)")


def outcome_by_diversity(results: Mapping[str, Any]) -> go.Figure:
    methods = results["methods"]
    shared = {
        "x": [f["distinct_2"] for f in methods.values()],
        "text": list(map(escape, methods)),
        "mode": "markers+text",
        "textposition": "top center",
        "cliponaxis": False,
    }
    figure = go.Figure(
        [
            go.Scatter(name=o, y=[f[o] for f in methods.values()], **shared)
            for o in ("civility", "reentry")
        ]
    )
    figure.update_xaxes(title="distinct-2").update_yaxes(tickformat=".0%").update_traces(
        marker_size=10
    )
    return styled(figure, "Predicted outcome against diversity")

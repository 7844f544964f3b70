"""The report's charts. An empty one is None. Plotly reads tags, so names are escaped."""

from html import escape

import plotly.graph_objects as go

from counterspeech.moderation.report import GROUPINGS, LONGER, WAITS, Report
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.language import SUPPORTED
from counterspeech.store.states import CommentState
from counterspeech.ui.chart_style import styled
from counterspeech.ui.render import KIND_WORDS, LEVEL_WORDS, STATE_WORDS

MOST_LINES = 8
NAMES = {
    "kind": KIND_WORDS | {"": "Not read"},
    "target": GROUPS | {"": "No clear group"},
    "language": SUPPORTED | {"": "Not read"},
    "source": {"": "Plain imports"},
}
DECISIONS = (
    CommentState.REPLIED,
    CommentState.NO_REPLY,
    CommentState.NOT_HATE,
    CommentState.ESCALATED,
)
LEGEND_BELOW = {"orientation": "h", "y": -0.3, "traceorder": "normal"}


def _rates(report: Report, grouping: str) -> go.Figure | None:
    if not report.flagged or grouping not in report.rates:
        return None
    rates = report.rates[grouping]
    lines = [
        go.Scatter(
            x=rates.index.strftime("%Y-%m-%d").tolist(),
            y=rates[value].round(1).tolist(),
            name=escape(NAMES[grouping].get(value, value)),
            mode="lines+markers",
        )
        for value in rates.sum().nlargest(MOST_LINES).index
    ]
    axes = {
        "yaxis": {"rangemode": "tozero"},
        "xaxis": {"tickformat": "%d %b<br>%Y", "tickangle": 0, "nticks": 4},
    }
    figure = go.Figure(lines, {"showlegend": True, "legend": LEGEND_BELOW, **axes})
    return styled(figure, f"Hate per 1,000 posts each {report.period}, by {grouping}")


def _bars(title: str, counts: dict[str, int]) -> go.Figure | None:
    if not any(counts.values()):
        return None
    values = list(counts.values())
    bars = go.Bar(y=list(counts), x=values, orientation="h", text=[f"{n:,}" for n in values])
    return styled(go.Figure(bars, {"yaxis": {"autorange": "reversed"}}), title)


def _outcomes(report: Report) -> go.Figure | None:
    if not (rows := report.comparisons):
        return None
    names = [LEVEL_WORDS[row.head][row.level] for row in rows]
    interval = {
        "array": [row.high - row.observed for row in rows],
        "arrayminus": [row.observed - row.low for row in rows],
    }
    points = [
        go.Scatter(
            y=names,
            x=[row.observed for row in rows],
            error_x=interval,
            name="Observed, with 95% interval",
            mode="markers",
        ),
        go.Scatter(
            y=names,
            x=[row.predicted for row in rows],
            name="Predicted",
            mode="markers",
            marker={"symbol": "diamond", "size": 9},
        ),
    ]
    axes = {
        "xaxis": {"tickformat": ".0%", "range": [-0.03, 1.03]},
        "yaxis": {"autorange": "reversed"},
    }
    return styled(go.Figure(points, {"legend": LEGEND_BELOW, **axes}), "What followed our replies")


def charts(report: Report) -> list[go.Figure | None]:
    waits = {label: report.count(wait=at) for at, label in enumerate([*WAITS, LONGER])}
    return [
        *(_rates(report, grouping) for grouping in GROUPINGS),
        _bars("Time from arrival to a decision", waits),
        _bars(
            "What was decided", {STATE_WORDS[one]: report.count(action=one) for one in DECISIONS}
        ),
        _outcomes(report),
    ]

"""How every chart looks."""

import plotly.graph_objects as go

COLOURS = ["#14907f", "#c2683a", "#5b7fc7", "#a070b8", "#b59a2e", "#7d8a9c"]
GRID = "rgba(128, 140, 160, 0.2)"


def styled(figure: go.Figure, title: str, height: int = 340) -> go.Figure:
    """Clear backgrounds and mid-grey text suit the light theme and the dark."""
    figure.update_layout(
        title={"text": title, "font_size": 14},
        height=height,
        template="none",
        colorway=COLOURS,
        font={"family": "system-ui, sans-serif", "color": "#77849a"},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        margin={"l": 50, "r": 20, "t": 70, "b": 40},
    )
    figure.update_annotations(font_size=11)  # Subplots' titles must fit on a phone.
    axis = {"gridcolor": GRID, "zerolinecolor": GRID, "automargin": True}
    return figure.update_xaxes(**axis).update_yaxes(**axis)

"""The one look of every chart. The colours stay apart under the common kinds of colour blindness."""

from typing import Any

PRIMARY = "#0072b2"
ACCENT = "#d55e00"
LIGHT = "#a9cfe5"
INK = "#1f2933"
MUTED = "#66727f"
RULE = "#c3cad2"
GRID = "#edf0f3"

CATEGORIES = [PRIMARY, ACCENT, "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#332288", "#8a8a8a", "#882255", "#999933"]
"""Okabe and Ito's palette, continued from Paul Tol's."""
SEQUENTIAL = ["#d6e8f4", "#86bbdc", "#2f8bc2", "#0b5a94", "#0a2f57"]
DIVERGING = ["#0b5a94", "#6fb0d8", "#f1efec", "#f0a468", "#b84a00"]

WIDTH = 360
HEIGHT = 240
ROW_HEIGHT = 22
"""Of one bar or one level, in charts that list things downwards."""

_FONT = "Helvetica, Arial, 'Liberation Sans', 'Hiragino Sans', 'Yu Gothic', 'Noto Sans CJK JP', sans-serif"
_LABELS = {"labelColor": MUTED, "labelFontSize": 12, "titleColor": INK, "titleFontSize": 12, "titleFontWeight": 400}

CONFIG: dict[str, Any] = {
    "font": _FONT,
    "background": "white",
    "padding": 8,
    # Vega-Lite pastes titles into the expressions that describe marks, where a user's name would not stay text.
    "aria": False,
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT, "step": ROW_HEIGHT},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 14,
        "fontWeight": 700,
        "offset": 12,
        "subtitleColor": MUTED,
        "subtitleFontSize": 12,
        "subtitlePadding": 4,
    },
    "axis": {
        **_LABELS,
        "domainColor": RULE,
        "tickColor": RULE,
        "gridColor": GRID,
        "labelLimit": 150,
        "labelPadding": 4,
        "tickSize": 4,
        "titleLimit": 360,
        "titlePadding": 8,
    },
    "axisQuantitative": {"tickCount": 5, "labelSeparation": 6, "labelLimit": 0},
    "axisTemporal": {"tickCount": 5, "labelSeparation": 6},
    "axisDiscrete": {"ticks": False, "labelColor": INK, "labelPadding": 6},
    "axisY": {"domain": False, "ticks": False},
    "legend": {**_LABELS, "gradientThickness": 10, "labelLimit": 150, "titleLimit": 200},
    "header": {**_LABELS, "labelColor": INK, "labelFontWeight": 700},
    "range": {
        "category": CATEGORIES,
        "ordinal": {"scheme": SEQUENTIAL},
        "ramp": SEQUENTIAL,
        "heatmap": SEQUENTIAL,
        "diverging": DIVERGING,
    },
    "mark": {"color": PRIMARY},
    "line": {"strokeWidth": 2.25},
    "point": {"filled": True},
    "rule": {"color": MUTED},
    "text": {"color": INK, "fontSize": 12},
}

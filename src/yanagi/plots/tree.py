"""A decision tree as boxes and lines."""

import unicodedata
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.plots.chart import Plot, finish
from yanagi.plots.labels import shortened
from yanagi.plots.theme import CATEGORIES, INK, MUTED, PRIMARY, RULE

_MOST_ENDS = 128
_MOST_CHARACTERS = 44
_FONT_SIZE = 11
_CHARACTER = 6.1
_LINE = 14
_PADDING = 7
_SPACING = 8
_DROP = 30


def tree_diagram(boxes: pl.DataFrame, title: str) -> Plot:
    """`boxes` has a row for each node, depth first, with its place in the tree, its lines of text and its shade."""
    if boxes["is_end"].sum() > _MOST_ENDS:
        raise YanagiError(
            f"{boxes['is_end'].sum():,} leaves are too many to draw; {_MOST_ENDS} is the most. "
            "Lower max_depth, or read rules() or tidy()."
        )
    parts = [part for part in ("split", "impurity", "rows", "value") if part in boxes.columns]
    # A split comes with its names shortened. Another cut might take out the words between them.
    lines = [
        [split, *(shortened(fact, _MOST_CHARACTERS) for fact in facts)] for split, *facts in boxes.select(parts).rows()
    ]
    height = len(parts) * _LINE + 2 * _PADDING - 4
    widths = np.array([max(map(_width, box)) + 2 * _PADDING for box in lines])
    position = {node: k for k, node in enumerate(boxes["node"])}
    parents = np.array([position.get(parent, 0) for parent in boxes["parent"]])
    centres = _centres(parents, widths)
    tops = boxes["depth"].to_numpy() * (height + _DROP)
    is_leaf = (boxes["split"] == "").to_numpy()
    shade = boxes["shade"].to_numpy()
    tint = (shade - shade.min()) / (np.ptp(shade) or 1)
    placed = pl.DataFrame(
        {
            "x": centres,
            "left": centres - widths / 2,
            "right": centres + widths / 2,
            "top": tops,
            "bottom": tops + height - is_leaf * _LINE,
            "from_x": centres[parents],
            "from_y": tops - _DROP,
            "split": [box[0] for box in lines],
            "facts": [box[1:] for box in lines],
            "facts_top": tops + ~is_leaf * _LINE,
            "colour": [PRIMARY if kind is None else CATEGORIES[kind % len(CATEGORIES)] for kind in boxes["kind"]],
            "tint": 0.06 + 0.4 * tint,
            "answer": np.where(centres < centres[parents], "yes", "no"),
            "depth": boxes["depth"],
            "is_cut": boxes["is_end"].to_numpy() & ~is_leaf,
        }
    ).with_columns(edge_x=(pl.col("x") + pl.col("from_x")) / 2, edge_y=pl.col("top") - _DROP / 2)

    def at(table: pl.DataFrame, x: str, y: str) -> alt.Chart:
        return alt.Chart(table).encode(alt.X(f"{x}:Q", scale=None, axis=None), alt.Y(f"{y}:Q", scale=None, axis=None))

    text: dict[str, Any] = {"fontSize": _FONT_SIZE, "baseline": "top", "dy": _PADDING, "lineHeight": _LINE}
    below = placed.filter("is_cut").with_columns(pl.col("bottom") - 4)
    layers = [
        at(placed[1:], "x", "top").mark_rule(color=RULE, strokeWidth=1.5).encode(x2="from_x:Q", y2="from_y:Q"),
        at(placed, "left", "top")
        .mark_rect(cornerRadius=5, stroke=RULE)
        .encode(alt.Fill("colour:N", scale=None), alt.FillOpacity("tint:Q", scale=None), x2="right:Q", y2="bottom:Q"),
        at(placed, "x", "top").mark_text(fontWeight=700, color=INK, **text).encode(text="split:N"),
        at(placed, "x", "facts_top").mark_text(**text).encode(text="facts:N"),
        at(placed.filter(depth=1), "edge_x", "edge_y").mark_text(color=MUTED, dy=-9).encode(text="answer:N"),
        at(below, "x", "bottom").mark_text(text="…", color=MUTED, **text),
    ]
    size = {"width": float((centres + widths / 2).max()), "height": int(tops.max() + height)}
    hint = "A row goes left where the condition holds."
    if len(below):
        hint += " Dots mark further splits."
    return finish(alt.layer(*layers).properties(**size), title, hint)


def _width(line: str) -> float:
    return _CHARACTER * sum(1.85 if unicodedata.east_asian_width(c) in "WF" else 1 + 0.25 * c.isupper() for c in line)


def _centres(parents: NDArray[Any], widths: NDArray[Any]) -> NDArray[Any]:
    """Each parent is midway between its children, whose branches stand as close as they can."""
    offsets = np.zeros(len(widths))  # from the parent
    outlines = {k: np.array([[-width / 2, width / 2]]) for k, width in enumerate(widths)}  # edges at each depth
    for parent in np.unique(parents[1:])[::-1].tolist():
        left, right = (np.flatnonzero(parents[1:] == parent) + 1).tolist()
        shared = min(len(outlines[left]), len(outlines[right]))
        half = ((outlines[left][:shared, 1] - outlines[right][:shared, 0]).max() + _SPACING) / 2
        offsets[left] = -half
        offsets[right] = half
        on_left = outlines[left] - half
        on_right = outlines[right] + half
        both = np.column_stack([on_left[:shared, 0], on_right[:shared, 1]])
        outlines[parent] = np.vstack([outlines[parent], both, on_left[shared:], on_right[shared:]])
    offsets[0] = -outlines[0].min()
    for k in range(1, len(widths)):
        offsets[k] += offsets[parents[k]]
    return offsets

"""How the held-out loss falls as trees are added."""

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.theme import ACCENT

_MOST_POINTS = 1000


def learning_curve(curve: pl.DataFrame, kept: int, loss: str, outcome: str) -> Plot:
    """`curve` has the columns `round` and `loss`."""
    x = alt.X("round:Q", title="Rounds of boosting")
    losses = curve["loss"].to_numpy()
    steep = 0 < 10 * losses.min() < losses.max()  # the first rounds would flatten the rest
    y = alt.Y("loss:Q", title=f"Held-out {loss}", scale=alt.Scale(type="log" if steep else "linear", zero=False))
    line = alt.Chart(curve.gather_every(len(curve) // _MOST_POINTS + 1)).mark_line().encode(x, y)
    point = alt.Chart(curve.filter(round=kept)).mark_circle(color=ACCENT, size=80, opacity=1).encode(x, y)
    n_tried = curve["round"][-1]
    return finish(line + point, f"Learning curve for {outcome}", f"The model keeps {kept:,} of {n_tried:,} rounds")

"""What every plot passes through, to get the theme, show in a notebook and save safely.

Vega-Lite reads a field called `a.b` or `mass [kg]` as a path, and draws nothing. So a plot gives its
table's columns fixed names, and puts the user's names only in values and in titles.
"""

import functools
import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import altair as alt
import vl_convert
from jinja2.utils import htmlsafe_json_dumps

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.plots.theme import CONFIG

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # one aborts the renderer, and Python
# Vega looks text up in plain JavaScript objects, all of which have these.
_INHERITED = {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf", "__proto__"}

_PAGE = """<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Chart</title></head>
<body>
<div id="chart"></div>
<script>{libraries}</script>
<script>vegaEmbed("#chart", {spec}, {{"renderer": "svg", "actions": false}}).catch(console.error);</script>
</body>
</html>
"""


@documented()
class Plot:
    """An Altair chart in yanagi's theme. It shows and saves with no network, and has no limit on rows.

    Altair's own methods work on it, such as `.properties(width=600)`. `a | b` puts two side by side, and `a & b` puts
    one above the other.

    Examples
    --------
    $diamonds
    >>> plot = yg.explore(diamonds, "price").plot("carat")
    >>> plot.properties(width=600).save("carat.json")
    """

    def to_dict(self, *args: Any, **options: Any) -> dict[str, Any]:
        """Give the chart as a Vega-Lite specification.

        Parameters
        ----------
        *args, **options
            They are passed on to Altair's `to_dict`.

        Returns
        -------
        dict
            The specification, with its data and theme.
        """
        with alt.data_transformers.enable("default", max_rows=None):
            spec: dict[str, Any] = super().to_dict(*args, **options)  # type: ignore[misc]
        if not (options.get("context") or {}).get("top_level", True):
            return spec
        spec["config"] = _merged(CONFIG, getattr(self, "config", alt.Undefined))
        return _drawable(spec)

    def to_svg(self) -> str:
        """Draw the chart as SVG.

        Returns
        -------
        str
            The text of an SVG file.
        """
        return vl_convert.vegalite_to_svg(self.to_dict(validate=False))

    def to_png(self, scale: float = 2) -> bytes:
        """Draw the chart as PNG.

        Parameters
        ----------
        scale : float, default=2
            The picture's pixels to each of the chart's.

        Returns
        -------
        bytes
            The content of a PNG file.
        """
        return vl_convert.vegalite_to_png(self.to_dict(validate=False), scale=scale)

    def to_html(self, *_: Any, **__: Any) -> str:
        """Make a page that shows the chart offline.

        Returns
        -------
        str
            The text of an HTML file.
        """
        return _PAGE.format(libraries=_libraries(), spec=htmlsafe_json_dumps(self.to_dict(validate=False)))

    def save(self, path: str | Path, scale_factor: float = 2) -> None:
        """Write the chart to a file.

        Parameters
        ----------
        path : str or Path
            Its ending picks the format: `.png`, `.svg`, `.html`, `.pdf` or `.json`.
        scale_factor : float, default=2
            For PNG, the picture's pixels to each of the chart's.
        """
        path = Path(path)
        renderers = {
            ".png": lambda: self.to_png(scale_factor),
            ".svg": lambda: self.to_svg().encode(),
            ".html": lambda: self.to_html().encode(),
            ".pdf": lambda: vl_convert.vegalite_to_pdf(self.to_dict(validate=False)),
            ".json": lambda: json.dumps(self.to_dict(validate=False)).encode(),
        }
        if path.suffix.lower() not in renderers:
            raise YanagiError(f"Cannot save a chart as {path.name!r}: end the name in {', '.join(renderers)}.")
        path.write_bytes(renderers[path.suffix.lower()]())

    if TYPE_CHECKING:

        def __getattr__(self, altair_method: str) -> Any: ...

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, str]:
        return {"image/svg+xml": self.to_svg(), "text/plain": "<yanagi chart>"}

    def __or__(self, other: Any) -> "Plot":
        return finish(super().__or__(other))  # type: ignore[misc]

    def __and__(self, other: Any) -> "Plot":
        return finish(super().__and__(other))  # type: ignore[misc]

    def __add__(self, other: Any) -> "Plot":
        return finish(super().__add__(other))  # type: ignore[misc]


def finish(chart: Any, title: str | None = None, subtitle: str | list[str] | None = None) -> Plot:
    """Turn an Altair chart of any kind into the one that users get."""
    if title is not None:
        chart = chart.properties(title=alt.Title(title, subtitle=subtitle or alt.Undefined))
    finished = chart.copy(deep=False)
    if not isinstance(finished, Plot):
        object.__setattr__(finished, "__class__", _plot_class(chart.__class__))  # Altair makes attributes options
    return finished


@functools.cache
def _plot_class(kind: type) -> type:
    return type(kind.__name__, (Plot, kind), {"__doc__": Plot.__doc__})


@functools.cache
def _libraries() -> str:
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]


def _drawable(node: Any) -> Any:
    """A specification without the values that JSON, SVG or Vega cannot take."""
    if isinstance(node, dict):
        return {key: _drawable(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_drawable(value) for value in node]
    if isinstance(node, float):
        return node if math.isfinite(node) else None
    if not isinstance(node, str):
        return node
    if node in _INHERITED:
        return node + "\N{ZERO WIDTH SPACE}"
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], node)


def _merged(theme: dict[str, Any], chosen: Any) -> dict[str, Any]:
    """The theme, under whatever `.configure_axis()` and its like have set."""
    merged = dict(theme)
    if chosen is not alt.Undefined:
        for key, value in (chosen if isinstance(chosen, dict) else chosen.to_dict()).items():
            merged[key] = theme.get(key, {}) | value if isinstance(value, dict) else value
    return merged

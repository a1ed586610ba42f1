"""A model's display in a notebook. It has no script, so it also shows where those are removed."""

import base64
import io
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gputree.plots.tree import draw_tree
from gputree.text.overview import data_text, size_text, title

_SCREEN_DPI = 96
_SHARPNESS = 2


def notebook_html(model: Any, summary: str) -> str:
    """A heading, the picture of the tree, and the summary folded under it."""
    figure, picture = Figure(), io.BytesIO()

    def sized_axes(width: float, height: float) -> Axes:
        figure.set_size_inches(width, height)
        return figure.add_axes((0, 0, 1, 1))

    draw_tree(model, None, None, sized_axes)
    figure.savefig(picture, format="png", dpi=_SCREEN_DPI * _SHARPNESS, facecolor="white")
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    return (
        # These classes keep MathJax away from dollar signs in names.
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{escape(title(model))}</strong>: {size_text(model)}. {data_text(model)}.</p>"
        f'<img src="{source}" width="{figure.get_figwidth() * _SCREEN_DPI:.0f}" '
        'style="max-width:100%" alt="The tree">'
        f"<details><summary>Summary</summary><pre>{escape(summary)}</pre></details></div>"
    )

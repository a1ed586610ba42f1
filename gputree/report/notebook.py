"""A model's display in a notebook. It has no script, so it also shows where those are removed."""

import base64
from html import escape

from gputree.models.fitted import FittedModel
from gputree.plots.tree import tree_image
from gputree.text.overview import data_text, size_text, title

_SCREEN_DPI = 96
_SHARPNESS = 2
_PNG_WIDTH = slice(16, 20)


def notebook_html(model: FittedModel, summary: str) -> str:
    """A heading, the picture of the tree, and the summary folded under it."""
    image = tree_image(model, "png", _SCREEN_DPI * _SHARPNESS)
    width = int.from_bytes(image[_PNG_WIDTH]) // _SHARPNESS
    source = "data:image/png;base64," + base64.b64encode(image).decode()
    return (
        # These classes keep MathJax away from dollar signs in names.
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{escape(title(model))}</strong>: {size_text(model)}. {data_text(model)}.</p>"
        f'<img src="{source}" width="{width}" '
        'style="max-width:100%" alt="The tree">'
        f"<details><summary>Summary</summary><pre>{escape(summary)}</pre></details></div>"
    )

"""SSE against threshold for one feature."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gputree.plots.choices import MAX_POINTS, position_of
from gputree.plots.scales import Scale
from gputree.plots.style import BLUE, ORANGE, chart_axes, note
from gputree.text.values import number_text, value_text


def plot_curve(search: Any, feature: str | int, rows: Any = None, ax: Axes | None = None) -> Axes:
    """The SSE that each allowed threshold leaves among `rows` of a `SplitSearch`."""
    curve = search.curve(feature, rows)
    about = search.schema.features[position_of(feature, search.schema.names, "feature")]
    ax = chart_axes(ax)
    ax.set_ylabel("SSE after the split")
    thresholds, sse = curve["threshold"], curve["sse"]
    if about.unit:
        thresholds = thresholds.astype(np.int64)
    finite = thresholds[np.isfinite(thresholds)]
    scale = Scale(about, np.abs(finite).max(initial=0), range(len(about.levels)))
    scale.label(ax.xaxis)
    if not len(sse):
        note(ax, "No threshold leaves enough rows on each side")
        return ax
    x, best = scale.place(thresholds), int(sse.argmin())
    shown = np.union1d(np.arange(0, len(x), -(-len(x) // MAX_POINTS)), [best, len(x) - 1])
    ax.plot(x[shown], sse[shown], color=BLUE, marker="o" if len(x) <= 60 else "", markersize=3)
    ax.plot(x[best], sse[best], "o", color=ORANGE)
    threshold = thresholds[best].item()
    text = value_text(about, np.ceil(threshold) if about.levels else threshold)
    note(ax, f"Best cut: below {text}, SSE {number_text(sse[best])}")
    return ax

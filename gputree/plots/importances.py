"""The features' importances as bars."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gputree.arguments import check_whole
from gputree.plots.style import BLUE, LITERAL, chart_axes, model_of, note, shortened
from gputree.text.overview import ranked_importances
from gputree.text.values import name_text


def plot_importances(model: Any, ax: Axes | None = None, *, max_features: int = 20) -> Axes:
    """Each used feature's share of the importance, largest first."""
    check_whole("max_features", max_features, 1)
    names, shares = ranked_importances(model_of(model))
    labels = [shortened(name_text(name)) for name in names[:max_features]]
    ax = chart_axes(ax, height=1.1 + 0.3 * max(len(labels), 2))
    bars = ax.barh(range(len(labels)), shares[:max_features], color=BLUE, height=0.65)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=8)
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.set_xlim(0, 1.12 * shares.max() if names else 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params("x", steps=[1, 2, 5, 10])
    ax.set_xlabel("Share of importance")
    if not names:
        note(ax, "The model uses no feature")
    elif len(labels) < len(names):
        note(ax, f"The first {len(labels)} of {len(names):,} features used")
    return ax

"""A bar chart of the targets' means under each end of a tree's picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from gputree.models.fitted import FittedModel
from gputree.plots.diagram import LEADING, Box, Line, draw_lines, width_of
from gputree.plots.style import BLUE, MUTED, ORANGE, shortened
from gputree.text.means import telling_targets
from gputree.text.values import name_text, number_text

CHART_WIDTH = 58.0
_MAX_TARGETS = 40
_MAX_NUMBERED = 6
_GAP = 6.0


class LeafBars:
    """The charts share their scale, and their rows, which are named once on the left."""

    def __init__(self, model: FittedModel, ends: list[Box]) -> None:
        self._ends = [box for box in ends if box.node is not None]
        shown = telling_targets(model.tree, _MAX_TARGETS)
        nodes = [box.node for box in ends if box.node is not None]
        self._means = model.tree.value[nodes][:, shown]
        self._low, self._high = min(self._means.min(), 0.0), max(self._means.max(), 0.0)
        targets = model.schema.targets
        self._names = [Line(shortened(name_text(targets[k])), 7.5) for k in shown]
        self._numbered = len(shown) <= _MAX_NUMBERED
        self._row = 7.5 * LEADING * (1.9 if self._numbered else 1)
        self.margin = width_of(self._names) + _GAP
        self.height = _GAP + self._row * len(shown)
        span = f"{number_text(self._low, 3)} to {number_text(self._high, 3)}"
        self.caption = f"Bars: means, from {span}"
        if len(shown) < len(targets):
            self.caption += f", of the {len(shown)} of {len(targets):,} targets that differ most"

    def draw(self, ax: Axes, top: float, zoom: float) -> None:
        rows = top + _GAP + self._row * np.arange(len(self._names))
        thickness = 7.5 * LEADING - 2
        unit = CHART_WIDTH / (self._high - self._low or 1.0)
        shapes, colors = [], []

        def bar(start: float, stop: float, y: float, color: str) -> None:
            shapes.append([(start, y), (stop, y), (stop, y + thickness), (start, y + thickness)])
            colors.append(color)

        for name, y in zip(self._names, rows, strict=True):
            draw_lines(ax, [name], -_GAP, y - 1, zoom, "right")
        for box, means in zip(self._ends, self._means, strict=True):
            left = box.x - CHART_WIDTH / 2
            zero = left - self._low * unit
            for y, mean in zip(rows, means, strict=True):
                bar(left, left + CHART_WIDTH, y, "#eef2f6")
                bar(zero, zero + mean * unit, y, BLUE if mean >= 0 else ORANGE)
                if self._numbered:
                    number = Line(number_text(mean), 7, color=MUTED)
                    draw_lines(ax, [number], left, y + thickness, zoom, "left")
        ax.add_collection(PolyCollection(shapes, facecolors=colors, linewidths=0), autolim=False)

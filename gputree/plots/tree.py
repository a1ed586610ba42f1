"""The picture of a tree."""

import io
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gputree.plots.diagram import Line, arrange, draw, draw_lines, height_of, width_of
from gputree.plots.leaf_bars import CHART_WIDTH, LeafBars
from gputree.plots.style import MUTED, model_of, new_axes, shortened
from gputree.plots.tree_boxes import BoxMaker
from gputree.text.outline import shown_depth
from gputree.text.short_formulas import left_out
from gputree.text.values import name_text

POINTS_PER_INCH = 72
_MAX_LEAVES = 16
_MAX_BRANCHES = 24
_MARGIN = 6.0
_MAX_INCHES = 200
# On axes of a given size, the tree is cut until its text keeps this much of its size.
_LEGIBLE_ZOOM, _MAX_ZOOM = 0.62, 1.3


def plot_tree(model: Any, ax: Axes | None = None, *, max_depth: int | None = None) -> Axes:
    """The tree, with its branches labelled and the mean and size of each node.

    Without `max_depth`, a large tree is cut at the depth that has at most 16 ends, or fewer if
    `ax` is small, and the picture says so. Without `ax`, the figure is sized to fit.
    """
    return draw_tree(model_of(model), ax, max_depth, new_axes)


def tree_image(model: Any, format: str, dpi: float) -> bytes:
    """`plot_tree` as the contents of a file, such as "png" or "svg". It needs no screen."""

    def sized_axes(width: float, height: float) -> Axes:
        return Figure((width, height)).add_subplot()

    figure: Any = draw_tree(model, None, None, sized_axes).figure
    image = io.BytesIO()
    figure.savefig(image, format=format, dpi=dpi, facecolor="white")
    return image.getvalue()


def draw_tree(
    model: Any, ax: Axes | None, max_depth: int | None, make_axes: Callable[[float, float], Axes]
) -> Axes:
    """`plot_tree`, where `make_axes` turns a size in inches into axes if there are none."""
    depth = shown_depth(model.tree, max_depth, _MAX_LEAVES)
    picture = _Picture(model, depth, _MAX_BRANCHES if max_depth is None else None)
    if ax is None:
        inches = (min(side / POINTS_PER_INCH, _MAX_INCHES) for side in picture.size)
        ax = make_axes(*inches)
        figure: Any = ax.figure
        figure.set_layout_engine("none")
        ax.set_position((0, 0, 1, 1))
    while max_depth is None and depth > 1 and picture.zoom(ax) < _LEGIBLE_ZOOM:
        depth -= 1
        picture = _Picture(model, depth, _MAX_BRANCHES)
    picture.draw(ax)
    return ax


class _Picture:
    def __init__(self, model: Any, depth: int, max_branches: int | None) -> None:
        self._boxes = BoxMaker(model, depth, max_branches).boxes()
        ends = [box for box in self._boxes if not box.children]
        targets, tree = model.schema.targets, model.tree
        self._bars = LeafBars(model, ends) if len(targets) > 1 else None
        for box in ends:
            box.min_width = CHART_WIDTH if self._bars else 0.0
        width, self._tree_height = arrange(self._boxes)

        captions = [f"Mean {shortened(name_text(targets[0]), 60)} and number of rows"]
        if self._bars:
            captions = [self._bars.caption]
        if committee := getattr(model, "committee", None):
            captions = [f"{captions[0]}, and each leaf's formula", *left_out(committee)]
        if depth < tree.depth[-1]:
            captions.append(
                f"Cut at depth {depth} of {tree.depth[-1]:,}. The tree has {tree.n_leaves:,} leaves"
            )
        self._caption = [Line(caption, 8, color=MUTED) for caption in captions]
        left = -self._bars.margin if self._bars else 0.0
        self._middle = (left + width) / 2
        self._caption_top = self._tree_height + (self._bars.height if self._bars else 0) + _MARGIN
        self.size = (
            max(width - left, width_of(self._caption)) + 2 * _MARGIN,
            self._caption_top + height_of(self._caption) + 2 * _MARGIN,
        )

    def zoom(self, ax: Axes) -> float:
        width, height = _points(ax)
        return min(width / self.size[0], height / self.size[1], _MAX_ZOOM)

    def draw(self, ax: Axes) -> None:
        zoom = self.zoom(ax)
        width, height = (side / zoom for side in _points(ax))
        top = (self.size[1] - height) / 2 - _MARGIN
        ax.set_axis_off()
        ax.set_xlim(self._middle - width / 2, self._middle + width / 2)
        ax.set_ylim(top + height, top)
        draw(ax, self._boxes, zoom)
        if self._bars:
            self._bars.draw(ax, self._tree_height, zoom)
        draw_lines(ax, self._caption, self._middle, self._caption_top, zoom)


def _points(ax: Axes) -> tuple[float, float]:
    scale = POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale

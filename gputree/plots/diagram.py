"""Boxes joined into a tree: where each goes, and drawing them. Lengths are in points."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path

from gputree.plots.style import FAINT, INK, LITERAL, MUTED

LEADING = 1.3
_PADDING = 4.0
_COLUMN_GAP = 8.0
_STEM = 9.0


class Line(NamedTuple):
    text: str
    size: float = 9.0
    weight: str = "normal"
    color: str = INK
    left: bool = False  # whether it starts at the left edge of its box


@dataclass
class Box:
    """`label` goes on the branch that leads to it, and `share` is its part of all rows.

    x, y: the middle of its top edge, with y growing downwards.
    """

    lines: list[Line]
    label: list[Line]
    color: Any
    share: float
    node: int | None = None
    dashed: bool = False
    min_width: float = 0.0
    depth: int = 0
    children: list["Box"] = field(default_factory=list)
    x: float = 0.0
    y: float = 0.0

    @cached_property
    def width(self) -> float:
        return max(width_of(self.lines) + 2 * _PADDING + 2, self.min_width)

    @property
    def height(self) -> float:
        return height_of(self.lines) + 2 * _PADDING


def width_of(lines: list[Line]) -> float:
    return max(map(_line_width, lines), default=0.0)


def height_of(lines: list[Line]) -> float:
    return LEADING * sum(line.size for line in lines)


@lru_cache(maxsize=1024)
def _line_width(line: Line) -> float:
    font = FontProperties(size=line.size, weight=line.weight)
    return text_to_path.get_text_width_height_descent(line.text, font, ismath=False)[0]


def arrange(boxes: list[Box]) -> tuple[float, float]:
    """Place boxes that are in breadth-first order, and return the width and height they take.

    Each subtree has a column to itself, and the ends stand in one row at the bottom.
    """
    reach: dict[int, tuple[float, float]] = {}  # of a subtree, to the left and right of its top
    for box in reversed(boxes):
        half = max(box.width, width_of(box.label) + _PADDING) / 2
        edge = 0.0
        for child in box.children:
            child.x = edge + reach[id(child)][0]
            edge = child.x + reach[id(child)][1] + _COLUMN_GAP
        middle = (box.children[0].x + box.children[-1].x) / 2 if box.children else 0.0
        for child in box.children:
            child.x -= middle
        reach[id(box)] = max(half, middle), max(half, edge - _COLUMN_GAP - middle)

    n_depths = boxes[-1].depth + 1
    heights, labels = [0.0] * n_depths, [0.0] * n_depths
    for box in boxes:
        labels[box.depth] = max(labels[box.depth], height_of(box.label))
        heights[box.depth] = max(heights[box.depth], box.height * bool(box.children))
    tops = [0.0]
    for above, label in zip(heights, labels[1:], strict=False):
        tops.append(tops[-1] + above + 3 * _STEM + label)

    boxes[0].x = reach[id(boxes[0])][0]
    for box in boxes:
        box.y = tops[box.depth if box.children else -1]
        for child in box.children:
            child.x += box.x
    return sum(reach[id(boxes[0])]), max(box.y + box.height for box in boxes)


def draw(ax: Axes, boxes: list[Box], zoom: float) -> None:
    """Draw arranged boxes on axes where one unit of data is `zoom` points."""
    paths, widths = [], []
    for box in boxes:
        _draw_box(ax, box, zoom)
        fork = box.y + box.height + _STEM
        for child in box.children:
            paths.append([(box.x, box.y + 1), (box.x, fork), (child.x, fork), (child.x, child.y)])
            widths.append(zoom * (0.9 + 4.5 * child.share))
            top = fork + _STEM
            _panel(ax, child.x, top - 1, width_of(child.label), height_of(child.label) + 2, "white")
            draw_lines(ax, child.label, child.x, top, zoom)
    ax.add_collection(
        LineCollection(paths, linewidths=widths, colors=FAINT, zorder=1), autolim=False
    )


def draw_lines(
    ax: Axes, lines: list[Line], x: float, y: float, zoom: float, align: str = "center"
) -> None:
    edge = x - width_of(lines) / 2
    for line in lines:
        at, side = (edge, "left") if line.left else (x, align)
        text = ax.text(at, y + line.size, line.text, ha=side, va="baseline", **LITERAL)
        text.set(fontsize=line.size * zoom, weight=line.weight, color=line.color, in_layout=False)
        y += line.size * LEADING


def _draw_box(ax: Axes, box: Box, zoom: float) -> None:
    outline = {
        "edgecolor": FAINT if box.children else MUTED,
        "linewidth": 0.8 * zoom,
        "linestyle": (0, (3, 2)) if box.dashed else "solid",
    }
    _panel(ax, box.x, box.y, box.width, box.height, box.color).set(**outline)
    draw_lines(ax, box.lines, box.x, box.y + _PADDING, zoom)


def _panel(ax: Axes, x: float, y: float, width: float, height: float, color: Any) -> FancyBboxPatch:
    style = "round,pad=0,rounding_size=3.5"
    patch = FancyBboxPatch((x - width / 2, y), width, height, style, fc=color, lw=0, zorder=2)
    ax.add_artist(patch)
    return patch

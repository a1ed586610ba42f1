"""What the boxes of a tree's picture say."""

import re
import textwrap
from typing import Any

import numpy as np

from gputree.models.fitted import FittedModel
from gputree.plots.diagram import Box, Line
from gputree.plots.style import MEANS, MUTED, scale_of, shortened
from gputree.text.conditions import branch_condition
from gputree.text.outline import leaves_under
from gputree.text.short_formulas import formula_lines
from gputree.text.values import mean_formatter, name_text

_LABEL_COLUMNS = 18
_LEVELS_IN_A_LABEL = (12, 8, 6, 4, 2)  # the most that fit in three lines
_MAX_TERMS = 4
_SMALL = 7.5
_PALE = "#f3f6f9"


class BoxMaker:
    """The boxes of the nodes down to `depth`, with at most `max_branches` under each."""

    def __init__(self, model: FittedModel, depth: int, max_branches: int | None) -> None:
        self._schema, self._tree = model.schema, model.tree
        self._committee = getattr(model, "committee", None)
        self._depth, self._max_branches = depth, max_branches
        self._under = leaves_under(self._tree)
        self._mean_text = mean_formatter(self._tree)
        self._scale = scale_of(self._tree.value[self._tree.depth <= depth, 0])

    def boxes(self) -> list[Box]:
        """In breadth-first order."""
        boxes = [self._box(0)]
        for box in boxes:
            if box.node is not None and box.depth < self._depth:
                box.children = self._children(box.node)
                boxes.extend(box.children)
        return boxes

    def _children(self, node: int) -> list[Box]:
        children = np.array(self._tree.children(node), int)
        if self._max_branches is None or len(children) <= self._max_branches:
            return [self._box(child) for child in children.tolist()]
        by_size = children[np.argsort(-self._tree.n_rows[children], kind="stable")]
        kept, rest = np.split(by_size, [self._max_branches - 1])
        n_rows = int(self._tree.n_rows[rest].sum())
        others = Box(
            lines=[Line(f"{len(rest):,} smaller"), Line("branches"), _count(n_rows)],
            label=[],
            color="white",
            share=n_rows / self._tree.n_rows[0],
            dashed=True,
            depth=int(self._tree.depth[node]) + 1,
        )
        return [*map(self._box, sorted(kept.tolist())), others]

    def _box(self, node: int) -> Box:
        tree = self._tree
        depth = int(tree.depth[node])
        is_end = tree.n_children[node] == 0 or depth == self._depth
        lines: list[Line] = []
        color: Any = _PALE
        if not is_end:
            name = name_text(self._schema.features[tree.feature[node]].name)
            lines += [Line(part, weight="bold") for part in _wrapped(name, 22, 2)]
        if len(self._schema.targets) == 1:
            mean = self._mean_text(tree.value[node, 0])
            lines.append(Line(mean, 10, "bold") if is_end else Line(mean))
            color = MEANS(self._scale(tree.value[node, 0]))
        elif is_end:
            lines.append(Line(f"node {node}", weight="bold"))
        lines.append(_count(tree.n_rows[node]))
        if self._committee and not tree.n_children[node]:
            first = self._committee.members[0]
            intercept, *terms = formula_lines(self._schema, first, node, _MAX_TERMS)
            lines += [
                Line(shortened(line, 44), _SMALL, left=True)
                for line in [f"ŷ = {intercept}", *terms]
            ]
        is_cut = bool(is_end and tree.n_children[node])
        if is_cut:
            lines.append(Line(f"{self._under[node]:,} leaves", _SMALL))
        share = tree.n_rows[node] / tree.n_rows[0]
        return Box(lines, self._label(node), color, share, node, is_cut, depth=depth)

    def _label(self, node: int) -> list[Line]:
        if not node:
            return []
        condition = branch_condition(self._schema, self._tree, node, surrogates=False)
        texts = [condition.short_text(count) for count in _LEVELS_IN_A_LABEL]
        text = next((text for text in texts if len(text) <= 3 * _LABEL_COLUMNS), texts[-1])
        or_missing = condition.missing and text.endswith(" or missing")
        text = text.removesuffix(" or missing") if or_missing else text
        # A threshold is never broken or cut short.
        parts = _wrapped(text, _LABEL_COLUMNS, 6) if condition.levels else [text]
        lines = [Line(part, 8.5) for part in parts]
        return [*lines, Line("or missing", _SMALL, color=MUTED)] if or_missing else lines


def _count(n_rows: int) -> Line:
    return Line(f"n = {n_rows:,}", _SMALL)


def _wrapped(text: str, columns: int, max_lines: int) -> list[str]:
    glued = re.sub(r"\.\.\. ([\d,]+) more$", "+\\1\xa0more", text)
    parts = textwrap.wrap(glued, columns, break_long_words=False, break_on_hyphens=False)
    if len(parts) > max_lines:
        parts = [*parts[: max_lines - 1], " ".join(parts[max_lines - 1 :])]
    return [shortened(part) for part in parts]

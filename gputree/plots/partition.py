"""A tree's boxes over one or two features, with the data."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patheffects import withStroke

from gputree.core.inputs import comparable, present_in, to_host
from gputree.core.tree import Tree
from gputree.models.observed import observed_targets
from gputree.plots.choices import position_of, sampled
from gputree.plots.regions import Side, best_features, level_order, regions, within_view
from gputree.plots.scales import Scale
from gputree.plots.style import (
    BLUE,
    INK,
    LITERAL,
    MUTED,
    ORANGE,
    chart_axes,
    model_of,
    note,
    scale_of,
    shortened,
)
from gputree.tables.encoding import encode_features
from gputree.tables.schema import Schema
from gputree.text.means import telling_targets
from gputree.text.values import mean_formatter, name_text

_COLORS = "viridis"
# A box gets its mean written in it if it has these shares of the width and the height.
_ROOM = (0.075, 0.05)


def plot_partition(
    model: Any,
    X: Any = None,
    y: Any = None,
    features: str | int | Sequence[str | int] | None = None,
    ax: Axes | None = None,
    *,
    target: str | int | None = None,
) -> Axes:
    """The tree as steps over one feature or boxes over two, with the rows of `X` and `y`.

    features: names or positions. By default, the root's and the one that adds most to it.
        The tree is cut where it splits on any other, and the picture says so.
    target: which of many targets to show. By default, the one that varies most between leaves.
    """
    model = model_of(model)
    schema = model.schema
    chosen = _chosen_features(schema, model.tree, features)
    tree = model.tree.subtree(within_view(model.tree, chosen))
    shown = int(telling_targets(tree, 1)[0])
    if target is not None:
        shown = position_of(target, schema.targets, "target")
    rows, values, observed = _rows(schema, X, y, chosen, shown)
    sides = [_side(schema, tree, *pair) for pair in zip(chosen, values, strict=True)]
    places = [_places(*triple) for triple in zip(sides, values, range(2), strict=False)]

    ax = chart_axes(ax, 7.0, 5.0)
    name = shortened(name_text(schema.targets[shown]), 48)
    if len(sides) == 1:
        fitted = None
        if hasattr(model, "committee") and X is not None:
            fitted = to_host(model.predict(X)).ravel()[rows]
        _draw_steps(ax, tree, shown, sides[0], places[0], observed, fitted)
        ax.set_ylabel(name, **LITERAL)
    else:
        _draw_boxes(ax, tree, shown, sides, places, observed).set_label(name, **LITERAL)
        ax.set_ylim(sides[1].limits)
        sides[1].scale.label(ax.yaxis)
    ax.set_xlim(sides[0].limits)
    sides[0].scale.label(ax.xaxis)
    if tree.n_leaves < model.tree.n_leaves:
        parts = f"{model.tree.n_leaves:,} leaves in {tree.n_leaves:,} groups"
        note(ax, f"Cut at splits on other features: {parts}")
    return ax


def _chosen_features(schema: Schema, tree: Tree, features: Any) -> list[int]:
    if features is None:
        return best_features(tree)
    given: list = [features] if np.isscalar(features) else list(features)
    chosen = [position_of(feature, schema.names, "feature") for feature in given]
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise ValueError(f"features must be one feature or two different ones, not {features!r}.")
    if tree.n_nodes > 1 and tree.feature[0] not in chosen:
        raise ValueError(
            f"The tree first splits on {schema.names[tree.feature[0]]!r}, so it has no boxes "
            f"over {features!r} alone. Include that feature, or fit a tree on these."
        )
    return chosen


def _rows(
    schema: Schema, X: Any, y: Any, features: list[int], target: int
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray | None]:
    """The rows to draw, each feature's encoded values (NaN where missing), and the target."""
    if X is None:
        if y is not None:
            raise ValueError("plot_partition was given y without X.")
        return np.empty(0, int), [np.empty(0) for _ in features], None
    columns = encode_features(X, schema)
    rows, observed = np.arange(columns.n_rows), None
    if y is not None:
        rows, observed = observed_targets(schema.targets, y, columns.n_rows)
    picked = sampled(len(rows))
    raw = [to_host(columns.column(feature))[rows[picked]] for feature in features]
    values = [np.where(present_in(x), comparable(x).astype(float), np.nan) for x in raw]
    return rows[picked], values, None if observed is None else observed[picked, target]


def _side(schema: Schema, tree: Tree, feature: int, values: np.ndarray) -> Side:
    about = schema.features[feature]
    if about.levels:
        scale = Scale(about, 0, level_order(schema, tree, feature))
        return Side(feature, scale, (-0.5, len(about.levels) - 0.5))
    known = np.concatenate([values, tree.threshold[tree.feature == feature]])
    known = known[np.isfinite(known)] if np.isfinite(known).any() else np.zeros(1)
    scale = Scale(about, np.abs(known).max())
    low, high = scale.place([known.min(), known.max()])
    margin = (high - low) * (0.03 if len(values) else 0.25) or max(1.0, abs(low) * 1e-9)
    return Side(feature, scale, (low - margin, high + margin))


def _places(side: Side, values: np.ndarray, seed: int) -> np.ndarray:
    """The rows of a level are spread over its width. Unseen labels have no place."""
    if not side.scale.order:
        return side.scale.place(values)
    position = np.append(np.argsort(side.scale.order), np.nan)
    jitter = np.random.default_rng(seed).uniform(-0.3, 0.3, len(values))
    return position[np.nan_to_num(values, nan=-1).astype(int)] + jitter


def _dot_size(count: int) -> float:
    return float(np.clip(600 / np.sqrt(count + 1), 4, 36))


def _draw_steps(
    ax: Axes,
    tree: Tree,
    target: int,
    side: Side,
    x: np.ndarray,
    observed: np.ndarray | None,
    fitted: np.ndarray | None,
) -> None:
    """A model tree's `fitted` values take the place of the steps."""
    if observed is not None:
        ax.scatter(x, observed, s=_dot_size(len(x)), color=BLUE, alpha=0.35, linewidths=0)
    steps = [
        [(start, tree.value[leaf, target]), (stop, tree.value[leaf, target])]
        for leaf, (spans,) in regions(tree, [side])
        for start, stop in spans
    ]
    if fitted is None:
        ax.add_collection(LineCollection(steps, colors=ORANGE, linewidths=2.5, zorder=3))
    else:
        ax.scatter(x, fitted, s=6, color=ORANGE, linewidths=0, zorder=3)
    cuts = sorted(step[0][0] for step in steps)[1:]
    ax.vlines(cuts, 0, 1, MUTED, ":", linewidth=0.7, transform=ax.get_xaxis_transform())
    ax.autoscale_view()


def _draw_boxes(
    ax: Axes,
    tree: Tree,
    target: int,
    sides: list[Side],
    places: list[np.ndarray],
    observed: np.ndarray | None,
) -> Any:
    """Returns the colour bar, whose scale the boxes and the points share."""
    shapes, means = [], []
    as_text = mean_formatter(tree, 3)
    room = [share * np.ptp(side.limits) for share, side in zip(_ROOM, sides, strict=True)]
    halo = [withStroke(linewidth=2.5, foreground="white")]
    for leaf, spans in regions(tree, sides):
        for (left, right), (bottom, top) in product(*spans):
            shapes.append([(left, bottom), (right, bottom), (right, top), (left, top)])
            means.append(tree.value[leaf, target])
            if right - left >= room[0] and top - bottom >= room[1]:
                label = ax.text((left + right) / 2, (bottom + top) / 2, as_text(means[-1]))
                label.set(ha="center", va="center", weight="bold", size=9, path_effects=halo)
    spread = np.empty(0) if observed is None else np.quantile(observed, [0.05, 0.95])
    colors: dict[str, Any] = {"cmap": _COLORS, "norm": scale_of([*means, *spread])}
    boxes = PolyCollection(shapes, array=means, alpha=0.45, linewidths=0, **colors)
    ax.add_collection(boxes)
    width = 1.0 if len(shapes) < 100 else 0.3
    ax.add_collection(PolyCollection(shapes, fc="none", ec=INK, linewidths=width, zorder=2.5))
    dots: dict[str, Any] = {"color": MUTED} if observed is None else {"c": observed, **colors}
    across, up = places
    points = ax.scatter(across, up, _dot_size(len(up)), ec="white", lw=0.3, zorder=2, **dots)
    bar = ax.figure.colorbar(boxes if observed is None else points, ax=ax, aspect=30)
    bar.outline.set_linewidth(0)
    return bar

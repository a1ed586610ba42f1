"""SSE against threshold for one feature. Every cut is wanted, so this sorts, on the host."""

import numpy as np

from gputree.core.inputs import comparable, present_in, to_host
from gputree.core.protocol import SplitRules
from gputree.core.thresholds import midpoints, whole_midpoints
from gputree.search.prepared import Prepared
from gputree.search.results import as_times
from gputree.tables.results import Table


def sse_curve(table: Prepared, feature: int, rows: np.ndarray | None, rules: SplitRules) -> Table:
    """Missing rows take their better side under "learn", and otherwise keep their error."""
    about, targets = table.schema.features[feature], table.backend.targets
    if about.kind == "category":
        raise ValueError(
            f"Feature {about.name!r} is an unordered category, so it has no thresholds. "
            "by_feature() gives its best grouping."
        )
    if rows is None:
        rows = targets.usable_among(np.arange(len(targets.values)))
    values = to_host(table.backend.columns.column(feature))[rows]
    y = to_host(targets.values)[rows]
    w = np.ones(len(rows)) if targets.weights is None else to_host(targets.weights)[rows]
    y = y - y[w.argmax()]
    y -= np.average(y, axis=0, weights=w)
    sums = np.column_stack([np.ones(len(w)), w, w[:, None] * y])

    present = present_in(values)
    x = comparable(values)[present]
    order = x.argsort(kind="stable")
    x = x[order].astype({"f": float, "u": np.uint64, "i": np.int64}[x.dtype.kind])
    ordered = sums[present][order]
    cuts = np.flatnonzero(x[:-1] < x[1:])
    left, right = ordered.cumsum(axis=0)[cuts], ordered[::-1].cumsum(axis=0)[::-1][cuts + 1]
    missing = sums[~present].sum(axis=0) * rules.learn_missing
    gain = np.maximum(_gain(left + missing, right, rules), _gain(left, right + missing, rules))

    allowed = gain >= 0
    low, high = x[cuts[allowed]], x[cuts[allowed] + 1]
    thresholds, residual = midpoints(low, high)
    if about.unit or residual.any():
        thresholds = whole_midpoints(low, high)
    return Table(
        {
            "threshold": as_times(about, thresholds) if about.unit else thresholds,
            "sse": np.maximum(w @ (y**2).sum(axis=1) - gain[allowed], 0.0),
            "n_left": cuts[allowed] + 1,
        }
    )


def _gain(left: np.ndarray, right: np.ndarray, rules: SplitRules) -> np.ndarray:
    """From rows of count, weight and sums; -1 where a side is too small."""
    distance = ((left[:, 2:] / left[:, [1]] - right[:, 2:] / right[:, [1]]) ** 2).sum(axis=1)
    gain = left[:, 1] / (left[:, 1] + right[:, 1]) * right[:, 1] * distance
    return np.where(np.minimum(left[:, 0], right[:, 0]) >= rules.min_leaf, gain, -1.0)

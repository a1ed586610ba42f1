"""One tree on all usable rows, grown and pruned."""

import numpy as np

from gputree.core.protocol import Backend, NodeStats
from gputree.core.tree import Tree
from gputree.growing.grower import Growth, Progress, grow
from gputree.growing.pruning import prune


def fit_tree(backend: Backend, growth: Growth, cp: float, progress: Progress | None) -> Tree:
    root = backend.roots([None])
    check_scale(root.stats)
    price = cp * root.stats.sse[0] / root.stats.weight[0]
    return prune(grow(backend, [None], growth, price, progress, root), cp)


def check_scale(root: NodeStats) -> None:
    sse, weight = root.sse[0], root.weight[0]
    if not (np.isfinite(weight) and np.isfinite(sse)) or (root.varies[0] and sse < 1e-290):
        size = "small" if sse < 1 and np.isfinite(weight) else "large"
        raise ValueError(
            f"The weighted sum of squares of y is too {size} for float64. "
            "Rescale y or sample_weight."
        )


def part_of(progress: Progress | None, start: float, size: float) -> Progress | None:
    """The progress of a step that makes up `size` of the whole, from `start`."""
    if progress is None:
        return None
    return lambda share: progress(start + size * share)

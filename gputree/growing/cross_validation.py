"""The cross-validated error of every row of a cp table."""

from dataclasses import replace
from itertools import islice

import numpy as np

from gputree.core.protocol import Backend
from gputree.core.tree import Tree
from gputree.growing.fitting import part_of
from gputree.growing.folds import Fold, Folds
from gputree.growing.grower import Growth, Progress, grow
from gputree.growing.pruning import leaf_prices
from gputree.tables.results import Table

# Errors are relative to the root's, and sums of them are good to about this.
SAME_ERROR = 1e-12


def cross_validate(
    backend: Backend,
    tree: Tree,
    table: Table,
    growth: Growth,
    folds: Folds,
    progress: Progress | None,
) -> Table:
    """`table` with `cv_error`, `cv_se` and `times_best`.

    A row stands for the cps from its own up to the row before, so each fold's tree is pruned at
    their geometric mean. A fold pays for leaves in proportion to its weight.
    """
    variance = tree.sse[0] / tree.weight[0] or 1.0
    roots_of_cps = np.sqrt(table["cp"])
    prices = np.append(np.inf, roots_of_cps[1:] * roots_of_cps[:-1] * variance)
    growth = replace(growth, n_competitors=0, every_surrogate=False)
    # By repeat: the sums of w, w q and w q^2 for each row of the table, and the rows held out.
    sums: dict[int, np.ndarray] = {}
    counts: dict[int, int] = {}
    done = 0
    while batch := list(islice(folds.each, backend.trees_per_batch)):
        step = part_of(progress, done / folds.count, len(batch) / folds.count)
        forest = grow(backend, [fold.train for fold in batch], growth, prices[-1], step)
        repeats = np.array([fold.repeat for fold in batch])
        errors = _errors_by_row(backend, forest, batch, repeats - repeats[0], prices, variance)
        for repeat, error in enumerate(errors, repeats[0]):
            sums[repeat] = sums.get(repeat, 0.0) + error
        for fold in batch:
            counts[fold.repeat] = counts.get(fold.repeat, 0) + len(fold.test)
        done += len(batch)
    if not sums:
        raise ValueError("cv holds out no usable row.")
    weight, first, second = np.maximum(np.stack(list(sums.values()), axis=1), 0.0)
    error = first / weight
    spread = np.maximum(second / weight - error**2, 0.0)
    held_out = backend.peers.combine(np.add, np.array(list(counts.values())))
    standard_error = np.sqrt(spread / held_out[:, None])
    best = (error <= error.min(axis=1, keepdims=True) + SAME_ERROR).argmax(axis=1)
    return Table(
        table
        | {
            "cv_error": error.mean(axis=0),
            "cv_se": standard_error.mean(axis=0),
            "times_best": np.bincount(best, minlength=len(prices)),
        }
    )


def chosen_row(table: Table, selection: str) -> int:
    """The smallest tree with the least error ("min"), or within a standard error of it."""
    error = table["cv_error"]
    best = int((error <= error.min() + SAME_ERROR).argmax())
    if selection == "min":
        return best
    return int((error <= error[best] + table["cv_se"][best]).argmax())


def _errors_by_row(
    backend: Backend,
    forest: Tree,
    batch: list[Fold],
    repeats: np.ndarray,
    prices: np.ndarray,
    variance: float,
) -> np.ndarray:
    """(repeats, 3, prices): the held-out sums over the leaves that remain at each price."""
    errors = backend.held_out_errors(forest, [fold.test for fold in batch], variance)
    root = np.arange(forest.n_nodes)
    for layer in list(forest.layers())[1:]:
        root[layer] = root[forest.parent[layer]]
    # A node is a leaf from the row where its parent splits to the row where it does itself.
    own = leaf_prices(forest) / forest.weight[root]
    if prices[-1] == 0:
        own[~forest.is_leaf] = np.maximum(own[~forest.is_leaf], np.finfo(float).tiny)
    splits_at = (-prices).searchsorted(-own, side="right")
    appears_at = np.where(forest.parent < 0, 0, splits_at[forest.parent])
    alive = appears_at < splits_at
    changes = np.zeros((repeats[-1] + 1, len(prices) + 1, 3))
    np.add.at(changes, (repeats[root[alive]], appears_at[alive]), errors[alive])
    np.subtract.at(changes, (repeats[root[alive]], splits_at[alive]), errors[alive])
    return changes.cumsum(axis=1)[:, :-1].transpose(0, 2, 1)

"""Dividing nodes' rows among their children."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gputree.core.inputs import Array
from gputree.core.ranges import expand, starts_of
from gputree.core.routing import routes_of
from gputree.core.splits import PRIMARY, Splits
from gputree.core.stages.partition import mark_branches, move_rows
from gputree.engine.nodes import Nodes, spans_of


class Marks(NamedTuple):
    branch: Array  # per slot
    parents: np.ndarray  # per child
    sizes: np.ndarray  # per child, in this process
    placed: np.ndarray  # per split, in this process
    plans: np.ndarray
    tiles: np.ndarray
    counts: np.ndarray


def mark(nodes: Nodes, splits: Splits, use_default: bool) -> Marks:
    """Find the branch of every row in the nodes that have splits."""
    table = splits.table
    at = np.flatnonzero(table["role"] == PRIMARY)
    which, n_branches = table["node"][at].astype(np.int64), table["n_branches"][at]
    routes = routes_of(splits, np.zeros(len(nodes.spans), np.int32))
    n_tests = routes.forks["n_tests"][which]
    tiles, n_tiles, n_rows = nodes.tiles(which)
    per_child, per_test = n_tiles.repeat(n_branches), n_tiles.repeat(n_tests)
    firsts = starts_of(n_tiles * n_branches), starts_of(n_tiles * n_tests)
    plans = np.column_stack([which, starts_of(n_tiles), n_tiles, *firsts])
    branch = nodes.per_row(len(nodes.batch.rows), np.int32)
    counts, by_test = np.zeros(per_child.sum(), np.int64), np.zeros(per_test.sum(), np.int64)
    nodes.device.launch(
        mark_branches,
        len(tiles),
        *(
            nodes.batch,
            nodes.table.ranges,
            routes,
            plans,
            tiles,
            int(use_default),
            branch,
            counts,
            by_test,
        ),
        work=3 * n_rows,
    )
    placed = np.zeros(len(table), np.int64)
    placed[expand(at, n_tests)] = np.add.reduceat(by_test, starts_of(per_test))
    sizes = np.add.reduceat(counts, starts_of(per_child))
    return Marks(branch, which.repeat(n_branches), sizes, placed, plans, tiles, counts)


def children_of(nodes: Nodes, marks: Marks) -> Nodes:
    """The rows of every child, one child after another, still without frames and totals."""
    batch = nodes.batch
    rows = _moved(nodes, marks, batch.rows)
    bin_rows = rows if batch.bin_rows is batch.rows else _moved(nodes, marks, batch.bin_rows)
    return replace(
        nodes,
        batch=batch._replace(rows=rows, bin_rows=bin_rows),
        spans=spans_of(marks.sizes),
        sizes=nodes.peers.combine(np.add, marks.sizes),
    )


def _moved(nodes: Nodes, marks: Marks, per_slot: Array) -> Array:
    n_rows = int(marks.sizes.sum())
    moved = nodes.per_row(n_rows, np.int32)
    nodes.device.launch(
        move_rows,
        len(marks.tiles),
        *(per_slot, marks.branch, marks.plans, marks.tiles, starts_of(marks.counts), moved),
        work=n_rows,
    )
    return moved

"""Dividing nodes' rows among their children."""

from typing import NamedTuple

import numpy as np

from gputree.backends import on_host
from gputree.core.inputs import Array
from gputree.core.routing import Routes, direct_lookups
from gputree.core.splits import PRIMARY, RANK, SURROGATE, THRESHOLD, Splits
from gputree.core.stages.partition import PLAN, Marking, mark_branches, move_rows
from gputree.core.stages.tiles import Tiles
from gputree.engine.nodes import Nodes


class Marks(NamedTuple):
    branch: Array  # per slot
    parents: np.ndarray  # per child
    spans: np.ndarray  # per child, in this process
    placed: np.ndarray  # per split, in this process
    plans: np.ndarray
    tiles: Tiles
    cursors: np.ndarray


def mark(nodes: Nodes, splits: Splits, use_default: bool) -> Marks:
    """Find the branch of every row in the nodes that have splits."""
    table = splits.table
    tiles = nodes.tiles(table["node"][table["role"] == PRIMARY].astype(np.int64))
    plans = np.empty(len(tiles.counts), PLAN)
    n_counts, n_children = _plan(table, tiles.counts, plans)
    lookups = direct_lookups(splits, nodes.device.sizes.level_lookups)
    routes = Routes(plans, table, splits.levels, *lookups)
    branch, counts = nodes.per_row(len(nodes.batch.rows), np.int32), np.zeros(n_counts, np.int64)
    marking = Marking(routes, nodes.table.ranges, tiles.table, int(use_default))
    arguments = nodes.batch, marking, branch, counts
    nodes.device.launch(mark_branches, len(tiles.table), *arguments, work=3 * tiles.n_rows)
    parents, spans = np.empty(n_children, np.int64), np.empty((n_children, 2), np.int64)
    placed = np.zeros(len(table), np.int64)
    _add_up(table, plans, counts, parents, spans, placed)
    return Marks(branch, parents, spans, placed, plans, tiles, counts)


@on_host
def _plan(splits: np.ndarray, n_tiles: np.ndarray, plans: np.ndarray) -> tuple[int, int]:
    """Write a plan for each primary split, and return how many counts and children there are."""
    n_plans = first_tile = n_counts = n_children = 0
    for at in range(len(splits)):
        split = splits[at]
        if split["role"] == PRIMARY:
            plan = plans[n_plans]
            # A table holds no label that was unseen at fit, so a rank is just a number here.
            plain = split["kind"] == THRESHOLD or split["kind"] == RANK
            plan["threshold"] = split["threshold"] if plain else np.nan
            plan["feature"], plan["first_split"], plan["n_tests"] = split["feature"], at, 1
            plan["n_branches"], plan["n_tiles"] = split["n_branches"], n_tiles[n_plans]
            plan["first_tile"], plan["first_count"] = first_tile, n_counts
            n_plans, first_tile = n_plans + 1, first_tile + plan["n_tiles"]
            n_counts += (split["n_branches"] + 1) * plan["n_tiles"]
            n_children += split["n_branches"]
        elif split["role"] == SURROGATE:
            plans[n_plans - 1]["n_tests"] += 1
            n_counts += n_tiles[n_plans - 1]
    return n_counts, n_children


@on_host
def _add_up(
    splits: np.ndarray,
    plans: np.ndarray,
    counts: np.ndarray,
    parents: np.ndarray,
    spans: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Fill the last three, and turn each count of a branch into the place where its rows start."""
    child = slot = at = 0
    for index in range(len(plans)):
        plan = plans[index]
        for _ in range(plan["n_branches"]):
            parents[child], spans[child, 0] = splits[plan["first_split"]]["node"], slot
            for _ in range(plan["n_tiles"]):
                counts[at], slot, at = slot, slot + counts[at], at + 1
            spans[child, 1] = slot
            child += 1
        for test in range(plan["n_tests"] * plan["n_tiles"]):
            placed[plan["first_split"] + test // plan["n_tiles"]] += counts[at]
            at += 1


def children_of(nodes: Nodes, marks: Marks) -> Nodes:
    """The rows of every child, one child after another, still without frames and totals."""
    batch, sizes = nodes.batch, nodes.peers.combine(np.add, marks.spans[:, 1] - marks.spans[:, 0])
    rows = _moved(nodes, marks, batch.rows)
    bin_rows = rows if batch.bin_rows is batch.rows else _moved(nodes, marks, batch.bin_rows)
    return nodes._replace(
        batch=batch._replace(rows=rows, bin_rows=bin_rows), spans=marks.spans, sizes=sizes
    )


def _moved(nodes: Nodes, marks: Marks, per_slot: Array) -> Array:
    tiles, _, n_rows = marks.tiles
    moved = nodes.per_row(n_rows, np.int32)
    arguments = per_slot, marks.branch, marks.plans, tiles, marks.cursors.copy(), moved
    nodes.device.launch(move_rows, len(tiles), *arguments, work=n_rows)
    return moved

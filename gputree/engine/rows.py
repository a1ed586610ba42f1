"""Sets of rows, listed on the device."""

from collections.abc import Sequence

import numpy as np

from gputree.core.inputs import Array, Targets
from gputree.core.protocol import Labelled, RowSet, listed
from gputree.core.ranges import starts_of
from gputree.core.stages.rows import list_labelled, number_rows
from gputree.engine.nodes import Nodes
from gputree.engine.tiles import tile

NO_ROWS = np.empty(0, np.int32)


def rows_of(nodes: Nodes, targets: Targets, row_sets: Sequence[RowSet]) -> tuple[Array, np.ndarray]:
    """The sets' rows, one set after another, and their sizes."""
    sizes = np.array([targets.n_usable if rows is None else len(rows) for rows in row_sets])
    if len(row_sets) == 1 and row_sets[0] is None and targets.usable is None:
        return numbered(nodes, targets.n_usable), sizes
    labelled = [rows for rows in row_sets if isinstance(rows, Labelled)]
    if len(labelled) == len(row_sets):
        return _labelled(nodes, targets, labelled), sizes
    rows = np.concatenate([listed(rows, targets) for rows in row_sets], dtype=np.int32)
    return nodes.device.put(rows), sizes


def numbered(nodes: Nodes, n: int) -> Array:
    """0, 1, ..., n - 1."""
    rows = nodes.per_row(n, np.int32)
    tiles = tile(np.array([[0, n]]), nodes.device.sizes.tile_rows).table
    nodes.device.launch(number_rows, len(tiles), tiles, rows, work=n / 4)
    return rows


def _labelled(nodes: Nodes, targets: Targets, row_sets: list[Labelled]) -> Array:
    device, distinct = nodes.device, {id(rows.labels): rows.labels for rows in row_sets}
    position = {key: at for at, key in enumerate(distinct)}
    sets = np.array([(position[id(rows.labels)], rows.label, rows.has_it) for rows in row_sets])
    labels = device.put(np.stack(list(distinct.values())))
    usable = NO_ROWS if targets.usable is None else device.put(targets.usable)
    spans = np.tile([0, targets.n_usable], (len(sets), 1))
    tiles, _, work = tile(spans, 4 * device.sizes.tile_rows)
    counts, rows = np.zeros(len(tiles), np.int64), nodes.per_row(sum(map(len, row_sets)), np.int32)
    arguments = list_labelled, len(tiles), sets, labels, usable, tiles
    device.launch(*arguments, counts, NO_ROWS, work=work)
    device.launch(*arguments, starts_of(counts), rows, work=work)
    return rows

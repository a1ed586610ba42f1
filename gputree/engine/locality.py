"""Keeping each node's bins close together when they lie in a file larger than memory.

A pass over a node's rows reads every page that holds one, so without this each depth would read
the whole file once for every node.
"""

import numpy as np

from gputree.core.stages.partition import copy_bins
from gputree.engine.nodes import Nodes
from gputree.engine.rows import numbered

PAGE_BYTES = 4096
# Copying costs a read and a write, which is worth it once a pass would read this many times over.
TOLERATED_READS = 3


def gathered(nodes: Nodes, regions: np.ndarray) -> tuple[Nodes, np.ndarray]:
    """The nodes with their bins copied in order if that is due, and their new regions.

    regions: per node, how many rows of bins its own are spread among.
    """
    device, width = nodes.device, nodes.batch.bins.shape[1]
    own = nodes.spans[:, 1] - nodes.spans[:, 0]
    read = np.minimum(regions * width, own * max(PAGE_BYTES, width))
    uncached = regions * width > nodes.plan.cached_bytes
    if read[uncached].sum() <= TOLERATED_READS * own.sum() * width:
        return nodes, regions
    tiles, _, n_rows = nodes.tiles()
    bins = device.far_empty((n_rows, width), np.uint8)
    arguments = tiles, nodes.batch.bin_rows, nodes.batch.bins, bins
    device.launch(copy_bins, len(tiles), *arguments, work=n_rows * width / 4)
    return nodes.updated(bins=bins, bin_rows=numbered(nodes, n_rows)), own

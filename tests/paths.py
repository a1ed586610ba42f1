"""Sizes that force each code path of the engine in turn."""

from dataclasses import replace

PATHS = {
    "defaults": {},
    "sorting": {"sorted_node_rows": 10**6},
    "histograms": {
        "sorted_node_rows": 0,
        "sorted_segment_rows": 10**4,
        "kept_histogram_rows": 10**9,
    },
    "subtraction, zoom and tiles": {
        "sorted_node_rows": 8,
        "sorted_segment_rows": 1,
        "kept_histogram_rows": 0,
        "tile_rows": 11,
        "many_tiles": 100,
    },
    "few features at a time": {"sorted_node_rows": 40, "batch_bytes": 20_000},
    "a full pool": {"sorted_node_rows": 8, "kept_histogram_rows": 0, "batch_bytes": 300_000},
}


def forced(sizes, path):
    changes = PATHS[path]
    changed = replace(sizes, **changes)
    if sizes.team_rows != sizes.tile_rows:
        return changed
    # A GPU sorts in shared memory.
    return replace(
        changed,
        team_rows=changed.tile_rows,
        sorted_node_rows=min(changed.sorted_node_rows, 800),
        sorted_segment_rows=min(changed.sorted_segment_rows, 2400),
    )

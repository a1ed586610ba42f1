"""The CPU fit's time as each of the device's sizes varies."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from bench import peers, tables
from bench.timing import measure
from gputree.cpu_fallback import device

TRIED: dict[str, tuple[Any, ...]] = {
    "sorted_node_rows": (32, 64, 128, 256),
    "sorted_segment_rows": (64, 128, 256, 512),
    "kept_histogram_rows": (128, 512, 2048),
    "zoom_bins": (33, 65, 129, 256),
    "tile_rows": (512, 2048, 8192),
    "batch_bytes": (4 << 20, 16 << 20, 64 << 20),
}


def run() -> Iterator[dict]:
    X, y = tables.friedman(300_000, 30)
    peers.gputree(X, y)
    for name, values in TRIED.items():
        for value in values:
            with patch.object(device, "SIZES", replace(device.SIZES, **{name: value})):
                seconds = measure(lambda: peers.gputree(X, y, 14)).seconds
            chosen = value == getattr(device.SIZES, name)
            yield {"size": name, "value": value, "seconds": seconds, "chosen": chosen}

"""A GPU fit's distance from its floor: the bytes that each step must move, over the bandwidth."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import cupy
import numpy as np

from bench import tables
from bench.timing import gpu_seconds
from gputree import RegressionTree
from gputree.core.tree import Tree
from gputree.kernels.cupy_runtime import CupyRuntime

DEPTH = 10
STEPS = {
    "bin": "read_sample sort_row choose_cuts bin_tile describe_bins",
    "histograms": "clear_sheet add_tile",
    "bound": "open_jobs raise_floors search_sheets pick_features",
    "refine": "open_segments collect zoom collect_zoomed scan_segments merge_finds scan_nodes "
    "find_neighbours",
    "partition": "number_rows mark_branches move_rows sum_rows find_extremes",
}


def run() -> Iterator[dict]:
    source, target = cupy.zeros((2, 1 << 30), np.uint8)
    bandwidth = 2 * source.nbytes / gpu_seconds(partial(cupy.copyto, target, source))
    yield {"step": "copy", "bytes_per_second": bandwidth}
    for n, p in ((10**6, 100), (10**7, 100), (10**8, 16)):
        model = RegressionTree(max_depth=DEPTH, cp=0)
        fit = partial(model.fit, *tables.friedman(n, p, cupy))
        whole, by_kernel = gpu_seconds(fit), kernel_seconds(fit)
        seconds = {step: sum(by_kernel[k] for k in names.split()) for step, names in STEPS.items()}
        seconds |= {"host and copies": whole - sum(seconds.values()), "all": whole}
        least = _least_bytes(model.tree_, p)
        for step, spent in seconds.items():
            floor = (sum(least.values()) if step == "all" else least.get(step, 0)) / bandwidth
            row = {"table": f"{n:,} x {p}", "step": step, "seconds": spent, "floor": floor}
            yield row | {"over_floor": spent / floor if floor else None}


def kernel_seconds(work: Callable[[], Any]) -> dict[str, float]:
    """Each kernel's time, between events on the stream."""
    events, launch = [], CupyRuntime.launch

    def timed(runtime: CupyRuntime, kernel: Any, *rest: Any) -> None:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        launch(runtime, kernel, *rest)
        end.record()
        events.append((kernel.stage.name, start, end))

    with patch.object(CupyRuntime, "launch", timed):
        work()
    cupy.cuda.Device().synchronize()
    seconds = dict.fromkeys(" ".join(STEPS.values()).split(), 0.0)
    for name, start, end in events:
        seconds[name] = seconds.get(name, 0.0) + cupy.cuda.get_elapsed_time(start, end) / 1000
    return seconds


def _least_bytes(tree: Tree, p: int) -> dict[str, int]:
    """For float32 cells, one-byte bins, 4-byte row numbers and 8-byte targets, with no waste."""
    inner = np.flatnonzero(~tree.is_leaf)
    smaller = np.minimum(*(tree.n_rows[tree.first_child[inner] + side] for side in (0, 1)))
    n, searched, sheets = tree.n_rows[0], tree.n_rows[inner].sum(), len(inner) * p
    built = n + smaller[tree.depth[inner] < DEPTH - 1].sum()
    return {
        "bin": n * p * (4 + 1),
        "histograms": built * (4 + p + 8) + sheets * 256 * 32,
        "bound": sheets * 32 * 32,
        "refine": searched * (4 + 1),
        "partition": searched * (4 + 1 + 4) + (n + smaller.sum()) * 8,
    }

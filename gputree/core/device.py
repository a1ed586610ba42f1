"""What the histogram search asks of the hardware."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.compiling import Stage
from gputree.core.inputs import Array
from gputree.core.stages.tiles import Tiles


@dataclass(frozen=True)
class Sizes:
    """How a device likes its work cut. None of these changes an exact tree."""

    sorted_node_rows: int  # a node up to this size is sorted without a histogram
    sorted_segment_rows: int  # a surviving bin up to this size is sorted, a larger one zoomed
    zoom_bins: int  # the bins of a zoomed sheet, at most N_BINS
    kept_histogram_rows: int  # a node from this size up keeps its histogram for its children
    tile_rows: int  # the rows of one item, where a node can be shared out
    many_tiles: int  # tiles grow rather than far outnumber this
    team_rows: int  # the same where all of a node's items write to one place
    batch_bytes: int  # the memory that one batch of work should aim at
    bin_alignment: int  # a row of bins is padded to a multiple of this
    level_lookups: bool  # whether tables that the host fills divide rows faster than searching


class Device(Protocol):
    """Memory and threads. Its own arrays are opaque, but for `shape` and slices of rows.

    Stages take the device's arrays, host arrays, numbers, and named tuples of those.
    """

    @property
    def name(self) -> str: ...

    @property
    def sizes(self) -> Sizes: ...

    @property
    def parallel_items(self) -> int:
        """How many items keep the device busy."""

    @property
    def far_name(self) -> str:
        """What the device's larger, slower memory is called in messages."""

    @property
    def far_memory_is_paged(self) -> bool:
        """Whether reading a little of far memory fetches a page of it."""

    def free_memory(self) -> int: ...

    def far_memory(self) -> int: ...

    def far_empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """An array that stages use like any other, but without the `team_` primitives."""

    def put_for_search(self, block: Array, far: bool) -> Array:
        """As `put_block`, for many scattered reads; a copy lies in far memory if asked."""

    def holds(self, array: Array) -> bool:
        """Whether `put` needs no copy."""

    def put(self, array: Array) -> Array:
        """The array on the device, for stages to take."""

    def put_block(self, block: Array) -> Array:
        """A block of features on the device, in any layout, to be read by address."""

    def get(self, array: Array) -> np.ndarray: ...

    def hand_over(self, array: Array, to_gpu: bool) -> Array:
        """A result as the user's kind of array: CuPy's if asked for and possible, else NumPy's."""

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array: ...

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array: ...

    def address(self, array: Array) -> int: ...

    def sort(self, array: Array) -> None:
        """Sort each row in place."""

    def launch(
        self,
        stage: Stage,
        n_items: int,
        *arguments: Any,
        work: float,
        mode: int = 0,
        scratch: int = 0,
        common: int = 0,
    ) -> None:
        """Run a stage. `work` is roughly its nanoseconds on one core.

        `scratch` and `common` are the words that a `Worker` needs of each.
        """

    def bin_rows(self, columns: Array, cuts: Array, bins: Array, mixed: Array) -> None:
        """Fill `bins`, and add to the marks in `mixed`, as `Batch` describes them."""

    def histogram_tile_rows(self, n_rows: int, pool: Array) -> int:
        """The size of tile in which to give `build_histograms` this many rows."""

    def build_histograms(
        self, batch: Any, tasks: np.ndarray, tiles: Tiles, first: int, pool: Array, mode: int
    ) -> None:
        """For each task (frame, begin, end, place, parent), overwrite `pool[place]`.

        It gets the cumulative sums of the rows in slots begin to end, in that node's frame. If
        parent is not negative, they are also taken from `pool[parent]`.
        pool: int64 (places, features from `first`, SHEET_ROWS, words).
        """

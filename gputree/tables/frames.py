"""Data frames. Neither pandas nor Polars is imported here, so neither need be installed."""

import sys
from typing import Any

import numpy as np
import pyarrow as pa

from gputree.tables.arrays import array_column
from gputree.tables.arrow import ArrowSource, arrow_column
from gputree.tables.column import Column, Source, worth_copying
from gputree.tables.pandas_frames import PandasSeriesSource, PandasSource


class PolarsSource:
    """Also any frame inside narwhals, which gives it Polars' methods."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._names: list[str] = frame.columns
        self.names: list[str] | None = self._names
        self.shape: tuple[int, int] = frame.shape

    def matrix(self) -> np.ndarray | None:
        if not worth_copying(self):
            return None
        kinds = [kind.__name__ for kind in set(map(type, getattr(self._frame, "dtypes", ())))]
        return self._frame.to_numpy() if kinds in (["Float32"], ["Float64"]) else None

    def column(self, position: int, place: str) -> Column:
        series = self._frame.get_column(self._names[position])
        kind = type(series.dtype).__name__
        if kind in ("Object", "Int128"):
            return array_column(np.fromiter(series.to_list(), object, len(series)), place)
        # `to_arrow` would copy text into another layout.
        return arrow_column(
            pa.chunked_array(series) if kind == "String" else series.to_arrow(), place
        )


def open_frame(data: Any) -> tuple[Source, bool]:
    """A frame or series as a source, and whether it was a series."""
    if isinstance(data, pa.Table):
        return ArrowSource(data), False
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return PandasSource(data), False
        if isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
            data = pandas.Series(data, copy=False)
        if isinstance(data, pandas.Series):
            return PandasSeriesSource(data), True
    source: Source
    if isinstance(data, pa.Array | pa.ChunkedArray):
        source = ArrowSource(pa.Table.from_arrays([data], [""]))
    else:
        library = sys.modules.get("polars")
        if library is None or not isinstance(data, library.DataFrame | library.Series):
            import narwhals

            library, data = (
                narwhals,
                narwhals.from_native(data, pass_through=True, allow_series=True),
            )
        if isinstance(data, library.DataFrame):
            return PolarsSource(data), False
        if not isinstance(data, library.Series):
            return ArrowSource(pa.table(data)), False
        source = PolarsSource(data.to_frame())
    if source.names == [""]:
        source.names = None
    return source, True

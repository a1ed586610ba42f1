"""Data frames. Neither pandas nor Polars is imported here, so neither need be installed."""

import sys
from typing import Any

import numpy as np
import pyarrow as pa

from gputree.tables.arrays import array_column
from gputree.tables.arrow import ArrowSource, arrow_column
from gputree.tables.column import Column, Source
from gputree.tables.objects import label_of


class PandasSource:
    """Read directly, since pandas has types that Arrow lacks: objects, intervals, periods."""

    def __init__(self, frame: Any) -> None:
        self._columns = [series for _, series in frame.items()]
        named = any(isinstance(name, str) for name in frame.columns)
        self.names = [str(name) for name in frame.columns] if named else None
        self.shape: tuple[int, int] = frame.shape

    def column(self, position: int, place: str) -> Column:
        series = self._columns[position]
        dtype = series.dtype
        if dtype.name == "object" and (text := _as_arrow_text(series)) is not None:
            return arrow_column(text, place)
        if isinstance(dtype, np.dtype):
            if dtype.kind == "b":
                return Column("category", series.to_numpy().astype(np.int8), (False, True))
            return array_column(series.to_numpy(), place)
        if dtype.name == "category":
            labels = [label_of(item) for item in dtype.categories.tolist()]
            return Column("ordered" if dtype.ordered else "category", series.array.codes, labels)
        if dtype.name.startswith("Sparse"):
            raise TypeError(f"{place} is sparse, which is not supported. Use .sparse.to_dense().")
        return arrow_column(pa.array(series.array), place)


class NarwhalsSource:
    """Polars, and the other frames that narwhals knows."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._names: list[str] = frame.columns
        self.names: list[str] | None = self._names
        self.shape: tuple[int, int] = frame.shape

    def column(self, position: int, place: str) -> Column:
        import narwhals as nw

        series = self._frame.get_column(self._names[position])
        if series.dtype == nw.Object:
            return array_column(np.fromiter(series.to_list(), object, len(series)), place)
        if series.dtype == nw.Int128:
            return array_column(np.array(series.to_list(), object), place)
        return arrow_column(series.to_arrow(), place)


def _as_arrow_text(series: Any) -> pa.Array | None:
    """Arrow numbers the labels of a column of strings in half the time that Python takes."""
    try:
        return pa.array(series.to_numpy(), pa.large_string(), from_pandas=True)
    except (pa.ArrowException, UnicodeError):
        return None


def open_frame(data: Any) -> tuple[Source, bool]:
    """A frame or series as a source, and whether it was a series."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return PandasSource(data), False
        if isinstance(data, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
            return PandasSource(pandas.Series(data, copy=False).to_frame()), True
    source: Source
    if isinstance(data, pa.Table):
        return ArrowSource(data), False
    if isinstance(data, pa.Array | pa.ChunkedArray):
        source = ArrowSource(pa.Table.from_arrays([data], [""]))
    else:
        import narwhals as nw

        frame = nw.from_native(data, pass_through=True, allow_series=True)
        if isinstance(frame, nw.DataFrame):
            return NarwhalsSource(frame), False
        if not isinstance(frame, nw.Series):
            return ArrowSource(pa.table(data)), False
        source = NarwhalsSource(frame.to_frame())
    if source.names == [""]:
        source.names = None
    return source, True

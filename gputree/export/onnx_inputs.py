"""An ONNX model's inputs, and the float64 columns that its trees read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gputree.export.questions import has_text_labels, has_wide_labels
from gputree.tables.numbers import MISSING_INT64
from gputree.tables.schema import Feature, Schema

if TYPE_CHECKING:
    from gputree.export.onnx_graph import Graph

ROWS = "rows"

# A level is read as its code: one of these two, or FIRST_LEVEL plus its number.
MISSING_CODE, UNSEEN_CODE, FIRST_LEVEL = range(3)

# float64 cannot hold every int64, so one is read as two digits in this base.
BASE = 2**32


def digits(value: int) -> tuple[int, int]:
    """The pair that sorts as the integer does. ONNX divides towards zero, so this does too."""
    high = abs(value) // BASE * (1 if value >= 0 else -1)
    return high, value - high * BASE


class Inputs:
    """Declares the inputs, and derives each column once, when it is first asked for.

    `wide` holds the features whose integers must not pass through float64. Every column has
    the shape (rows,), and numbers and digits are NaN where they are missing.
    """

    def __init__(self, graph: "Graph", schema: Schema, wide: set[int], missing_text: str) -> None:
        self._graph, self._features, self._missing_text = graph, schema.features, missing_text
        self._dtypes = [_dtype_of(f, number in wide) for number, f in enumerate(schema.features)]
        self._derived: dict[tuple[str, int], str] = {}
        self._matrix = None
        if schema.all_numbers and not schema.named and not wide:
            self._matrix = graph.input(np.float64, [ROWS, len(schema.features)], "X")
            return
        for feature, dtype in zip(schema.features, self._dtypes, strict=True):
            if not feature.name:
                raise ValueError("ONNX cannot express a column whose name is empty. Rename it.")
            graph.input(dtype, [ROWS], feature.name)

    def row_count(self) -> str:
        """The number of rows, as a shape."""
        return self._graph.op("Shape", self._matrix or self._features[0].name, end=1)

    def column(self, part: str, number: int) -> str:
        """`part` is "number", "code", or the "high" or "low" digit."""
        if (part, number) not in self._derived:
            derive: Callable[[int], str] = getattr(self, f"_{part}")
            self._derived[part, number] = derive(number)
        return self._derived[part, number]

    def _raw(self, number: int) -> str:
        if self._matrix:
            return self._graph.op("Gather", self._matrix, number, axis=1)
        return self._features[number].name

    def _number(self, number: int) -> str:
        raw = self.column("raw", number)
        return raw if self._dtypes[number] == np.float64 else self._as_float(raw, number)

    def _signed(self, number: int) -> str:
        """uint64 is wrapped into int64 and moved down by 2**63, which keeps its order."""
        raw = self.column("raw", number)
        if self._dtypes[number] == np.int64:
            return raw
        return self._graph.op("BitwiseXor", self._graph.cast(raw, np.int64), MISSING_INT64)

    def offset(self, number: int) -> int:
        """What is taken off an integer before it is cut into digits."""
        return 2**63 if self._dtypes[number] == np.uint64 else 0

    def _high(self, number: int) -> str:
        return self._as_float(self._graph.op("Div", self.column("signed", number), BASE), number)

    def _low(self, number: int) -> str:
        op, signed = self._graph.op, self.column("signed", number)
        return self._as_float(op("Sub", signed, op("Mul", op("Div", signed, BASE), BASE)), number)

    def _as_float(self, integers: str, number: int) -> str:
        floats, op = self._graph.cast(integers, np.float64), self._graph.op
        if self._dtypes[number] == np.uint64:
            return floats
        return op("Where", op("Equal", self.column("raw", number), MISSING_INT64), np.nan, floats)

    def _code(self, number: int) -> str:
        feature, dtype = self._features[number], self._dtypes[number]
        marker = {"O": self._missing_text, "i": MISSING_INT64, "f": np.nan}[dtype.kind]
        if marker in feature.levels:
            raise ValueError(
                f"Column {feature.name!r} has the label {marker!r}, which marks a missing value "
                "in ONNX." + " Choose another missing_text." * (dtype.kind == "O")
            )
        keys = np.array([marker, *feature.levels], dtype)
        codes = np.append(MISSING_CODE, FIRST_LEVEL + np.arange(len(feature.levels)))
        found = self._graph.look_up(self.column("raw", number), keys, codes, UNSEEN_CODE)
        return self._graph.cast(found, np.float64)


def _dtype_of(feature: Feature, wide: bool) -> np.dtype[Any]:
    if has_text_labels(feature, "ONNX"):
        return np.dtype(object)
    if has_wide_labels(feature):
        if not all(type(label) is int and abs(label) < 2**63 for label in feature.levels):
            raise ValueError(
                f"ONNX cannot express column {feature.name!r}: neither int64 nor float64 holds "
                "all its labels. Convert the column to text and fit again."
            )
        return np.dtype(np.int64)
    if feature.unit or wide:
        return np.dtype(np.uint64 if feature.dtype == "uint64" else np.int64)
    return np.dtype(np.float64)

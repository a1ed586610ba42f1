"""Building an ONNX graph. The only module that imports onnx."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

try:
    import onnx
except ImportError as error:
    raise ImportError(
        "Exporting to ONNX needs the onnx package. Install it with `pip install onnx`."
    ) from error

# The oldest versions whose LabelEncoder takes float64 keys.
OPSETS = {"": 20, "ai.onnx.ml": 4}
IR_VERSION = 9

Shape = Sequence[int | str]


class Graph:
    """Values are known by name. An operand that is not a name becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    @staticmethod
    def avoiding(taken: set[str]) -> "Graph":
        return Graph(name for number in count() if (name := f"_{number}") not in taken)

    def subgraph(self) -> "Graph":
        return Graph(self._names)

    def input(self, dtype: Any, shape: Shape, name: str | None = None) -> str:
        name = name or next(self._names)
        self._inputs.append(_declared(name, dtype, shape))
        return name

    def output(self, value: str, dtype: Any, shape: Shape, name: str | None = None) -> None:
        name = name or next(self._names)
        self._nodes.append(onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(_declared(name, dtype, shape))

    def constant(self, value: Any) -> str:
        name = next(self._names)
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        inputs = [item if isinstance(item, str) else self.constant(item) for item in operands]
        result = next(self._names)
        self._nodes.append(onnx.helper.make_node(kind, inputs, [result], **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=_element_type(dtype))

    def look_up(self, value: str, keys: np.ndarray, numbers: np.ndarray, default: int) -> str:
        """The int64 that goes with each value among `keys`."""
        tensors = {"keys": keys, "values": numbers, "default": np.array([default])}
        attributes = {f"{k}_tensor": onnx.numpy_helper.from_array(v) for k, v in tensors.items()}
        return self.op("LabelEncoder", value, domain="ai.onnx.ml", **attributes)

    def finished(self, name: str) -> Any:
        return onnx.helper.make_graph(
            self._nodes, name, self._inputs, self._outputs, self._constants
        )

    def as_model(self, producer_version: str, metadata: dict[str, str]) -> Any:
        model = onnx.helper.make_model(
            self.finished("gputree"),
            opset_imports=[onnx.helper.make_opsetid(*pair) for pair in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="gputree",
            producer_version=producer_version,
        )
        onnx.helper.set_model_props(model, metadata)
        return model


def _element_type(dtype: Any) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, shape: Shape) -> Any:
    return onnx.helper.make_tensor_value_info(name, _element_type(dtype), list(shape))

import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from gputree import RegressionTree
from gputree.export import to_onnx
from tests.export_cases import CASES, case


def session_of(graph):
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def tensor_of(column, declared):
    """A column as docs/export.md says to pass it."""
    if declared == "tensor(string)":
        return column.fill_null("").to_numpy()
    if declared == "tensor(double)":
        return column.cast(pa.float64(), safe=False).to_numpy()
    if declared == "tensor(uint64)":
        return column.to_numpy()
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"))
    return column.cast(pa.int64()).fill_null(-(2**63)).to_numpy()


def in_onnxruntime(graph, rows):
    session = session_of(graph)
    feed = {each.name: tensor_of(rows[each.name], each.type) for each in session.get_inputs()}
    (result,) = session.run(None, feed)
    return result


@pytest.mark.parametrize("name", CASES)
def test_the_graph_equals_predict(name):
    model, rows, _ = case(name)
    assert_array_equal(in_onnxruntime(to_onnx(model), rows), model.predict(rows), strict=True)


@pytest.mark.parametrize("n_rows", [0, 1, 50])
def test_a_model_of_an_array_takes_one_matrix(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    X[::7, 1] = np.nan
    model = RegressionTree(cp=0).fit(X.astype("f4"), rng.normal(size=(200, 2)))
    (result,) = session_of(model.to_onnx()).run(["prediction"], {"X": X[:n_rows]})
    assert_array_equal(result, model.predict(X)[:n_rows], strict=True)


def test_an_empty_label_needs_another_mark_for_missing():
    X = pd.DataFrame({"c": ["", "a", None]})
    model = RegressionTree(min_samples_split=2, min_samples_leaf=1).fit(X, [0.0, 1.0, 2.0])
    with pytest.raises(ValueError, match=r"'c' has the label ''.*missing_text"):
        model.to_onnx()
    session = session_of(model.to_onnx(missing_text="NA"))
    assert list(session.run(None, {"c": np.array(["", "a", "NA"], object)})[0]) == [0, 1, 2]
    assert session.get_modelmeta().custom_metadata_map["missing_text"] == "NA"


def test_without_onnx_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "gputree.export.onnx_graph", raising=False)
    with pytest.raises(ImportError, match="pip install onnx"):
        to_onnx(case("root_only")[0])

"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from gputree import __version__
from gputree.core.tree import Tree
from gputree.export.committees import committee_of
from gputree.export.json_text import described_features
from gputree.export.onnx_formulas import committee_value
from gputree.export.onnx_inputs import ROWS, Inputs
from gputree.export.onnx_tree import leaf_reached
from gputree.export.questions import questions_at
from gputree.models.fitted import FittedModel
from gputree.tables.schema import Schema


def to_onnx(model: FittedModel, missing_text: str = "") -> Any:
    """An `onnx.ModelProto` whose one output equals `predict`.

    A model fitted on an array of numbers has the one input "X". Any other has an input for each
    column. ONNX has no nulls, so a missing value is NaN, the least int64, or `missing_text`.
    """
    from gputree.export.onnx_graph import Graph

    schema = model.schema
    output = "prediction"
    while output in schema.names:
        output += "_"
    graph = Graph.avoiding({*schema.names, output})
    committee = committee_of(model, "ONNX")
    trees = [member.tree for member in committee.members] if committee else [model.tree]
    inputs = Inputs(graph, schema, _compared_as_integers(schema, trees), missing_text)
    if committee:
        prediction = committee_value(graph, inputs, schema, committee)
    else:
        leaf = leaf_reached(graph, inputs, schema, model.tree)
        prediction = graph.op("Gather", model.tree.value, leaf)
    row_shape = [] if schema.flat_target else [len(schema.targets)]
    shaped = graph.op("Reshape", prediction, [-1, *row_shape])
    graph.output(shaped, np.float64, [ROWS, *row_shape], output)
    metadata = {
        "features": json.dumps(described_features(schema)),
        "targets": json.dumps(schema.targets),
        "missing_text": missing_text,
    }
    return graph.as_model(__version__, metadata)


def _compared_as_integers(schema: Schema, trees: list[Tree]) -> set[int]:
    return {
        question.feature
        for tree in trees
        for node in np.flatnonzero(~tree.is_leaf).tolist()
        for question in questions_at(schema, tree, node)[0]
        if isinstance(question.threshold, int)
    }

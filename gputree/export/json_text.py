"""A model as JSON, for other programs to read. docs/export.md describes the fields."""

import json
import math
from typing import Any

from gputree.core.tree import Tree
from gputree.export.questions import Question, questions_at
from gputree.tables.schema import Feature, Label, Schema

FORMAT_VERSION = 1


def to_json(model: Any) -> str:
    """Strict JSON that holds all it takes to predict. The nodes are a flat list."""
    schema = model.schema
    document = {
        "format": "gputree",
        "version": FORMAT_VERSION,
        "features": described_features(schema),
        "targets": schema.targets,
        "nodes": described_nodes(schema, model.tree),
    }
    return json.dumps(document, allow_nan=False)


def described_features(schema: Schema) -> list[dict[str, Any]]:
    return [_described_feature(feature) for feature in schema.features]


def described_nodes(schema: Schema, tree: Tree) -> list[dict[str, Any]]:
    nodes = []
    for node in range(tree.n_nodes):
        fields: dict[str, Any] = {
            "id": node,
            "n": int(tree.n_rows[node]),
            "weight": float(tree.weight[node]),
            "sse": float(tree.sse[node]),
            "value": tree.value[node].tolist(),
        }
        if tree.n_children[node]:
            questions, default = questions_at(schema, tree, node)
            children = tree.children(node)
            fields["children"] = list(children)
            fields["splits"] = [_described_split(schema, each, children) for each in questions]
            fields["default"] = children[default]
        nodes.append(fields)
    return nodes


def _described_feature(feature: Feature) -> dict[str, Any]:
    optional = {
        "levels": [_strict(label) for label in feature.levels],
        "unit": feature.unit,
        "time_zone": feature.time_zone,
    }
    return {"name": feature.name, "kind": feature.kind} | {k: v for k, v in optional.items() if v}


def _described_split(schema: Schema, question: Question, children: range) -> dict[str, Any]:
    feature = schema.features[question.feature]
    fields: dict[str, Any] = {"feature": feature.name}
    if question.threshold is not None:
        fields["threshold"] = _strict(question.threshold)
        fields["below"] = children[question.below]
        fields["otherwise"] = children[1 - question.below]
    elif question.present is not None:
        fields["present"] = children[question.present]
    else:
        fields["levels"] = [
            {"labels": [_strict(feature.levels[n]) for n in levels], "child": children[branch]}
            for branch, levels in sorted(question.levels.items())
        ]
    return fields | {"missing": None if question.missing is None else children[question.missing]}


def _strict(value: Label) -> Label:
    """JSON has no infinite numbers, so they become the text that most languages read as one."""
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value

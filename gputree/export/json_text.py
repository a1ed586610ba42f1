"""A model as JSON, for other programs to read. docs/export.md describes the fields."""

import json
import math
from typing import Any

import numpy as np

from gputree.core.tree import Tree
from gputree.export.committees import committee_of
from gputree.export.questions import Question, questions_at
from gputree.linear.parts import Committee, Member
from gputree.models.fitted import FittedModel
from gputree.tables.schema import Feature, Label, Schema

FORMAT_VERSION = 1


def to_json(model: FittedModel) -> str:
    """Strict JSON that holds all it takes to predict. The nodes are a flat list."""
    schema = model.schema
    document: dict[str, Any] = {
        "format": "gputree",
        "version": FORMAT_VERSION,
        "features": described_features(schema),
        "targets": schema.targets,
    }
    if committee := committee_of(model, "JSON"):
        document |= _described_committee(schema, committee)
    else:
        document["nodes"] = _described_nodes(schema, model.tree)
    return json.dumps(document, allow_nan=False)


def described_features(schema: Schema) -> list[dict[str, Any]]:
    return [_described_feature(feature) for feature in schema.features]


def _described_committee(schema: Schema, committee: Committee) -> dict[str, Any]:
    terms = committee.terms
    return {
        "terms": {
            name: {"missing": terms.fill[j]}
            | (
                {"effects": terms.effects[j].tolist()}
                if schema.features[j].levels
                else {"low": terms.low[j], "high": terms.high[j]}
            )
            for j, name in enumerate(schema.names)
        },
        "members": [{"nodes": _with_formulas(schema, member)} for member in committee.members],
        "low": committee.low,
        "high": committee.high,
    }


def _with_formulas(schema: Schema, member: Member) -> list[dict[str, Any]]:
    nodes, names = _described_nodes(schema, member.tree), schema.names
    for leaf in np.flatnonzero(member.tree.is_leaf):
        slopes = member.coefficients[leaf]
        nodes[leaf]["formula"] = {
            "intercept": member.intercept[leaf],
            "coefficients": {names[j]: slopes[j] for j in np.flatnonzero(slopes)},
            "low": member.low[leaf],
            "high": member.high[leaf],
        }
    return nodes


def _described_nodes(schema: Schema, tree: Tree) -> list[dict[str, Any]]:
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
